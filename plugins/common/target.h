/* The file or directory that a call names, and errors about it in words that a model can act on. */
#pragma once

#include <sys/stat.h>

#include "common/tool.h"

/* Starts as { 0 }. */
struct place {
	char *path; /* for system calls */
	/* For results and events: relative to the workspace, or else as the model wrote it. */
	char *name;
	bool is_outside; /* it is neither in the workspace nor named by $TMPDIR */
};

#define AUTO_PLACE AUTO(place_release)
void place_release(struct place *place);

/* Takes the argument `path`, or the workspace if there is none. It need not exist. */
int place_from_call(struct place *place, const struct tool *tool, struct error *why);
/* The same for another argument. */
int place_from_argument(struct place *place, const struct tool *tool, const char *argument,
			struct error *why);

/* Explains errno after an attempt to read (R_OK) or write (W_OK) the place. Returns -1. */
int place_fail(const struct place *place, int attempt, struct error *why);
/* Says what the place is instead of a regular file. Returns -1. */
int place_refuse_kind(const struct place *place, const struct stat *status, struct error *why);

/* Opens a regular file for reading. Anything else is refused without being opened or waited for. */
int place_open(const struct place *place, struct stat *status, struct error *why);
