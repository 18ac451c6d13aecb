/* A process that lives on between calls. A thread collects its output, and ends it when idle. */
#pragma once

#include <pthread.h>

#include "base/buf.h"
#include "proc/child.h"

struct shell_session {
	char *name, *command;
	struct child child;
	int pidfd;
	int64_t idle_ms;
	pthread_t follower;

	pthread_mutex_t lock; /* for all below */
	pthread_cond_t changed;
	struct buf unread;
	size_t dropped;	 /* bytes that came before those */
	int64_t used_at; /* NEVER during a call */
	int64_t kill_at; /* 0 until it is sent SIGTERM */
	bool has_ended, was_idle;
	int status;
};

struct shell_session *session_start(const char *name, const char *command, int64_t idle_ms,
				    struct error *why);
/* Ends it with all in its process session: SIGTERM, and SIGKILL after SWEEP_GRACE_MS. What it
 * printed can still be read. */
void session_stop(struct shell_session *session);
/* Stops and frees it. */
void session_release(struct shell_session *session);

/* Fails if it has not taken all the bytes by the deadline. */
int session_write(struct shell_session *session, const struct buf *input, int64_t deadline,
		  struct error *why);
/* Waits for the deadline, the end of the process, or `until`; without that, for a pause in the
 * output. Returns whether the wait was over before the deadline. */
bool session_wait(struct shell_session *session, const char *until, int64_t deadline);
/* Moves the unread output to `out`. Returns whether that is the last. */
bool session_take(struct shell_session *session, struct buf *out);
/* Appends "is running", or how it ended. Returns whether it is running. */
bool session_describe(struct shell_session *session, struct buf *out);
