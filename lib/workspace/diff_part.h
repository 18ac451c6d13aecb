/* Reading the part of git's diff that is about one file. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define DIFF_PART_START "diff --git "

/* The path at the start of `text`, which git quotes as C does if it has odd bytes. The caller
 * frees it. */
char *diff_part_read_path(const char *text, size_t unquoted_length);
/* The path of a part that is no rename, and whose new side has the prefix `prefix`, such as "b/".
 * The caller frees it. */
char *diff_part_path(const char *part, const char *prefix);

struct diff_part_summary {
	const char *change;	/* create, modify or delete */
	int64_t added, removed; /* lines; 0 for a binary file */
};

/* Summarises the part that `text` starts with. Returns the next part, or the end of the text. */
const char *diff_part_summarise(const char *text, struct diff_part_summary *summary);
