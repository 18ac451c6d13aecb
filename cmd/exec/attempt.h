/* One of the runs of --attempts: a child agent-run --scratch, and all that it has written. */
#pragma once

#include "client/jobs.h"

/* Starts as { 0 }. */
struct attempt {
	int64_t number;	  /* from 1 */
	char *session_id; /* NULL with --no-session */
	cJSON *events;	  /* so far, without the prompt and the result */
	cJSON *result;	  /* every attempt has one once it has ended */

	struct job *job;    /* whose owner is the attempt */
	size_t prompt_left; /* events of the prompt that the run has yet to repeat */
};

/* Its session is named after `session_id`. Release it even after a failure. */
int attempt_start(struct attempt *attempt, struct jobs *jobs, int64_t number,
		  const char *session_id, struct run_settings settings, const cJSON *prompt,
		  struct error *why);
/* Takes in what jobs_next has found. Returns the event, which is borrowed; NULL if it only repeats
 * the prompt, or if the attempt has ended. */
const cJSON *attempt_follow(struct attempt *attempt);
void attempt_release(struct attempt *attempt);

/* Writes its warnings to our stderr. */
void attempt_show_warnings(const struct attempt *attempt);
void attempt_append_patch(const struct attempt *attempt, struct buf *patch);
