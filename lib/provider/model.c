#include "provider/model.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "provider/api.h"
#include "provider/keys.h"
#include "provider/prices.h"
#include "secret/secret.h"

enum { THINKING_BUDGET_MIN = 1024 };

static const char *variable_value(const char *name)
{
	const char *value = getenv(name);

	return value && !text_is_blank(value) ? value : NULL;
}

static int find_provider(struct model *model, struct error *why)
{
	if (!model->id)
		return error_set(
			why, FAULT_BAD_CONFIG,
			"no model is chosen; set AGENT_MODEL or pass --model, as in compat/NAME");
	const char *slash = strchr(model->id, '/');

	if (!slash || !slash[1])
		return error_set(why, FAULT_BAD_CONFIG,
				 "the model '%s' is not PROVIDER/NAME; "
				 "for any Chat Completions server, write compat/NAME",
				 model->id);
	AUTO_FREE char *name = xstrndup(model->id, (size_t)(slash - model->id));

	model->name = slash + 1;
	model->provider = provider_find(name, model->config, why);
	return model->provider ? 0 : -1;
}

static bool is_other_provider(const struct model *model, const char *id)
{
	return id && strncmp(id, model->id, (size_t)(model->name - model->id)) != 0;
}

/* The model that would run if no flag or profile chose another, or NULL. It is the one that
 * AGENT_BASE_URL and AGENT_API_KEY were set for. */
static const char *usual_model(const struct model *model)
{
	const char *id = NULL;

	EACH_LAYER(layer, model->config)
		if (!json_get(layer, "profile"))
			id = json_string(layer_get(layer, "model")) ?: id;
	return variable_value("AGENT_MODEL") ?: id;
}

/* A file's or a profile's base_url is for the model beside it. Without one it is only presumed to
 * be for the model that it would inherit, which is not enough to trust it with another's key. */
static void trace_configured_url(struct model *model)
{
	const char *inherited = "compat/", *beside = NULL, *presumed = NULL;

	EACH_LAYER(layer, model->config) {
		const char *own = json_string(layer_get(layer, "model"));

		if (json_get(layer, "profile"))
			inherited = variable_value("AGENT_MODEL") ?: inherited;
		inherited = own ?: inherited;
		if (text_equal(json_string(layer_get(layer, "base_url")), model->base_url)) {
			model->base_url_source = json_get_string(layer, "source");
			beside = own;
			presumed = inherited;
		}
	}
	if (is_other_provider(model, beside))
		model->base_url = NULL;
	else
		model->server_is_foreign = is_other_provider(model, presumed);
}

/* Its value may end in the CR of an .env file. */
static bool environment_names(const char *url)
{
	const char *rest = text_after(variable_value("AGENT_BASE_URL") ?: "", url);

	return rest && text_is_blank(rest);
}

static void trace_given_url(struct model *model)
{
	if (model->config && model->config->base_url_by_flag) {
		model->base_url_source = "--base-url";
	} else if (environment_names(model->base_url)) {
		model->base_url_source = "AGENT_BASE_URL";
		model->server_is_foreign = is_other_provider(model, usual_model(model));
	} else {
		trace_configured_url(model);
	}
}

static int find_base_url(struct model *model, struct error *why)
{
	const struct provider *provider = model->provider;

	if (model->base_url)
		trace_given_url(model);
	if (model->server_is_foreign && provider->base_url_source) {
		model->server_is_foreign = false;
		model->base_url = NULL;
	}
	if (!model->base_url) {
		model->base_url = json_get_string(provider->settings, "base_url");
		model->base_url_source = provider->base_url_source ?: "the preset";
	}
	if (!model->base_url)
		return error_set(
			why, FAULT_BAD_CONFIG,
			"%s needs a server; set AGENT_BASE_URL or pass --base-url, "
			"as in http://127.0.0.1:8080/v1, or configure providers.%s.base_url",
			provider->name, provider->name);
	if (strncasecmp(model->base_url, "http://", 7) != 0 &&
	    strncasecmp(model->base_url, "https://", 8) != 0)
		return error_set(why, FAULT_BAD_CONFIG,
				 "the base URL must start with http:// or https://");
	return 0;
}

int64_t model_thinking_budget(const struct model *model)
{
	if (!model->effort || !json_get_bool(model->facts, "thinking_budget"))
		return 0;
	int64_t budget = text_equal(model->effort, "low")    ? 2048 :
			 text_equal(model->effort, "medium") ? 8192 :
							       24576;

	/* Thinking counts toward the cap, and the answer needs room too. */
	return model->max_output_tokens ? MIN(budget, model->max_output_tokens / 2) : budget;
}

static void list_efforts(const struct model *model, struct strings *levels)
{
	const cJSON *own =
		json_get(model->facts, "efforts") ?: json_get(model->provider->settings, "efforts");

	JSON_EACH(level, own)
		strings_add(levels, json_string(level));
	for (const char *const *level = model->provider->api->efforts; !own && *level; level++)
		strings_add(levels, *level);
}

void model_list_efforts(const char *id, const struct provider_config *config,
			struct strings *levels)
{
	AUTO(model_release) struct model model = { .id = id, .config = config };
	struct error ignored;

	if (find_provider(&model, &ignored) < 0)
		return;
	model.facts = prices_find(id, config);
	list_efforts(&model, levels);
}

static int check_effort(const struct model *model, struct error *why)
{
	AUTO_STRINGS struct strings levels = { 0 };
	AUTO_BUF struct buf list = { 0 };

	if (!model->effort)
		return 0;
	list_efforts(model, &levels);
	if (levels.count == 0)
		return error_set(why, FAULT_BAD_INVOCATION, "%s takes no effort; leave it out",
				 model->id);
	for (size_t i = 0; i < levels.count; i++)
		buf_printf(&list, "%s%s",
			   i == 0	       ? "" :
			   levels.items[i + 1] ? ", " :
						 " or ",
			   levels.items[i]);
	if (!strings_contain(&levels, model->effort))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "for %s the effort must be %s, not '%s'", model->id, list.data,
				 model->effort);
	if (json_get_bool(model->facts, "thinking_budget") &&
	    model_thinking_budget(model) < THINKING_BUDGET_MIN)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "%s has no room to think; raise --max-output-tokens to %d",
				 model->id, 2 * THINKING_BUDGET_MIN);
	return 0;
}

static int take_variable(struct model *model, const char *variable, struct error *why)
{
	const char *value = variable_value(variable);

	if (model->key || !value)
		return 0;
	model->key_source = xstrdup(variable);
	return (model->key = key_from_text(value, variable, why)) ? 0 : -1;
}

static int find_provider_key(struct model *model, struct error *why)
{
	const struct provider *provider = model->provider;

	for (size_t i = 0; i < provider->key_variables.count; i++)
		if (take_variable(model, provider->key_variables.items[i], why) < 0)
			return -1;
	if (model->key)
		return 0;
	if (json_get(provider->settings, "key_command")) {
		model->key_source = xstrdup("key_command");
		return (model->key = key_from_command(provider, why)) ? 0 : -1;
	}
	if (key_file_get(provider->name, &model->key, why) < 0)
		return -1;
	model->key_source = model->key ? key_file_path() : NULL;
	return 0;
}

/* AGENT_API_KEY stays with the usual model's provider, or with the server that it was set for. */
static bool may_use_general_key(const struct model *model)
{
	return !model->is_fallback &&
	       (!is_other_provider(model, usual_model(model)) || model->server_is_foreign ||
		environment_names(model->base_url));
}

static char *describe_key_cure(const struct model *model)
{
	const struct provider *provider = model->provider;
	const char *variable =
		provider->key_variables.count ? *provider->key_variables.items : NULL;
	bool general = may_use_general_key(model);

	if (text_equal(model->key_source, "AGENT_API_KEY") || (!model->key && !variable && general))
		return xstrdup("set AGENT_API_KEY to a valid one");
	if (model->key)
		return xasprintf("check the one from %s", model->key_source);
	if (model->server_is_foreign)
		return xasprintf("%s is not sent to a server that %s names for another provider: "
				 "pass --base-url, or configure providers.%s.base_url",
				 variable ?: "its key", model->base_url_source, provider->name);
	return xasprintf("%s%s%srun agent-exec login %s%s", variable ? "set " : "", variable ?: "",
			 variable ? ", or " : "", provider->name,
			 !general && variable_value("AGENT_API_KEY") ?
				 " (AGENT_API_KEY is for another provider)" :
				 "");
}

static int find_key(struct model *model, struct error *why)
{
	if (may_use_general_key(model) && take_variable(model, "AGENT_API_KEY", why) < 0)
		return -1;
	if (!model->key && !model->server_is_foreign && find_provider_key(model, why) < 0)
		return -1;
	model->key_cure = describe_key_cure(model);
	return model->key_can_wait ? 0 : model_need_key(model, why);
}

int model_need_key(const struct model *model, struct error *why)
{
	if (model->key || !provider_needs_key(model->provider))
		return 0;
	return error_set(why, FAULT_BAD_CONFIG, "%s needs a key; %s", model->provider->name,
			 model->key_cure);
}

int model_resolve(struct model *model, struct error *why)
{
	if (find_provider(model, why) < 0)
		return -1;
	model->facts = prices_find(model->id, model->config);
	model->price = price_today(model->facts);
	model->priced =
		model->price.known || json_get_bool(model->provider->settings, "states_cost");
	model->context_window = json_get_integer(model->facts, "context_window", 0);
	if (find_base_url(model, why) < 0 || check_effort(model, why) < 0)
		return -1;
	return find_key(model, why);
}

int model_resolve_offline(struct model *model, struct error *why)
{
	/* Any provider will do to know which variables hold keys. */
	model->provider = provider_find("compat", model->config, why);
	model->name = model->id;
	return model->provider ? 0 : -1;
}

void model_release(struct model *model)
{
	provider_release(&model->provider);
	json_release(&model->facts);
	free(TAKE(model->key));
	free(TAKE(model->key_source));
	free(TAKE(model->key_cure));
}

bool model_key_is_in(const struct model *model, const char *variable)
{
	const char *key = secret_if_real(model->key);

	return is_key_variable(model->provider, variable) || (key && strstr(variable, key));
}
