/* The model of a turn, those that may take over from it, and keeping their keys to ourselves. */
#pragma once

#include "config/run_settings.h"
#include "provider/model.h"

enum model_role { MODEL_PRIMARY, MODEL_FALLBACK, MODEL_STRONGER, MODEL_ROLES };

/* Starts as { 0 }. */
struct models {
	struct model of[MODEL_ROLES];  /* the id is NULL for a role that nobody has */
	char *asked_id, *asked_effort; /* copies of the stream's options, which the models borrow */
};

/* The flag that names the model of this role, for messages. */
const char *models_flag(enum model_role role);

/* Resolves them all anew. `options` are the stream's. Under --replay, `recorded_id` is the model of
 * the recording, which needs no server or key; otherwise it is NULL. */
int models_choose(struct models *models, const struct run_settings *settings, const cJSON *options,
		  const char *recorded_id, struct error *why);
void models_release(struct models *models);

/* For whatever came from a tool or a file, since a key may lie in the workspace. */
void models_mask_json(const struct models *models, cJSON *value);
void models_mask_error(const struct models *models, struct error *error);
/* Whether they can put a mask in a text. */
bool models_have_secrets(const struct models *models);
/* Whether this NAME=VALUE holds a key, and so must be kept from every child that runs tools. */
bool models_key_is_in(const struct models *models, const char *variable);
/* Adds all our other variables. */
void models_add_keyless_environment(const struct models *models, struct strings *environment);
