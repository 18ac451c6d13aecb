/*
 * The lines that differ between two texts, each of less than 2 GiB. Time and memory are
 * near-linear. The diff is a shortest one, except when thousands of lines that occur more than once
 * have moved.
 */
#pragma once

#include "base/buf.h"

enum { LINE_DIFF_CONTEXT = 3 }; /* as in git */

struct line_counts {
	size_t added, removed, kept;
};

/* Counts the lines of the diff. Unless `hunks` is NULL, appends them to it in unified form, with
 * `context` lines around each change. */
struct line_counts line_diff(const struct buf *old, const struct buf *new, size_t context,
			     struct buf *hunks);
