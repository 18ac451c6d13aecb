/* The one way to start a program: from an argv, with no shell between. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

enum child_stream {
	CHILD_NULL,    /* /dev/null */
	CHILD_PIPE,    /* our end is in the field of the same stream */
	CHILD_INHERIT, /* ours */
	CHILD_MERGE,   /* for stderr: wherever stdout goes */
};

enum { CHILD_EXTRA_FD = 3 };

struct child {
	/* Set by the caller. */
	char *const *argv;	  /* argv[0] is looked up in our PATH */
	char *const *environment; /* NULL for an empty one; see proc/environment.h */
	const char *dir;	  /* NULL for ours */
	enum child_stream in, out, err;
	int extra_fd; /* unless 0, the child has this descriptor as CHILD_EXTRA_FD */

	/* Set by child_start; a descriptor that is not a pipe is -1. */
	pid_t pid;
	int in_fd, out_fd, err_fd;
};

/* The child leads a new session, so it has no terminal to wait on and can be signalled as a group.
 * It gets default signal handling and no other descriptor of ours. On failure errno is the cause.
 */
int child_start(struct child *child, struct error *why);

/* Of a child that was started. */
void child_close_pipes(struct child *child);
/* Closes the pipes and gives the child `timeout_ms` to end; then sends its group SIGTERM, and a
 * second later SIGKILL. Returns its wait status. Does nothing, and returns 0, without a child. */
int child_finish(struct child *child, int64_t timeout_ms);

struct child_ending {
	char text[48];
};

/* "exited with status 3", or "was killed by SIGSEGV". */
struct child_ending child_ending(int wait_status);
