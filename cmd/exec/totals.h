/* One result for a job that took several runs of agent-run. */
#pragma once

#include "config/run_settings.h"

/* Adds the usage and the counts of another run's result, which may be NULL, to this one. */
void totals_add_result(cJSON *result, const cJSON *other);
/* Lowers the limits in a copy of the settings by what the result has used. Fails if one is spent.
 */
int totals_spend(const cJSON *result, struct run_settings *settings, struct error *why);

/* A run empties its trace as it starts, so run 2 and later get TRACE.NUMBER. The caller frees the
 * path, which is NULL without a trace. */
char *totals_trace_path(const struct run_settings *settings, int64_t number);
