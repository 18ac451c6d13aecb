/* Searching a target with ripgrep, so that the same tree always gives the same reply. */
#pragma once

#include "common/target.h"

struct ripgrep {
	const char *const *flags; /* ends in NULL */
	char separator;		  /* ends each record, which starts with a path and a NUL */
	/* Whether a record goes into the reply; NULL for all. `within` is the end of `record` that
	 * follows the target's own name. */
	bool (*wants)(void *context, const char *record, const char *within);
	void *context;
	const char *nothing; /* the note for an empty reply */
};

/* The argument `pattern`, if it is fit to be one; else NULL. */
const char *ripgrep_pattern(const struct tool *tool, struct error *why);

/* Replies with one record a line, sorted by path, and stops the search once the reply is full. */
int ripgrep_run(struct tool *tool, const struct target *target, const struct ripgrep *search,
		struct error *why);
