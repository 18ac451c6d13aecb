/* Decides whether a piece of work passes the checks as they were before it. */
#pragma once

#include "prove/trial.h"
#include "verify/proof.h"

/* It borrows its settings, and serves any number of patches to one workspace. */
struct judge {
	const struct tool_settings *tools;
	const struct strings *checks, *may_change;
	const char *held_out;
	bool must_fail_first;
	bool is_verbose; /* as in a trial */

	struct trial before; /* has outputs once it has run */
};

void judge_release(struct judge *judge);

/* `has_passed` says that the checks are known to pass on exactly this work. */
int judge_work(struct judge *judge, const struct work *work, bool has_passed, struct proof *proof,
	       struct error *why);
/* Runs the checks without the work, unless they have been. */
int judge_run_before(struct judge *judge, const struct plan *plan, struct error *why);
