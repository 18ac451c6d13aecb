#include "run/models.h"

#include <stdlib.h>

#include "proc/environment.h"

static char *copy_option(const cJSON *options, const char *name, bool is_outranked)
{
	const char *value = is_outranked ? NULL : json_get_string(options, name);

	return value ? xstrdup(value) : NULL;
}

const char *models_flag(enum model_role role)
{
	return (const char *[]){ "--model", "--fallback-model", "--escalate-to" }[role];
}

/* These are resolved at the start, so that a mistake shows now, and not when they are needed. */
static int choose_successor(struct models *models, enum model_role role, const char *id,
			    const struct run_settings *settings, struct error *why)
{
	const struct model *primary = &models->of[MODEL_PRIMARY];

	if (!id)
		return 0;
	bool same_provider = config_same_provider(id, primary->id);

	models->of[role] = (struct model){ .id = id,
					   .config = &settings->providers,
					   .is_fallback = !same_provider,
					   .base_url = same_provider ? settings->base_url : NULL,
					   .effort = primary->effort,
					   .max_output_tokens = primary->max_output_tokens,
					   .key_can_wait = primary->key_can_wait };
	if (model_resolve(&models->of[role], why) < 0)
		return error_prefix(why, "%s", models_flag(role));
	return 0;
}

int models_choose(struct models *models, const struct run_settings *settings, const cJSON *options,
		  const char *recorded_id, struct error *why)
{
	/* With --duplex the flags say how to begin, and the stream is the user's later choice. */
	bool flags_win = !settings->duplex;

	models_release(models);
	models->asked_id = copy_option(options, "model", flags_win && settings->model_by_flag);
	models->asked_effort =
		copy_option(options, "effort", flags_win && settings->effort_by_flag);
	if (models->asked_id && !recorded_id &&
	    !config_same_provider(models->asked_id, settings->model))
		return error_set(why, FAULT_BAD_INPUT,
				 "the stream asks for %s, but a stream cannot change the provider; "
				 "pass --model",
				 models->asked_id);
	models->of[MODEL_PRIMARY] =
		(struct model){ .id = recorded_id	       ?:
					      models->asked_id ?:
								 settings->model,
				.config = &settings->providers,
				.base_url = settings->base_url,
				.effort = models->asked_effort ?: settings->effort,
				.max_output_tokens = settings->max_output_tokens,
				.key_can_wait = settings->cache != NULL };
	if (recorded_id)
		return model_resolve_offline(&models->of[MODEL_PRIMARY], why);
	if (model_resolve(&models->of[MODEL_PRIMARY], why) < 0 ||
	    choose_successor(models, MODEL_FALLBACK, settings->fallback_model, settings, why) < 0)
		return -1;
	return choose_successor(models, MODEL_STRONGER, settings->escalate_to, settings, why);
}

void models_release(struct models *models)
{
	for (size_t i = 0; i < MODEL_ROLES; i++)
		model_release(&models->of[i]);
	free(models->asked_id);
	free(models->asked_effort);
	*models = (struct models){ 0 };
}

void models_mask_json(const struct models *models, cJSON *value)
{
	for (size_t i = 0; i < MODEL_ROLES; i++)
		model_mask_json(&models->of[i], value);
}

void models_mask_error(const struct models *models, struct error *error)
{
	for (size_t i = 0; i < MODEL_ROLES; i++)
		model_mask_error(&models->of[i], error);
}

bool models_have_secrets(const struct models *models)
{
	for (size_t i = 0; i < MODEL_ROLES; i++)
		if (models->of[i].real_secrets.count > 0)
			return true;
	return false;
}

bool models_key_is_in(const struct models *models, const char *variable)
{
	for (size_t i = 0; i < MODEL_ROLES; i++)
		if (models->of[i].id && model_key_is_in(&models->of[i], variable))
			return true;
	return false;
}

static bool is_keyless(const void *models, const char *variable)
{
	return !models_key_is_in(models, variable);
}

void models_add_keyless_environment(const struct models *models, struct strings *environment)
{
	environment_inherit_if(environment, is_keyless, models);
}
