/* What becomes of the model's tool calls. */
#pragma once

#include "run/run.h"

/* Answers each call of the last message. permission.h decides whether a call may run. */
int calls_run(struct run *run, struct error *why);
/* Answers those that a run left open, without running any. `stored` is what it did, or NULL. */
int calls_close_interrupted(struct run *run, const cJSON *stored, struct error *why);
/* After a failed turn that others will follow: stops the call that still runs. */
void calls_cancel(struct run *run);

/* Has a tool server carry out one call, with no check of permission, and returns its result. The
 * tool must exist. */
cJSON *calls_send(struct run *run, const cJSON *call, struct error *why);
/* A tool_result in agent-run's own words. */
cJSON *calls_new_result(const cJSON *call, const char *status, const char *text);
/* As run_record, but too many refusals in a row end the run. */
int calls_record_result(struct run *run, cJSON *result, struct error *why);
