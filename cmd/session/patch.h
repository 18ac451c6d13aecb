/* A change of one file (workspace/tree.h), as line counts and as part of a patch. */
#pragma once

#include "base/line_diff.h"
#include "workspace/tree.h"

/* "create", "modify" or "delete"; NULL if neither side is a file or link. */
const char *patch_kind(const struct tree_change *change);

/* Appends the change as git writes it, under this name, unless `patch` is NULL. A binary or very
 * large file counts no lines, and its patch only says that it differs. */
int patch_append(struct tree_store *store, const struct tree_change *change, const char *name,
		 struct buf *patch, struct line_counts *counts, struct error *why);
