/* How grep shows a line that ripgrep found. */
#pragma once

#include "base/buf.h"

/* Starts as { 0 }, apart from the first field. */
struct line_format {
	bool has_context; /* so "--" goes between lines that are not neighbours */
	struct buf path;  /* of the latest line */
	unsigned long number;
};

#define AUTO_LINE_FORMAT AUTO(line_format_release)
void line_format_release(struct line_format *format);

/* The `format` of a struct ripgrep. `record` is LINE:COLUMN:TEXT for a match, or LINE-TEXT for a
 * line of context, and has a NUL after its `length` bytes. */
void line_format_append(void *context, struct buf *out, const char *path, const char *record,
			size_t length);
