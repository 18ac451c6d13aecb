/* Searching a target with ripgrep, so that the same tree always gives the same reply. */
#pragma once

#include "common/name_pattern.h"
#include "common/target.h"

struct ripgrep {
	struct strings flags;	   /* what to look for */
	struct name_pattern names; /* in which files */
	/* With this, ripgrep prints records that have a path, a NUL and more, and end in a newline;
	 * the function appends one to the reply. Without it, ripgrep must list files. */
	void (*format)(void *context, struct buf *out, const char *path, const char *rest,
		       size_t length);
	void *context;
	const char *list_flag; /* --files, or --files-with-matches */
	const char *nothing;   /* the note for an empty reply */
};

#define AUTO_RIPGREP AUTO(ripgrep_release)
void ripgrep_release(struct ripgrep *search);

/* The argument of that name, or "", if it is fit to be a pattern; else NULL. */
const char *ripgrep_pattern(const struct tool *tool, const char *name, struct error *why);

/* Replies with one record a line, sorted by path, and stops the search once the reply is full.
 * Obeys the arguments `path`, `limit` and `no_ignore`. Returns how many records there were, or -1.
 * If there were none, a hint names the skipped files that would have matched. */
int ripgrep_run(struct tool *tool, struct ripgrep *search, struct error *why);
