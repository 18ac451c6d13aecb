#include "provider/provider.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/embed.h"
#include "base/text.h"
#include "base/url.h"
#include "provider/api.h"
#include "provider/cloud.h"
#include "schema/schema.h"

EMBED(provider_presets, "lib/provider/presets.json");
EMBED(providers_schema, "schemas/providers.json");

static cJSON *parse_ours(const char *text)
{
	struct error impossible;

	return json_parse(text, strlen(text), JSON_STRICT, &impossible);
}

static int check_layer(const cJSON *layer, struct error *why)
{
	if (!layer_get(layer, "providers") && !layer_get(layer, "prices"))
		return 0;
	AUTO_JSON cJSON *document = parse_ours(providers_schema);
	AUTO_SCHEMA struct schema *schema =
		schema_compile(document, &(struct schema_options){ .trusted = true }, why);
	AUTO_FAULTS struct schema_faults faults = { 0 };
	int valid =
		schema ? schema_validate(schema, json_get(layer, "settings"), &faults, why) : -1;

	if (valid > 0)
		return 0;
	if (valid == 0)
		error_set(why, FAULT_BAD_CONFIG, "%s: %s", schema_fault_place(faults.items),
			  faults.items->reason);
	error_prefix(why, "%s", json_get_string(layer, "source"));
	return error_recast(why, FAULT_BAD_CONFIG);
}

void provider_override_settings(cJSON *to, const cJSON *from)
{
	JSON_EACH(field, from) {
		json_remove(to, field->string);
		if (!cJSON_IsNull(field))
			json_add_copy(to, field->string, field);
	}
}

const char *variable_value(const char *name)
{
	const char *value = getenv(name);

	return value && !text_is_blank(value) ? value : NULL;
}

char *variable_text(const char *name)
{
	const char *value = variable_value(name);

	if (!value)
		return NULL;
	value += strspn(value, " \t\r\n");
	size_t length = strcspn(value, "\r\n");

	while (length > 0 && isspace((unsigned char)value[length - 1]))
		length--;
	return xstrndup(value, length);
}

const char *variable_first_set(const struct strings *names)
{
	for (size_t i = 0; i < names->count; i++)
		if (variable_value(names->items[i]))
			return names->items[i];
	return NULL;
}

void provider_add_variables(struct strings *to, const cJSON *settings, const char *field)
{
	const cJSON *names = json_get(settings, field);

	if (cJSON_IsString(names))
		strings_add(to, json_string(names));
	JSON_EACH(name, names)
		strings_add(to, json_string(name));
}

static void add_key_variables(struct strings *to, const cJSON *settings)
{
	provider_add_variables(to, settings, "key_variable");
	provider_add_variables(to, settings, "token_variable");
}

static void take_settings(struct provider *provider, const cJSON *settings, const char *source)
{
	if (json_get(settings, "base_url"))
		provider->base_url_source = source;
	provider_override_settings(provider->settings, settings);
}

/* `model` is the name of a model without its provider, or NULL. */
static void take_entry(struct provider *provider, const char *model, const cJSON *providers,
		       const char *source)
{
	const cJSON *entry = json_get(providers, provider->name);

	JSON_EACH(each, providers) {
		add_key_variables(&provider->all_key_variables, each);
		JSON_EACH(family, json_get(each, "models"))
			add_key_variables(&provider->all_key_variables, family);
	}
	if (!entry)
		return;
	if (!provider->settings)
		provider->settings = cJSON_CreateObject();
	take_settings(provider, entry, source);
	JSON_EACH(family, json_get(entry, "models"))
		if (model && fnmatch(family->string, model, FNM_CASEFOLD) == 0)
			take_settings(provider, family, source);
}

/* Some makers' variables leave out the end of the path, such as /v1, which their SDKs add. People
 * who also use other clients often include it, or a /v1 where this model needs /v1beta. */
static char *with_path_suffix(const char *text, const char *suffix)
{
	AUTO_URL struct url url;

	if (!url_parse(&url, text) || !url_is_http(&url))
		return xstrdup(text);
	url_extend_path(&url, "");
	char *last = strrchr(url.path, '/');

	if (text_equal(last, "/v1") && text_after(suffix, "/v1"))
		*last = '\0';
	url_end_path_with(&url, suffix);
	return url_format(&url);
}

/* The maker's variable is shared with other programs, so the user's config outranks it. */
static void take_base_url_variable(struct provider *provider)
{
	provider_add_variables(&provider->base_url_variables, provider->settings,
			       "base_url_variable");
	const char *variable = variable_first_set(&provider->base_url_variables);

	if (provider->base_url_source || !variable)
		return;
	AUTO_FREE char *text = variable_text(variable);

	text[strcspn(text, " \t")] = '\0';
	AUTO_FREE char *url = with_path_suffix(
		text, json_get_string_or(provider->settings, "base_url_suffix", ""));

	json_set(provider->settings, "base_url", cJSON_CreateString(url));
	provider->base_url_source = variable;
}

static const struct api *find_api(const char *name)
{
	static const struct api *const apis[] = { &responses_api, &anthropic_api, &gemini_api };

	for (size_t i = 0; i < COUNT_OF(apis); i++)
		if (text_equal(name, apis[i]->name))
			return apis[i];
	return text_equal(name, "vertex-anthropic") ? cloud_vertex_anthropic_api() : &chat_api;
}

static void refuse_name(const char *name, const struct provider_config *config, struct error *why)
{
	AUTO_STRINGS struct strings names = { 0 };
	AUTO_BUF struct buf list = { 0 };

	provider_list(config, &names);
	for (size_t i = 0; i < names.count; i++)
		buf_printf(&list, "%s%s", i ? ", " : "", names.items[i]);
	error_set(why, FAULT_BAD_CONFIG,
		  "'%s' is not a known provider (%s); "
		  "for any Chat Completions server, write compat/NAME",
		  name, list.data);
}

struct provider *provider_find(const char *name, const struct provider_config *config,
			       struct error *why)
{
	AUTO_JSON cJSON *presets = parse_ours(provider_presets);
	AUTO_PROVIDER struct provider *provider = xcalloc(1, sizeof *provider);
	const char *model = text_after(strchrnul(name, '/'), "/");

	provider->name = xstrndup(name, strcspn(name, "/"));
	take_entry(provider, model, json_get(presets, "providers"), NULL);
	EACH_LAYER(layer, config) {
		if (check_layer(layer, why) < 0)
			return NULL;
		take_entry(provider, model, layer_get(layer, "providers"),
			   json_get_string(layer, "source"));
	}
	if (!provider->settings) {
		refuse_name(provider->name, config, why);
		return NULL;
	}
	take_base_url_variable(provider);
	provider->api = find_api(json_get_string(provider->settings, "api"));
	add_key_variables(&provider->key_variables, provider->settings);
	provider_add_variables(&provider->credential_variables, provider->settings,
			       "credential_variables");
	return TAKE(provider);
}

void provider_release(struct provider **address)
{
	struct provider *provider = TAKE(*address);

	if (!provider)
		return;
	free(provider->name);
	json_release(&provider->settings);
	strings_release(&provider->key_variables);
	strings_release(&provider->all_key_variables);
	strings_release(&provider->credential_variables);
	strings_release(&provider->base_url_variables);
	free(provider);
}

static void add_names(struct strings *names, const cJSON *providers)
{
	JSON_EACH(entry, providers)
		if (entry->string && !strings_contain(names, entry->string))
			strings_add(names, entry->string);
}

void provider_list(const struct provider_config *config, struct strings *names)
{
	AUTO_JSON cJSON *presets = parse_ours(provider_presets);

	add_names(names, json_get(presets, "providers"));
	EACH_LAYER(layer, config)
		add_names(names, layer_get(layer, "providers"));
}

bool provider_needs_key(const struct provider *provider)
{
	return provider->key_variables.count > 0 &&
	       !json_get_bool(provider->settings, "key_optional");
}

bool provider_is_key_variable(const struct provider *provider, const char *variable)
{
	AUTO_FREE char *name = xstrndup(variable, strcspn(variable, "="));

	return text_equal(name, "AGENT_API_KEY") ||
	       strings_contain(&provider->all_key_variables, name);
}
