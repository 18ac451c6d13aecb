/*
 * A child that takes events on its stdin and writes events to its stdout: one of our programs, or
 * a tool server of the user's. Sending never blocks, so a child that writes while it reads cannot
 * deadlock us. Our programs end when their pipes close, and so do not outlive us. SIGPIPE must be
 * ignored, as interrupt_catch sees to.
 *
 * To wait for one child, call event_child_read. In a poll loop:
 *
 *	event_child_poll(&child, fds);
 *	interrupt_poll(fds, EVENT_CHILD_FDS, deadline, why);
 *	event_child_pump(&child, fds);
 *	while (event_child_ready(&child) && event_child_read(&child, NEVER, why) > 0)
 *		use(&child.output.current);
 */
#pragma once

#include <poll.h>

#include "event/event.h"
#include "proc/child.h"

enum { EVENT_CHILD_FDS = 3 };

/* Starts as zero. The caller may set the process's `environment`, `dir`, `err` and
 * `is_supervised`, and reads process.err_fd by itself. */
struct event_child {
	struct child process;	    /* its pid is 0 while none runs */
	struct event_reader output; /* `current` is the latest event */

	struct event_writer input; /* its queue holds what the child has not taken yet */
	size_t sent;		   /* of that queue */
	bool input_is_complete;
	int pidfd;
	bool has_failed;
	struct error failure; /* of reading or sending */
};

/* Starts one of our programs, such as "agent-run". It gets the flags over a descriptor. */
int event_child_start(struct event_child *child, const char *program, const struct strings *flags,
		      struct error *why);
/* Starts any program. `name` is what messages call its output, and must outlive the child. */
int event_child_start_argv(struct event_child *child, char *const *argv, const char *name,
			   struct error *why);

/* Queues an event, and writes what the child will take now. If the child has closed its stdin, the
 * event is dropped: the child's output tells why. Does nothing without a child. */
void event_child_send(struct event_child *child, const cJSON *event);
/* Closes the child's stdin, once it has taken all that was sent. */
void event_child_end_input(struct event_child *child);

/* An fd is -1 where there is nothing to wait for. */
void event_child_poll(const struct event_child *child, struct pollfd fds[EVENT_CHILD_FDS]);
/* Reads and writes what the poll has found ready. */
void event_child_pump(struct event_child *child, const struct pollfd fds[EVENT_CHILD_FDS]);
/* Whether event_child_read would return without waiting. False without a child. */
bool event_child_ready(struct event_child *child);
/* As event_read_by, but it also writes meanwhile. The output ends when the child does, even if a
 * process that the child left behind holds the pipe open. */
int event_child_read(struct event_child *child, int64_t deadline, struct error *why);
/* The same for a child that is being stopped, so the wait goes on after an interruption. Returns
 * whether an event came before the deadline. */
bool event_child_read_last(struct event_child *child, int64_t deadline);

/* As child_finish, and frees the rest. The child may then be started again. */
int event_child_stop(struct event_child *child, int64_t timeout_ms);
