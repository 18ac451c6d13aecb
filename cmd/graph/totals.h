/* What the runs of one invocation take together. */
#pragma once

#include "config/run_settings.h"
#include "event/event.h"
#include "event/usage.h"

/* Starts with `started_at`, on clock_ms. */
struct tally {
	int64_t started_at, steps, denials, reused;
	struct usage usage, saved;
	bool usage_incomplete;
	char *model;
};

/* Takes any event of any run. */
void tally_add(struct tally *tally, const struct event *event);
/* FAULT_TOKEN_LIMIT or FAULT_COST_LIMIT once the runs have used up the limit between them. */
int tally_check(const struct tally *tally, const struct run_settings *limits, struct error *why);
/* Adds the flags that hold one more run to what is left. */
void tally_limit_run(const struct tally *tally, const struct run_settings *limits,
		     struct strings *argv);
/* Adds its members to a result. */
void tally_describe(const struct tally *tally, cJSON *result);
void tally_release(struct tally *tally);
