/*
 * The host's end of a worker. Nothing that a worker sends is trusted, and nothing here blocks:
 *
 *	worker_ask(worker, tool, arguments, rules, seen);
 *	while (outcome.state == OUTCOME_PENDING) {
 *		worker_poll_fds(worker, fds);
 *		poll(fds, ...);
 *		worker_pump(worker, fds, &outcome);
 *	}
 */
#pragma once

#include <poll.h>

#include "event/tool_outcome.h"
#include "sandbox/process.h"
#include "tools/worker_main.h"

#define WORKER_FDS 2

/* Zeroed while it is not running. */
struct worker {
	struct confined process;
	struct buf outgoing, incoming;
	size_t sent;
	int64_t kill_at;	/* 0 until worker_terminate */
	struct buf stderr_tail; /* the end of what it printed during this call */
};

/* The job's main and context are filled in here. */
int worker_start(struct worker *worker, const struct sandbox *sandbox, struct sandbox_job job,
		 const struct worker_code *code, struct error *why);
bool worker_is_running(const struct worker *worker);
/* Sends SIGTERM to all that it started, and does not wait. */
void worker_terminate(struct worker *worker);
/* Begins worker_stop without waiting, so that several can end at once. */
void worker_dismiss(struct worker *worker);
/* Leaves all that it started running, unless it has been dismissed. */
void worker_detach(struct worker *worker);
/* Kills it and all that it started, and returns its wait status. After worker_terminate or a signal
 * to us, they first get SWEEP_GRACE_MS to end, but only while our stdout has a reader. */
int worker_stop(struct worker *worker);

/* The rules and `seen` may be NULL. */
void worker_ask(struct worker *worker, const char *tool, const char *arguments, const char *rules,
		const char *seen);
void worker_poll_fds(const struct worker *worker, struct pollfd fds[WORKER_FDS]);
/* A worker that dies or misbehaves is stopped, and the outcome says why. */
void worker_pump(struct worker *worker, const struct pollfd fds[WORKER_FDS],
		 struct outcome *outcome);
