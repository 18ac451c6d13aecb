/*
 * What agent-run and its servers write to stderr, which must not land in the line being edited.
 * A failure comes there just before its result, so each line waits a moment to be shown only once.
 */
#pragma once

#include <poll.h>

#include "base/io.h"
#include "ui/view.h"

/* Start with WARNINGS. */
struct warnings {
	struct lines input;
	struct strings waiting;
	int64_t due; /* on clock_ms; NEVER if none is waiting */
};

#define WARNINGS(input_fd) \
	((struct warnings){ .input = { .fd = (input_fd), .max = MIB }, .due = NEVER })

void warnings_release(struct warnings *warnings);
struct pollfd warnings_poll(const struct warnings *warnings);
/* Reads what has arrived. */
void warnings_gather(struct warnings *warnings);
/* Shows those that are waiting, but for one that tells of this result, which may be NULL. */
void warnings_show(struct warnings *warnings, struct view *pretty, const cJSON *result);
