/* One of the runs of --attempts: a child agent-run --scratch, and all that it has written. */
#pragma once

#include "client/event_child.h"
#include "config/run_settings.h"

/* Starts as { 0 }. */
struct attempt {
	int64_t number;	  /* from 1 */
	char *session_id; /* NULL with --no-session */
	cJSON *events;	  /* so far, without the prompt and the result */
	cJSON *result;	  /* every attempt has one once it is stopped */

	struct event_child child;
	int stderr_fd;	    /* a file in memory: only one attempt's messages are shown */
	size_t prompt_left; /* events of the prompt that the run has yet to repeat */
};

/* Its session is named after `job_id`. Release it even after a failure. */
int attempt_start(struct attempt *attempt, int64_t number, const char *job_id,
		  struct run_settings settings, const cJSON *prompt, struct error *why);
bool attempt_is_running(const struct attempt *attempt);
/* The next event that has arrived, or NULL. It is borrowed. At the end of the output, the attempt
 * is stopped. */
const cJSON *attempt_next(struct attempt *attempt);
/* Ends the process, if there is one, and waits until it has gone. */
void attempt_stop(struct attempt *attempt);
void attempt_release(struct attempt *attempt);

/* Writes its warnings to our stderr. */
void attempt_show_warnings(const struct attempt *attempt);
void attempt_append_patch(const struct attempt *attempt, struct buf *patch);
