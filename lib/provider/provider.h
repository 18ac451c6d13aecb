/* Providers: the presets, with whatever the user's config adds or overrides.
 * schemas/providers.json describes the data. */
#pragma once

#include "json/json.h"

/* What the user has set, as far as it bears on providers. */
struct provider_config {
	cJSON *layers;	       /* from config_apply */
	bool base_url_by_flag; /* --base-url was given, which is for the chosen provider */
};

struct provider {
	char *name;
	const struct api *api;
	cJSON *settings;	     /* its entry under "providers", merged */
	const char *base_url_source; /* a file or a variable; NULL for a preset's base_url */
	struct strings base_url_variables;
	struct strings key_variables;	  /* those of key_variable, then those of token_variable */
	struct strings all_key_variables; /* of every provider */
	/* They give access to this provider, but to other things too, as AWS_SECRET_ACCESS_KEY
	 * does. */
	struct strings credential_variables;
};

/* `name` is PROVIDER, or PROVIDER/NAME for the settings that this model has there.
 * A NULL config stands for an empty one, and the result borrows from it. Fails with
 * FAULT_BAD_CONFIG if the name is unknown, or the config's providers or prices are malformed. */
struct provider *provider_find(const char *name, const struct provider_config *config,
			       struct error *why);
#define AUTO_PROVIDER AUTO(provider_release)
void provider_release(struct provider **provider);

/* Adds the name of each provider. */
void provider_list(const struct provider_config *config, struct strings *names);
bool provider_needs_key(const struct provider *provider);
/* Whether this NAME=VALUE names the key of any provider, not only of this one. */
bool provider_is_key_variable(const struct provider *provider, const char *variable);

/* Adds the variables that this field of the settings names: one, or a list. */
void provider_add_variables(struct strings *to, const cJSON *settings, const char *field);

/* A variable's value; NULL if it is unset or blank. */
const char *variable_value(const char *name);
/* The same without the blanks around it, such as the CR of an .env file. The caller frees it. */
char *variable_text(const char *name);
/* The first of these variables that has a value, or NULL. */
const char *variable_first_set(const struct strings *names);

/* Gives `to` each field of `from`, in place of any that it has. A null only removes. */
void provider_override_settings(cJSON *to, const cJSON *from);

#define EACH_LAYER(layer, config) JSON_EACH(layer, (config) ? (config)->layers : NULL)

static inline const cJSON *layer_get(const cJSON *layer, const char *key)
{
	return json_get(json_get(layer, "settings"), key);
}
