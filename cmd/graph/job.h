/*
 * Our programs, run side by side: each job is given its whole input, and its events are read as
 * they come. A job ends when its stdout has no reader, so none outlives us, however we are killed.
 */
#pragma once

#include "client/event_child.h"
#include "config/run_settings.h"

struct graph_job {
	void *owner;
	const struct event *event; /* the latest, unless the job has ended */
	bool has_ended;
	/* Once it has ended: */
	cJSON *result; /* NULL if it wrote none */
	bool has_failed;
	struct error failure;

	struct event_child child;
	struct buf stderr_text;
	bool is_cancelled;
};

/* Starts as { 0 }. */
struct graph_jobs {
	struct graph_job **each;
	size_t count, next;
	struct strings warnings; /* the lines of stderr that were relayed already */
	bool are_stopped;
	struct error stop_reason;
	int64_t kill_at;
};

/* Starts one of our programs. `input` is an array of events. Fails once the jobs are stopped. */
struct graph_job *jobs_start(struct graph_jobs *jobs, const char *program,
			     const struct strings *flags, char *const *environment,
			     const cJSON *input, struct error *why);
/* The same for agent-run, which gets our environment, and no timeout: the graph's stops it. */
struct graph_job *jobs_start_run(struct graph_jobs *jobs, struct run_settings settings,
				 const cJSON *input, struct error *why);
/* Waits until one of the jobs, of which there must be some, has an event or has ended. One that has
 * ended is the caller's, for job_release. An interruption cancels them all. */
struct graph_job *jobs_next(struct graph_jobs *jobs);
/* Asks a job to save its work and end. If the job then fails, this reason is its failure. */
void job_cancel(struct graph_job *job, const struct error *reason);
/* Writes an event to our stream, as a `child` of that id unless the id is NULL. If that fails, the
 * jobs are stopped. */
void jobs_relay(struct graph_jobs *jobs, struct event_writer *output, const char *id,
		const cJSON *event);

#define AUTO_JOB AUTO(job_release)
void job_release(struct graph_job **job);
/* Call it when every job has ended. */
void jobs_release(struct graph_jobs *jobs);
