/* Running a program to its end, and collecting what it prints, within a time and a size. */
#pragma once

#include "base/buf.h"
#include "proc/child.h"

enum capture_ending {
	CAPTURE_WHOLE,	   /* the output was read to its end */
	CAPTURE_TIMED_OUT, /* this and the next two mean that the program was killed */
	CAPTURE_TOO_LONG,
	CAPTURE_STOPPED, /* by on_output */
};

struct capture {
	/* Set by the caller. Zero is no input, or no limit. */
	const struct buf *input; /* for a stdin that is CHILD_PIPE; SIGPIPE must be ignored */
	int64_t timeout_ms;
	size_t max; /* of `out` and `err` together */
	/* Called as `out` grows. It may drop what it has used, and returns whether to go on. */
	bool (*on_output)(void *context, struct buf *out);
	void *context;

	/* The outcome. Both buffers hold at least "". */
	struct buf out, err;
	enum capture_ending ending;
	int status; /* as waitpid gives it */
};

#define AUTO_CAPTURE AUTO(capture_release)
void capture_release(struct capture *capture);

/* Starts the child, collects the streams that are CHILD_PIPE, and waits for it. Fails only as
 * child_start does, or when interrupted; `ending` and `status` say how the program did. */
int child_run(struct child *child, struct capture *capture, struct error *why);

/* The middle step alone, for a process that was started in another way. It leaves `status` alone.
 * A descriptor may be -1. *in_fd is closed once the input is written. */
int capture_streams(struct capture *capture, int *in_fd, int out_fd, int err_fd, struct error *why);
