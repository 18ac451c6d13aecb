/* What must be done to a copy of the work, so that it has the checks as they were before it. */
#pragma once

#include "prove/work.h"

/* For PLAN_OUTDATE: older than any source, but not too old for a zip archive. A new file may be a
 * product too, but it may also be the source of one, and so must look newer than those. */
#define PRODUCT_TIME ((struct timespec){ .tv_sec = 316000000 })
#define NEW_FILE_TIME ((struct timespec){ .tv_sec = 317000000 })

enum plan_action {
	PLAN_KEEP,	 /* as the work has it */
	PLAN_OUTDATE,	 /* the same, but so old that a build makes it again */
	PLAN_DISCARD,	 /* a cache, which no copy gets */
	PLAN_RESTORE,	 /* to `contents`, which may be no file */
	PLAN_LEAVE_OUT,	 /* a new test, unless the checks turn out to need it */
	PLAN_IMPOSSIBLE, /* it should be restored, but its old bytes are not known */
};

struct plan_step {
	enum plan_action action;
	struct contents contents;
	bool is_product; /* a build makes it; the action is PLAN_OUTDATE or PLAN_DISCARD */
};

struct plan {
	const struct work *work;  /* borrowed */
	struct plan_step *steps;  /* one for each of its changes */
	bool adds_exit;		  /* a source file has gained a way to end or skip tests */
	bool may_end_early;	  /* one that honest code rarely has, under a runner that counts */
	bool needs_verbose;	  /* in that case, the runner has to be asked to list its tests */
	bool trusts_failed_count; /* a passing check must count as many tests as a failing one */
	bool has_products;	  /* a step has `is_product` */
	bool has_exemptions;	  /* --may-change covers a change */
};

#define AUTO_PLAN AUTO(plan_release)
void plan_release(struct plan *plan);

int plan_make(struct plan *plan, const struct work *work, const struct strings *checks,
	      const struct strings *may_change, struct error *why);
/* Adds the names of the files with this action. */
void plan_list(const struct plan *plan, enum plan_action action, struct strings *names);
/* After a check has failed with this output: keeps the new tests that it misses. Returns whether
 * there were any. */
bool plan_keep_missed_tests(struct plan *plan, const char *output);
