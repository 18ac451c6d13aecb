/* How many lines a change adds and removes. */
#pragma once

#include "base/buf.h"

struct diffstat {
	size_t added, removed;
};

/* The counts of a shortest diff, in near-linear time. Only when thousands of lines that occur more
 * than once have moved may they be those of a longer diff. Each text is less than 2 GiB. */
struct diffstat diffstat(const struct buf *before, const struct buf *after);

/* A last line counts even without its newline. */
size_t diffstat_count_lines(const char *text, size_t length);
