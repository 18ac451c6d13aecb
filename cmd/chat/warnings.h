/*
 * What agent-run and its servers write to stderr, which must not land in the line being edited.
 * agent-run reports a failure on stderr and again in its result, so each line is held for a moment,
 * and dropped if the result repeats it.
 */
#pragma once

#include <poll.h>

#include "base/io.h"
#include "ui/view.h"

/* Start with WARNINGS. */
struct child_warnings {
	struct lines input;
	struct strings waiting;
	int64_t due; /* on clock_ms; NEVER if none is waiting */
};

#define WARNINGS(input_fd) \
	((struct child_warnings){ .input = { .fd = (input_fd), .max = MIB }, .due = NEVER })

void warnings_release(struct child_warnings *warnings);
struct pollfd warnings_poll(const struct child_warnings *warnings);
/* Reads what has arrived. */
void warnings_read(struct child_warnings *warnings);
/* Shows those that are waiting, except one that repeats this result, which may be NULL. */
void warnings_show(struct child_warnings *warnings, struct view *pretty, const cJSON *result);
