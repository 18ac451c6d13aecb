/* Which credentials a model's server gets, and which must be masked or kept from tools. */
#include <stdlib.h>

#include "base/text.h"
#include "provider/cloud.h"
#include "provider/keys.h"
#include "provider/model_parts.h"
#include "secret/secret.h"

#define AWS_KEY_SOURCE "AWS_ACCESS_KEY_ID"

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
	return !model->is_fallback && (model->base_url_is_general || model->is_of_default_provider);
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

int model_find_credentials(struct model *model, struct error *why)
{
	if (add_header_variables(model, why) < 0 || find_key(model, why) < 0 ||
	    find_aws_region(model, why) < 0)
		return -1;
	model->key_hint = describe_key_hint(model);
	add_secrets(model);
	return 0;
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
