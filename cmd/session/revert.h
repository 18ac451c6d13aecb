/* Making paths as a stored tree has them. It follows no link, and may be repeated after a crash. */
#pragma once

#include "workspace/tree.h"

/* Each file is written under this name in its directory, and then renamed. */
#define REVERT_DRAFT ".agentpipe-undo"

/* Takes each path from `old`, as it is now, to `new`. A directory comes before its entries. One
 * that is to go stays if something else is in it. Warns of each path that fails, and returns how
 * many did; or -1 when interrupted. */
int revert_files(struct tree_store *store, const struct tree_changes *steps, struct error *why);
