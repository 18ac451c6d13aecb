/* Resolving a model: its provider and its server. */
#include "provider/model.h"

#include <stdlib.h>

#include "base/text.h"
#include "base/url.h"
#include "provider/cloud.h"
#include "provider/model_parts.h"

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

void model_list_efforts(const char *id, const struct provider_config *config,
			struct strings *levels)
{
	AUTO(model_release) struct model model = { .id = id, .config = config };
	struct error ignored;

	model.provider = find_provider(&model, &ignored);
	if (!model.provider)
		return;
	model_find_facts(&model);
	model_add_efforts(&model, levels);
}

int model_resolve(struct model *model, struct error *why)
{
	model->provider = find_provider(model, why);
	if (!model->provider)
		return -1;
	model->is_of_default_provider = !is_other_provider(model, default_model(model));
	model_find_facts(model);
	if (find_base_url(model, why) < 0 || model_check_effort(model, why) < 0 ||
	    model_find_credentials(model, why) < 0)
		return -1;
	model_assume_window(model);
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
