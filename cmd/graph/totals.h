/* What all the runs of one invocation have used. */
#pragma once

#include "config/run_settings.h"
#include "event/event.h"
#include "event/usage.h"

/* Starts with `started_at`, on clock_ms. */
struct graph_totals {
	int64_t started_at, steps, denials, reused;
	struct usage usage, saved;
	bool usage_incomplete;
	char *model;
};

/* Counts any event of any run. */
void totals_add(struct graph_totals *totals, const struct event *event);
/* FAULT_TOKEN_LIMIT or FAULT_COST_LIMIT once the runs have used up the limit between them. */
int totals_check(const struct graph_totals *totals, const struct run_settings *limits,
		 struct error *why);
/* The same, and lowers the limits in a copy of the graph's settings to what is left. */
int totals_limit_run(const struct graph_totals *totals, struct run_settings *run,
		     struct error *why);
/* Adds the totals to a result. */
void totals_describe(const struct graph_totals *totals, cJSON *result);
void totals_release(struct graph_totals *totals);
