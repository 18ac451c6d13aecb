/* One run of the checks, confined, on a fresh copy of the repository. */
#pragma once

#include "config/tool_settings.h"
#include "prove/plan.h"

enum trial_files {
	TRIAL_BEFORE,	/* without the work; every check runs, even after one has failed */
	TRIAL_WORK,	/* with it */
	TRIAL_RESTORED, /* with it, and with the checks as they were */
};

struct trial {
	/* Set by the caller, and borrowed. */
	const struct tool_settings *tools;
	const struct strings *checks;
	const struct plan *plan;
	enum trial_files files;
	const char *held_out; /* a directory to lay over the workspace, or NULL */
	bool is_verbose;      /* `go test` lists its tests */

	struct strings outputs; /* of each check that ran; secrets are masked if it failed */
	const char *failed;	/* the first of `checks` that failed, or NULL */
};

#define AUTO_TRIAL AUTO(trial_release)
void trial_release(struct trial *trial);

/* Fails only if the checks cannot be run. */
int trial_run(struct trial *trial, struct error *why);
