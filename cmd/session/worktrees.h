/*
 * All the worktrees of a repository keep their state in one directory, which a snapshot holds. So a
 * commit that the user makes in another worktree during a run looks like a change of the run.
 */
#pragma once

#include "workspace/record.h"

/* If another worktree was used during the turn, drops the changes to its state and its branch, and
 * returns true. Then also adds to `shared` the changed files that either may have written, such as
 * the stash. `shared` may be NULL. */
bool worktrees_drop_others(struct tree_store *store, const struct record *record,
			   struct tree_changes *changes, struct strings *shared);
