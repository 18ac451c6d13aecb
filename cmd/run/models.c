#include "run/models.h"

#include <stdlib.h>

#include "proc/environment.h"

static char *copy_option(const cJSON *options, const char *name, bool is_outranked)
{
	const char *value = is_outranked ? NULL : json_get_string(options, name);

	return value ? xstrdup(value) : NULL;
}

/* The fallback is resolved at the start, so that a mistake in it does not wait for an outage. */
static int choose_fallback(struct models *models, const struct run_settings *settings,
			   struct error *why)
{
	bool same_provider = config_same_provider(settings->fallback_model, models->primary.id);

	models->fallback = (struct model){ .id = settings->fallback_model,
					   .config = &settings->providers,
					   .is_fallback = !same_provider,
					   .base_url = same_provider ? settings->base_url : NULL,
					   .effort = models->primary.effort,
					   .max_output_tokens = models->primary.max_output_tokens,
					   .key_can_wait = models->primary.key_can_wait };
	return model_resolve(&models->fallback, why) < 0 ? error_prefix(why, "--fallback-model") :
							   0;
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
	models->primary = (struct model){ .id = recorded_id		 ?:
							models->asked_id ?:
									   settings->model,
					  .config = &settings->providers,
					  .base_url = settings->base_url,
					  .effort = models->asked_effort ?: settings->effort,
					  .max_output_tokens = settings->max_output_tokens,
					  .key_can_wait = settings->cache != NULL };
	if (recorded_id)
		return model_resolve_offline(&models->primary, why);
	if (model_resolve(&models->primary, why) < 0)
		return -1;
	return settings->fallback_model ? choose_fallback(models, settings, why) : 0;
}

void models_release(struct models *models)
{
	model_release(&models->primary);
	model_release(&models->fallback);
	free(models->asked_id);
	free(models->asked_effort);
	*models = (struct models){ 0 };
}

void models_mask_json(const struct models *models, cJSON *value)
{
	model_mask_json(&models->primary, value);
	model_mask_json(&models->fallback, value);
}

void models_mask_error(const struct models *models, struct error *error)
{
	model_mask_error(&models->primary, error);
	model_mask_error(&models->fallback, error);
}

bool models_key_is_in(const struct models *models, const char *variable)
{
	return model_key_is_in(&models->primary, variable) ||
	       (models->fallback.id && model_key_is_in(&models->fallback, variable));
}

static bool is_keyless(const void *models, const char *variable)
{
	return !models_key_is_in(models, variable);
}

void models_add_keyless_environment(const struct models *models, struct strings *environment)
{
	environment_inherit_if(environment, is_keyless, models);
}
