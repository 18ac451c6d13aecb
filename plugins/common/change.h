/* Giving a file new contents, and reporting it. */
#pragma once

#include "common/seen.h"

#define CHANGE_FILE_MAX (256 * MIB)

/* Starts as { 0 }. */
struct original {
	bool exists;
	int fd; /* if it exists; holds the lock */
	enum seen_state seen;
	struct stat status;
	struct buf bytes;
};

#define AUTO_ORIGINAL AUTO(original_release)
void original_release(struct original *original);

/* Reads a file that is about to be changed, and locks it against other runs until it is released.
 * Refuses one that is read-only, too large, or stays locked. */
int original_read(struct original *original, const struct tool *tool, const struct target *target,
		  struct error *why);

/* Says that new contents are longer than CHANGE_FILE_MAX. Returns -1. */
int change_refuse_size(const char *name, struct error *why);

/* Writes the contents, creating the file and its directories if the original does not exist. Then
 * emits file_change, and replies with the counts. */
int change_file(struct tool *tool, const struct target *target, const struct original *original,
		const struct buf *contents, struct error *why);
