#include "provider/provider.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "provider/secret.h"

static const struct provider providers[] = {
	{ .name = "compat", .api = &chat_api },
};

static const char *const efforts[] = { "none", "minimal", "low", "medium", "high", "xhigh", "max" };

static int find_provider(struct model *model, struct error *why)
{
	if (!model->id)
		return error_set(
			why, FAULT_BAD_CONFIG,
			"no model is chosen; set AGENT_MODEL or pass --model, as in compat/NAME");
	for (size_t i = 0; i < COUNT_OF(providers); i++) {
		const char *rest = text_after(model->id, providers[i].name);

		if (rest && rest[0] == '/' && rest[1]) {
			model->provider = &providers[i];
			model->name = rest + 1;
			return 0;
		}
	}
	return error_set(why, FAULT_BAD_CONFIG,
			 "the model '%s' is not PROVIDER/NAME with a known provider; "
			 "for any Chat Completions server, write compat/NAME",
			 model->id);
}

static int find_base_url(struct model *model, struct error *why)
{
	if (!model->base_url)
		model->base_url = model->provider->base_url;
	if (!model->base_url)
		return error_set(why, FAULT_BAD_CONFIG,
				 "%s needs a server; set AGENT_BASE_URL or pass --base-url, "
				 "as in http://127.0.0.1:8080/v1",
				 model->provider->name);
	if (strncasecmp(model->base_url, "http://", 7) != 0 &&
	    strncasecmp(model->base_url, "https://", 8) != 0)
		return error_set(why, FAULT_BAD_CONFIG,
				 "the base URL must start with http:// or https://");
	return 0;
}

static int find_key(struct model *model, struct error *why)
{
	const char *variable = "AGENT_API_KEY", *key = model->is_fallback ? NULL : getenv(variable);

	if ((!key || text_is_blank(key)) && model->provider->key_variable)
		key = getenv(variable = model->provider->key_variable);
	if (!key || text_is_blank(key))
		return 0;
	/* A key pasted into a CI secret often brings a line end with it. */
	key += strspn(key, " \t\r\n");
	size_t length = 0;

	while (isgraph((unsigned char)key[length]))
		length++;
	if (!text_is_blank(key + length))
		return error_set(
			why, FAULT_BAD_CONFIG,
			"%s holds a space or a character that no key has; set it to the key alone",
			variable);
	model->key = xstrndup(key, length);
	return 0;
}

static int check_effort(const struct model *model, struct error *why)
{
	for (size_t i = 0; i < COUNT_OF(efforts); i++)
		if (!model->effort || text_equal(model->effort, efforts[i]))
			return 0;
	return error_set(
		why, FAULT_BAD_INVOCATION,
		"the effort must be none, minimal, low, medium, high, xhigh or max, not '%s'",
		model->effort);
}

int model_resolve(struct model *model, struct error *why)
{
	if (find_provider(model, why) < 0 || find_base_url(model, why) < 0 ||
	    check_effort(model, why) < 0)
		return -1;
	return find_key(model, why);
}

void model_release(struct model *model)
{
	free(TAKE(model->key));
}

bool model_key_is_in(const struct model *model, const char *variable)
{
	/* Also those of providers that are reached through compat. */
	static const char *const key_variables[] = {
		"AGENT_API_KEY",	"OPENAI_API_KEY",     "ANTHROPIC_API_KEY", "GEMINI_API_KEY",
		"GOOGLE_API_KEY",	"OPENROUTER_API_KEY", "DEEPSEEK_API_KEY",  "GROQ_API_KEY",
		"AZURE_OPENAI_API_KEY", "MINIMAX_API_KEY",    "MOONSHOT_API_KEY",
	};
	AUTO_FREE char *name = xstrndup(variable, strcspn(variable, "="));
	const char *key = secret_if_real(model->key);

	for (size_t i = 0; i < COUNT_OF(key_variables); i++)
		if (text_equal(name, key_variables[i]))
			return true;
	return key && strstr(variable, key);
}
