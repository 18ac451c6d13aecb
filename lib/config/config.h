/* Settings from the environment and from config files, whose keys are the long flags. */
#pragma once

#include "base/options.h"
#include "json/json.h"

struct config_request {
	struct option_group *groups;
	const char *workspace;
	const char *named, *profile; /* from --config and --profile; either may be NULL */

	bool ignores_checkout; /* unless it is trusted: for a run that judges the checkout */
	/* Gets the "hide" of a checkout that is not trusted, which must not bind a check. */
	struct strings *checkout_hides;

	/* An array or NULL. It gets {"source": PATH, "settings": {...}} for each trusted file, from
	 * the lowest precedence up. A profile's layer also has "profile", its name. */
	cJSON *layers;
	/* An object. It gets where each option that was set came from, by its long name. */
	cJSON *origins;
};

/*
 * Fills in the options that the command line left open, from the profile, the environment, the
 * named file, the workspace's .agent/config.json and the user's config.json, in that order of
 * precedence. A checkout's file is held to each option's scope, with a warning for what is ignored,
 * unless the user's own files list it as trusted. Fails with FAULT_BAD_CONFIG, naming the place.
 */
int config_apply(const struct config_request *request, struct error *why);

/* Whether a model is of the provider that the user chose, as `chosen` (PROVIDER/NAME, or NULL)
 * says. With no model chosen, the user's server can only be a compat one. */
bool config_same_provider(const char *model, const char *chosen);
