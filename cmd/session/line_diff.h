/* The lines that differ between two texts, without git. */
#pragma once

#include "base/buf.h"

struct line_counts {
	size_t added, removed, kept;
};

/* Counts the lines of a diff, and appends its hunks in unified form unless `hunks` is NULL. The
 * diff is a shortest one, except when thousands of lines have moved. */
struct line_counts line_diff(const struct buf *old, const struct buf *new, struct buf *hunks);
