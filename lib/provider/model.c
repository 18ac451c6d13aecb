#include "provider/model.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "base/url.h"
#include "provider/api.h"
#include "provider/cloud.h"
#include "provider/keys.h"
#include "provider/prices.h"
#include "secret/secret.h"

#define AWS_KEY_SOURCE "AWS_ACCESS_KEY_ID"

enum { THINKING_BUDGET_MIN = 1024 };

/* For a model that is not in the table. Chat Completions servers have the older and smaller models.
 * A window that proves smaller still leads to compaction when the server refuses a request. */
enum { ASSUMED_WINDOW = 200000, ASSUMED_CHAT_WINDOW = 128000 };

/* Also sets model->name. */
static struct provider *find_provider(struct model *model, struct error *why)
{
	const char *slash = model->id ? strchr(model->id, '/') : NULL;

	if (slash && slash[1]) {
		model->name = slash + 1;
		return provider_find(model->id, model->config, why);
	}
	if (!model->id)
		error_set(why, FAULT_BAD_CONFIG,
			  "no model is chosen; set AGENT_MODEL or pass --model, as in compat/NAME");
	else
		error_set(why, FAULT_BAD_CONFIG,
			  "the model '%s' is not PROVIDER/NAME; "
			  "for any Chat Completions server, write compat/NAME",
			  model->id);
	return NULL;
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
		const char *own = json_get_string(provider->settings, "base_url");

		model->base_url = model->filled_base_url =
			own ? cloud_fill_url(provider, own, why) : NULL;
		model->base_url_source = provider->base_url_source ?: "the preset";
		if (own && !model->base_url)
			return -1;
	}
	if (!model->base_url && provider->base_url_variables.count > 0)
		return error_set(why, FAULT_BAD_CONFIG,
				 "%s needs a server; set %s, or configure providers.%s.base_url",
				 provider->name, *provider->base_url_variables.items,
				 provider->name);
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

/* A model that runs on the user's own machines has no bill, whatever its name. */
static bool is_self_hosted(const struct provider *provider)
{
	return json_get_bool(provider->settings, "key_optional");
}

static void find_facts(struct model *model)
{
	const struct provider *provider = model->provider;

	model->facts = is_self_hosted(provider) ? prices_find_exact(model->id, model->config) :
						  prices_find(model->id, model->config);
	/* A gateway translates the efforts of Chat Completions into the maker's. */
	if (provider->api == &chat_api && json_get(model->facts, "borrowed_efforts")) {
		json_remove(model->facts, "efforts");
		json_remove(model->facts, "thinking_budget");
	}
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

	model.provider = find_provider(&model, &ignored);
	if (!model.provider)
		return;
	find_facts(&model);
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
	AUTO_STRINGS struct strings tokens = { 0 };

	provider_add_variables(&tokens, model->provider->settings, "token_variable");
	if (strings_contain(&tokens, variable))
		json_set(model->provider->settings, "key_header",
			 cJSON_CreateString("Authorization"));
	model->key_source = xstrdup(variable);
	model->key = key_from_text(variable_value(variable), variable, why);
	return model->key ? 0 : -1;
}

/* Where the provider's own key comes from, unless that is the key file: a variable or
 * "key_command". AWS keys come after the command, since it may well need them to get another. */
static const char *own_key_source(const struct provider *provider)
{
	const char *variable = variable_first_set(&provider->key_variables);

	if (variable)
		return variable;
	if (json_get(provider->settings, "key_command"))
		return "key_command";
	if (json_get(provider->settings, "aws_service") && variable_value(AWS_KEY_SOURCE))
		return AWS_KEY_SOURCE;
	return NULL;
}

static int run_key_command(struct model *model, struct error *why)
{
	const char *hint = json_get_string(model->provider->settings, "key_hint");

	if (key_from_command(model->provider, &model->key, &model->aws, why) == 0)
		return 0;
	return hint ? error_hint(why, "%s", hint) : -1;
}

static int take_provider_key(struct model *model, struct error *why)
{
	const char *source = own_key_source(model->provider);

	if (!source) {
		if (key_file_get(model->provider->name, &model->key, why) < 0)
			return -1;
		model->key_source = model->key ? key_file_path() : NULL;
		return 0;
	}
	if (strings_contain(&model->provider->key_variables, source))
		return take_variable(model, source, why);
	model->key_source = xstrdup(source);
	return text_equal(source, AWS_KEY_SOURCE) ?
		       aws_credentials_from_environment(&model->aws, why) :
		       run_key_command(model, why);
}

/* Notes where take_provider_key would find a key. It does not run the key_command. */
static int withhold_provider_key(struct model *model, struct error *why)
{
	const char *source = own_key_source(model->provider);
	AUTO_FREE char *stored = NULL;

	if (source) {
		model->withheld_key_source = xstrdup(source);
		return 0;
	}
	if (key_file_get(model->provider->name, &stored, why) < 0)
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
	if (model->key_source)
		return xasprintf("check the one from %s", model->key_source);
	if (model->base_url_is_general)
		return describe_general_url_hint(model);
	if (json_get_string(provider->settings, "key_hint"))
		return xstrdup(json_get_string(provider->settings, "key_hint"));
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
	else if (model->key_source || !provider_needs_key(model->provider))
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
	const struct strings *variables = &model->provider->credential_variables;
	const char *keys[] = { model->key, model->aws.secret, model->aws.session_token };
	struct strings *secrets = &model->secrets;

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (keys[i] && !strings_contain(secrets, keys[i]))
			strings_add(secrets, keys[i]);
	for (size_t i = 0; i < variables->count; i++) {
		AUTO_FREE char *value = variable_text(variables->items[i]);

		if (secret_if_real(value) && !strings_contain(secrets, value))
			strings_add(secrets, value);
	}
	keys_find_in_url(secrets, model->base_url);
	if (secrets->count > 1)
		qsort(secrets->items, secrets->count, sizeof *secrets->items, longer_first);
	strings_release(&model->real_secrets);
	secret_add_real(&model->real_secrets, secrets);
}

static int find_aws_region(struct model *model, struct error *why)
{
	if (!model->aws.id || model->aws_region)
		return 0;
	model->aws_region = cloud_setting(model->provider, "region", why);
	if (model->aws_region)
		return 0;
	aws_credentials_release(&model->aws);
	return -1;
}

int model_refresh_key(struct model *model, struct error *why)
{
	if (!text_equal(model->key_source, "key_command"))
		return 0;
	AUTO_FREE char *old = xstrdup(model->key ?: model->aws.secret ?: "");

	if (run_key_command(model, why) < 0)
		return -1;
	add_secrets(model);
	return find_aws_region(model, why) < 0 ? -1 :
						 !text_equal(old, model->key ?: model->aws.secret);
}

/* An address that the user gave may be that of Bedrock's other service. */
static const char *aws_service(const struct model *model)
{
	if (strstr(model->base_url, "bedrock-runtime"))
		return "bedrock";
	if (strstr(model->base_url, "bedrock-mantle"))
		return "bedrock-mantle";
	return json_get_string(model->provider->settings, "aws_service");
}

void model_sign(const struct model *model, const char *url, const struct buf *body,
		struct strings *headers)
{
	if (model->aws.id)
		aws_sign(&model->aws,
			 &(struct aws_request){ aws_service(model), model->aws_region, url, body,
						time(NULL) },
			 headers);
}

/* Headers that the user configured outrank those from the environment. */
static int add_header_variables(const struct model *model, struct error *why)
{
	cJSON *settings = model->provider->settings;

	JSON_EACH(header, json_get(settings, "header_variables")) {
		const char *variable = json_string(header);
		cJSON *headers = (cJSON *)json_get(settings, "headers");

		if (!variable_value(variable) || cJSON_GetObjectItem(headers, header->string))
			continue;
		AUTO_FREE char *value = key_from_text(variable_value(variable), variable, why);

		if (!value)
			return -1;
		json_add_string(headers ?: json_add_object(settings, "headers"), header->string,
				value);
	}
	return 0;
}

/* A cloud charges more than the maker for a model that is held to one region. */
static void find_price(struct model *model)
{
	const cJSON *settings = model->provider->settings;
	double markup = json_double(json_get(settings, "regional_markup"), 1);
	struct error ignored;

	if (markup != 1 && json_get(model->facts, "borrowed_price")) {
		AUTO_FREE char *region = cloud_setting(model->provider, "region", &ignored);

		model->price =
			prices_today(model->facts, text_equal(region, "global") ? 1 : markup);
	} else {
		model->price = prices_today(model->facts, 1);
	}
	model->priced = model->price.known || json_get_bool(settings, "states_cost");
}

static bool is_loopback(const char *base_url)
{
	AUTO_URL struct url url;

	url_parse(&url, base_url);
	return text_after(url.host, "127.") || text_equal(url.host, "localhost") ||
	       text_equal(url.host, "[::1]");
}

/* Whether somebody may send a bill, as far as we can tell. A server on this machine is the user's
 * own, even if it wants some key, unless it gets a maker's key: then it is a proxy. */
static bool is_hosted(const struct model *model)
{
	if (!model->key_source || is_self_hosted(model->provider))
		return false;
	return !is_loopback(model->base_url) || (provider_needs_key(model->provider) &&
						 !text_equal(model->key_source, "AGENT_API_KEY"));
}

void model_warn_if_unknown(const struct model *model, bool window_is_set)
{
	static struct strings warned;
	bool guesses = !window_is_set && !json_get(model->facts, "context_window");
	AUTO_FREE char *guess = xasprintf("%" PRId64 " tokens are assumed", model->context_window);

	if (!is_hosted(model) || (model->priced && !guesses) || strings_contain(&warned, model->id))
		return;
	strings_add(&warned, model->id);
	if (model->priced)
		log_warn("the window of %s is not known, so %s; pass --context-window", model->id,
			 guess);
	else if (!guesses)
		log_warn("the price of %s is not known, so no cost is counted; pass --price",
			 model->id);
	else
		log_warn("the price and window of %s are not known, so no cost is counted and %s; "
			 "pass --price and --context-window",
			 model->id, guess);
}

int64_t model_working_window(const struct model *model, int64_t fixed_tokens)
{
	int64_t step = model->price.known ? model->price.long_above : INT64_MAX;

	/* With too little room below the step, a run would spend its time on compaction. */
	if (json_get_bool(model->facts, "window_is_configured") || fixed_tokens > step / 2)
		return model->context_window;
	return step < INT64_MAX ? MIN(model->context_window ?: step, step) : model->context_window;
}

int model_resolve(struct model *model, struct error *why)
{
	model->provider = find_provider(model, why);
	if (!model->provider)
		return -1;
	find_facts(model);
	find_price(model);
	model->context_window = json_get_integer(model->facts, "context_window", 0);
	if (find_base_url(model, why) < 0 || check_effort(model, why) < 0 ||
	    add_header_variables(model, why) < 0 || find_key(model, why) < 0 ||
	    find_aws_region(model, why) < 0)
		return -1;
	if (!model->context_window && is_hosted(model))
		model->context_window =
			model->provider->api == &chat_api ? ASSUMED_CHAT_WINDOW : ASSUMED_WINDOW;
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
	free(TAKE(model->filled_base_url));
	free(TAKE(model->key));
	aws_credentials_release(&model->aws);
	free(TAKE(model->aws_region));
	free(TAKE(model->key_source));
	free(TAKE(model->key_hint));
	free(TAKE(model->withheld_key_source));
	strings_release(&model->secrets);
	strings_release(&model->real_secrets);
}

bool model_key_is_in(const struct model *model, const char *variable)
{
	AUTO_FREE char *name = xstrndup(variable, strcspn(variable, "="));

	if (strings_contain(&model->provider->credential_variables, name))
		return true;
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
