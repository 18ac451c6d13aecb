/* The one way to start a program: from an argv, with no shell between. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "proc/supervisor.h"

enum child_stream {
	CHILD_NULL,    /* /dev/null */
	CHILD_PIPE,    /* our end is in the field of the same stream */
	CHILD_INHERIT, /* ours */
	CHILD_MERGE,   /* for stderr: wherever stdout goes */
	CHILD_GIVEN,   /* the caller's descriptor, put in the field of the same stream; borrowed */
};

enum { CHILD_EXTRA_FD = 3 };

/* Where a program is looked up without a PATH. */
#define CHILD_DEFAULT_PATH "/bin:/usr/bin"

struct child {
	/* Set by the caller. */
	char *const *argv;
	char *const *environment; /* NULL for an empty one; see proc/environment.h */
	const char *dir;	  /* NULL for ours */
	const char *search_path;  /* where argv[0] is looked up; NULL for our PATH */
	enum child_stream in, out, err;
	int extra_fd; /* unless 0, the child has this descriptor as CHILD_EXTRA_FD */
	/* For a program that we cannot trust to end: it and everything that it started are ended
	 * by child_finish, or by our death. Its pipes close first, and SIGTERM follows `grace_ms`
	 * later (0 for a second). What it started is also killed as soon as it has exited. */
	bool is_supervised;
	int64_t grace_ms;
	/* For a filter of ours, started as a shell starts one: in our process group, with our
	 * terminal and every descriptor that we inherited. Signals stay blocked until it calls
	 * interrupt_catch. It needs no supervisor, as the kernel sends it SIGTERM when we die. */
	bool is_stage;

	/* Set by child_start; a descriptor that is not a pipe is -1. */
	pid_t pid;     /* to wait for or poll; a supervisor ends with its program's status */
	pid_t program; /* the same, unless it is supervised */
	int in_fd, out_fd, err_fd;
	struct supervisor supervisor;
};

/* Unless it is a stage, the child leads a new session, so it has no terminal to wait on, and gets
 * default signal handling and no other descriptor of ours. On failure errno is the cause. */
int child_start(struct child *child, struct error *why);

/* Of a child that was started. */
void child_close_pipes(struct child *child);
/* Signals the program's process group, or a stage alone. Does nothing without a child. */
void child_signal(const struct child *child, int signal_number);
/* Closes the pipes and gives the child `timeout_ms` to end; then sends its group SIGTERM, and
 * within a second SIGKILL. Returns its wait status. Without a child, does nothing and returns 0. */
int child_finish(struct child *child, int64_t timeout_ms);
/* As child_finish with no time beyond the grace, but what the program wrote can still be read. */
struct supervisor_report child_stop_supervised(struct child *child);

struct child_ending {
	char text[48];
};

/* "exited with status 3", or "was killed by SIGSEGV". */
struct child_ending child_ending(int wait_status);
