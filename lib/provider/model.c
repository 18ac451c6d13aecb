#include "provider/model.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/url.h"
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

/* The model that would run if no flag or profile chose another, or NULL. */
static const char *default_model(const struct model *model)
{
	const char *id = NULL;

	EACH_LAYER(layer, model->config)
		if (!json_get(layer, "profile"))
			id = json_string(layer_get(layer, "model")) ?: id;
	return variable_value("AGENT_MODEL") ?: id;
}

/* The config layer that gave the model its base_url, or NULL if AGENT_BASE_URL did. */
static const cJSON *layer_of_base_url(const struct model *model)
{
	const char *rest = text_after(variable_value("AGENT_BASE_URL") ?: "", model->base_url);
	const cJSON *found = NULL;

	/* The variable may end in the CR of an .env file. */
	if (rest && text_is_blank(rest))
		return NULL;
	EACH_LAYER(layer, model->config)
		if (text_equal(json_string(layer_get(layer, "base_url")), model->base_url))
			found = layer;
	return found;
}

/* Whether AGENT_BASE_URL, or the base_url of this layer, is the server for this model. */
static bool general_url_applies(const struct model *model, const cJSON *layer)
{
	const char *beside = json_string(layer_get(layer, "model"));
	const char *meant_for = default_model(model) ?: layer ? "compat/" : NULL;

	if (beside)
		return !is_other_provider(model, beside);
	return !is_other_provider(model, meant_for) || !model->provider->base_url_source;
}

static int find_base_url(struct model *model, struct error *why)
{
	const struct provider *provider = model->provider;
	const cJSON *layer = model->base_url ? layer_of_base_url(model) : NULL;
	AUTO_URL struct url url = { 0 };

	if (model->base_url && model->config && model->config->base_url_by_flag) {
		model->base_url_source = "--base-url";
	} else if (model->base_url && general_url_applies(model, layer)) {
		model->base_url_source = json_get_string_or(layer, "source", "AGENT_BASE_URL");
		model->base_url_is_general = true;
	} else {
		model->base_url = json_get_string(provider->settings, "base_url");
		model->base_url_source = provider->base_url_source ?: "the preset";
	}
	if (!model->base_url)
		return error_set(
			why, FAULT_BAD_CONFIG,
			"%s needs a server; set AGENT_BASE_URL or pass --base-url, "
			"as in http://127.0.0.1:8080/v1, or configure providers.%s.base_url",
			provider->name, provider->name);
	if (!url_parse(&url, model->base_url) || !url_is_http(&url))
		return error_set(
			why, FAULT_BAD_CONFIG,
			"the base URL must start with http:// or https:// and a valid host; "
			"check the one from %s",
			model->base_url_source);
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
	model->key_source = xstrdup(variable);
	model->key = key_from_text(variable_value(variable), variable, why);
	return model->key ? 0 : -1;
}

/* The first of the provider's variables that is set, or NULL. */
static const char *set_key_variable(const struct provider *provider)
{
	for (size_t i = 0; i < provider->key_variables.count; i++)
		if (variable_value(provider->key_variables.items[i]))
			return provider->key_variables.items[i];
	return NULL;
}

static int take_provider_key(struct model *model, struct error *why)
{
	const struct provider *provider = model->provider;
	const char *variable = set_key_variable(provider);

	if (variable)
		return take_variable(model, variable, why);
	if (json_get(provider->settings, "key_command")) {
		model->key_source = xstrdup("key_command");
		model->key = key_from_command(provider, why);
		return model->key ? 0 : -1;
	}
	if (key_file_get(provider->name, &model->key, why) < 0)
		return -1;
	model->key_source = model->key ? key_file_path() : NULL;
	return 0;
}

/* Notes where take_provider_key would find a key. It does not run the key_command. */
static int withhold_provider_key(struct model *model, struct error *why)
{
	const struct provider *provider = model->provider;
	const char *variable = set_key_variable(provider);
	AUTO_FREE char *stored = NULL;

	if (variable || json_get(provider->settings, "key_command")) {
		model->withheld_key_source = xstrdup(variable ?: "key_command");
		return 0;
	}
	if (key_file_get(provider->name, &stored, why) < 0)
		return -1;
	model->withheld_key_source = stored ? key_file_path() : NULL;
	return 0;
}

/* AGENT_API_KEY is for a general base URL, and for the default model's provider. It must not
 * follow a flag or a profile to another provider's own server. */
static bool may_use_general_key(const struct model *model)
{
	return !model->is_fallback &&
	       (model->base_url_is_general || !is_other_provider(model, default_model(model)));
}

/* How to make the provider's own key usable, where the base URL is a general one. */
static char *describe_general_url_hint(const struct model *model)
{
	bool is_variable = text_equal(model->base_url_source, "AGENT_BASE_URL");

	return xasprintf(
		"set AGENT_API_KEY for that server, or, to use %s's own key, %s%s and give "
		"any other server as --base-url or providers.%s.base_url",
		model->provider->name, is_variable ? "unset " : "remove base_url from ",
		model->base_url_source, model->provider->name);
}

static char *describe_key_hint(const struct model *model)
{
	const struct provider *provider = model->provider;
	const char *variable =
		provider->key_variables.count ? *provider->key_variables.items : NULL;
	bool general = may_use_general_key(model);

	if (text_equal(model->key_source, "AGENT_API_KEY") ||
	    (!model->key && !variable && general && !model->withheld_key_source))
		return xstrdup("set AGENT_API_KEY to a valid one");
	if (model->key)
		return xasprintf("check the one from %s", model->key_source);
	if (model->base_url_is_general)
		return describe_general_url_hint(model);
	return xasprintf("%s%s%srun agent-exec login %s%s", variable ? "set " : "", variable ?: "",
			 variable ? ", or " : "", provider->name,
			 !general && variable_value("AGENT_API_KEY") ?
				 " (AGENT_API_KEY is for another provider)" :
				 "");
}

/* The provider's own key goes only to its own endpoint, or to a URL that was set for it. */
static int find_key(struct model *model, struct error *why)
{
	if (variable_value("AGENT_API_KEY") && may_use_general_key(model))
		return take_variable(model, "AGENT_API_KEY", why);
	if (model->base_url_is_general)
		return withhold_provider_key(model, why);
	return take_provider_key(model, why);
}

int model_need_key(const struct model *model, struct error *why)
{
	const char *name = model->provider->name;

	if (model->withheld_key_source)
		error_set(why, FAULT_BAD_CONFIG,
			  "%s's key, from %s, is not sent to the server that %s names", name,
			  model->withheld_key_source, model->base_url_source);
	else if (model->key || !provider_needs_key(model->provider))
		return 0;
	else if (model->base_url_is_general)
		error_set(why, FAULT_BAD_CONFIG, "%s needs a key for the server that %s names",
			  name, model->base_url_source);
	else
		error_set(why, FAULT_BAD_CONFIG, "%s needs a key", name);
	return error_hint(why, "%s", model->key_hint);
}

static int longer_first(const void *a, const void *b)
{
	size_t first = strlen(*(char *const *)a), second = strlen(*(char *const *)b);

	return (first < second) - (first > second);
}

/* The order matters: masking a secret inside a longer one would leave the rest of that visible. */
static void add_secrets(struct model *model)
{
	struct strings *secrets = &model->secrets;

	if (model->key)
		strings_add(secrets, model->key);
	keys_find_in_url(secrets, model->base_url);
	if (secrets->count > 1)
		qsort(secrets->items, secrets->count, sizeof *secrets->items, longer_first);
	strings_release(&model->real_secrets);
	secret_add_real(&model->real_secrets, secrets);
}

int model_refresh_key(struct model *model, struct error *why)
{
	if (!text_equal(model->key_source, "key_command"))
		return 0;
	AUTO_FREE char *key = key_from_command(model->provider, why);

	if (!key)
		return -1;
	if (text_equal(key, model->key))
		return 0;
	free(model->key);
	model->key = TAKE(key);
	add_secrets(model);
	return 1;
}

int model_resolve(struct model *model, struct error *why)
{
	if (find_provider(model, why) < 0)
		return -1;
	model->facts = prices_find(model->id, model->config);
	model->price = prices_today(model->facts);
	model->priced =
		model->price.known || json_get_bool(model->provider->settings, "states_cost");
	model->context_window = json_get_integer(model->facts, "context_window", 0);
	if (find_base_url(model, why) < 0 || check_effort(model, why) < 0 ||
	    find_key(model, why) < 0)
		return -1;
	model->key_hint = describe_key_hint(model);
	add_secrets(model);
	return model->key_can_wait ? 0 : model_need_key(model, why);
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
	free(TAKE(model->key_hint));
	free(TAKE(model->withheld_key_source));
	strings_release(&model->secrets);
	strings_release(&model->real_secrets);
}

bool model_key_is_in(const struct model *model, const char *variable)
{
	for (size_t i = 0; i < model->real_secrets.count; i++)
		if (strstr(variable, model->real_secrets.items[i]))
			return true;
	return provider_is_key_variable(model->provider, variable);
}

void model_mask_json(const struct model *model, cJSON *value)
{
	secret_mask_json(&model->real_secrets, value);
}

void model_mask_error(const struct model *model, struct error *why)
{
	secret_mask_error(&model->real_secrets, why);
}
