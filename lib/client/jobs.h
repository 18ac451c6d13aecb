/*
 * Our programs, run side by side: each job is given its whole input, and its events are read as
 * they come. A job ends when its stdout has no reader, so none outlives us, however we are killed.
 */
#pragma once

#include "client/event_child.h"
#include "config/run_settings.h"

struct job {
	void *owner;
	const struct event *event; /* the latest, unless the job has ended */
	bool has_ended;
	/* Once it has ended: */
	cJSON *result; /* NULL if it wrote none */
	bool has_failed;
	struct error failure;
	int wait_status;
	struct buf stderr_text; /* its end, without the line that reports the failure */

	struct event_child child;
	bool is_cancelled;
};

/* Starts as { 0 }. */
struct jobs {
	bool holds_stderr; /* else a job's stderr goes to ours when the job ends */

	struct job **each;
	size_t count, next;
	struct strings warnings; /* the lines of stderr that were relayed already */
	bool are_stopped;
	struct error stop_reason;
	int64_t kill_at;
};

/* Starts one of our programs. `input` is an array of events. Fails once the jobs are stopped. */
struct job *jobs_start(struct jobs *jobs, const char *program, const struct strings *flags,
		       char *const *environment, const cJSON *input, struct error *why);
/* The same for agent-run, which gets our environment, and no timeout: ours stops it. */
struct job *jobs_start_run(struct jobs *jobs, struct run_settings settings, const cJSON *input,
			   struct error *why);
/* Waits until one of the jobs, of which there must be some, has an event or has ended. One that has
 * ended is the caller's, for job_release. An interruption cancels them all. */
struct job *jobs_next(struct jobs *jobs);
/* Asks a job to save its work and end. If the job then fails, this reason is its failure. */
void job_cancel(struct job *job, const struct error *reason);
/* Cancels every job, and jobs_next kills those that are slow to end. So that their results can be
 * awaited, this undoes interrupt_watch_output and sets interrupt_linger. */
void jobs_stop(struct jobs *jobs, const struct error *reason);
/* A `child` event of that id, which borrows the event. */
cJSON *job_wrap_event(const char *id, const cJSON *event);
/* Writes an event to our stream, as a `child` of that id unless the id is NULL. If that fails, the
 * jobs are stopped. */
void jobs_relay(struct jobs *jobs, struct event_writer *output, const char *id, const cJSON *event);

#define AUTO_JOB AUTO(job_release)
/* Ends the process, if it still runs. */
void job_release(struct job **job);
/* Call it when every job has ended or is released. */
void jobs_release(struct jobs *jobs);
