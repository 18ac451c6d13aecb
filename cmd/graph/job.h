/*
 * Filters that run side by side: each is given its whole input, and its events are read as they
 * come. A job ends when its stdout has no reader, so none outlives us, however we are killed.
 */
#pragma once

#include "event/event.h"
#include "proc/child.h"

struct job {
	void *owner;
	struct event_reader output; /* its `current` is the news, unless the job has ended */
	bool has_ended;
	/* Once it has ended: */
	cJSON *result; /* NULL if it wrote none */
	bool has_failed;
	struct error failure;

	struct child child;
	struct buf input, errors;
	size_t sent;
	bool is_cancelled;
	bool must_finish; /* it is short, and should not be stopped halfway */
};

/* Starts as { 0 }. */
struct jobs {
	struct job **each;
	size_t count, next;
	struct strings said; /* on stderr; the jobs' warnings are mostly the same ones */
	bool are_stopped;
	struct error stop_reason;
	int64_t kill_at;
};

/* Adds an event to what a job will be given. */
void job_input_add(struct buf *input, const cJSON *event);

/* Takes the input over. `environment` is NULL for ours. It fails once the jobs are stopped. */
struct job *job_start(struct jobs *jobs, const struct strings *argv,
		      const struct strings *environment, struct buf *input, struct error *why);
/* Waits until one of the jobs, of which there must be some, has an event or has ended. One that has
 * ended is the caller's, for job_release. An interruption cancels them all. */
struct job *jobs_next(struct jobs *jobs);
/* Asks it to save its work and end. If that makes it fail, it does with this reason. */
void job_cancel(struct job *job, const struct error *reason);
/* Writes an event to our stream, as a `child` of that id unless the id is NULL. If that fails, the
 * jobs are stopped. */
void jobs_relay(struct jobs *jobs, struct event_writer *output, const char *id, const cJSON *event);

#define AUTO_JOB AUTO(job_release)
void job_release(struct job **job);
/* When there are none left. */
void jobs_release(struct jobs *jobs);
