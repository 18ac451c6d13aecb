#pragma once

#include "common/tool.h"

struct edit {
	const struct buf *file;
	/* What is searched: the file with LF for each CRLF, unless the edit is literal. */
	struct buf text;
	struct buf old, new;
	bool is_literal; /* `old` spells out carriage returns, and the file has it so */
};

/* The first match that starts at or after `from` in edit->text, or NULL. */
const char *edit_find(const struct edit *edit, const char *from);

/* Appends the file with every match replaced, and returns their number. Stops early, for the caller
 * to see, once `out` is longer than `max`. */
size_t edit_apply(const struct edit *edit, struct buf *out, size_t max);

/* Both return -1, with what would help the next attempt in the error and the tool's reply. */
int explain_no_match(const struct edit *edit, struct tool *tool, const char *name,
		     struct error *why);
int explain_many_matches(const struct edit *edit, const char *name, struct error *why);
