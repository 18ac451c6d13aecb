/* The file or directory that a call names, and errors about it in words that a model can act on. */
#pragma once

#include <sys/stat.h>

#include "common/tool.h"

/* Starts as { 0 }. */
struct target {
	const struct tool *tool;
	char *path; /* for system calls */
	/* For results and events: relative to the workspace, or else as the model wrote it. */
	char *name;
	bool is_outside; /* it is neither in the workspace nor named by $TMPDIR */
};

#define AUTO_TARGET AUTO(target_release)
void target_release(struct target *target);

/* Takes the argument `path`, or the workspace if there is none. It need not exist. */
int target_from_call(struct target *target, const struct tool *tool, struct error *why);
/* The same for another argument. */
int target_from_argument(struct target *target, const struct tool *tool, const char *argument,
			 struct error *why);

/* Whether the call's deny rules cover a file that the tool came across. `name` is as a target's. */
bool target_is_denied(const struct tool *tool, const char *name);
/* Says that such files are left out. It does not say whether there were any, or a search could
 * find out what they hold. */
void target_note_rules(struct tool *tool);

/* For a target that does not exist: gives a hint if another file's name looks the same. */
void target_hint_lookalike(const struct target *target);

/* Explains errno after an attempt to read (R_OK) or write (W_OK) the target. Returns -1. */
int target_fail(const struct target *target, int attempt, struct error *why);
/* Says what the target is instead of a regular file. Returns -1. */
int target_refuse_kind(const struct target *target, const struct stat *status, struct error *why);

/* Opens a regular file for reading. Anything else is refused without being opened or waited for. */
int target_open(const struct target *target, struct stat *status, struct error *why);
