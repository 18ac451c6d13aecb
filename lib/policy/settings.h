/* The settings that say which calls are authorised, and the policy file. */
#pragma once

#include "base/options.h"

/* From the tightest to the loosest, so that a checkout's config can only lower the mode. */
enum permission_mode {
	PERMISSION_LISTED,
	PERMISSION_ASK,
	PERMISSION_SMART,
	PERMISSION_FULL,
	PERMISSION_OFF,
};
#define PERMISSION_MODE_NAMES "listed|ask|smart|full|off"

struct policy {
	enum permission_mode mode;
	struct strings allow, deny;
	char *file;
	int64_t max_denials;
	int64_t max_milestones; /* from the file; 0 for no limit */
};

#define POLICY_DEFAULT ((struct policy){ .mode = PERMISSION_SMART, .max_denials = 3 })

/* Follows config_apply, with the same groups, which hold the flags of this policy.
 * Reads the policy file into every option that no flag has set, and puts every rule into our
 * own form. Fails with exit code 2. */
int policy_complete(struct policy *policy, struct option_group *groups, struct error *why);
