/* Finding the secret files of a tree, and noticing new ones cheaply. It follows no link. */
#pragma once

#include "base/buf.h"
#include "base/table.h"
#include "secret/parse.h"

/* Set the first three fields, and leave the rest zero. */
struct secret_walk {
	char *top; /* owned */
	/* Called for each secret file, with its path from the top; again when its directory
	 * changes. The config of a nested repository is one too. */
	void (*found)(void *context, const char *path, enum secret_format format);
	void *context;

	struct walked_dir *dirs; /* the shallowest first */
	size_t count;
	struct table known;
	int64_t next_full_check; /* on clock_ms; the caller may reset it to 0 */
};

/* The first call lists the whole tree, apart from dependencies and caches. A later call lists the
 * directories that have changed. In a large tree, calls in quick succession check only the
 * shallowest directories. */
void secret_walk_update(struct secret_walk *walk);
void secret_walk_release(struct secret_walk *walk);
