/* Bringing the work of a copy into the workspace. scheduler.h declares the merge's own steps. */
#pragma once

#include "graph/scheduler.h"
#include "workspace/snapshot.h"

/* Whether a patch in the state directory fits the workspace, which stays as it is. Returns 0 if it
 * does, SNAPSHOT_CONFLICT if it does not, or -1. When a run fails before its copy is complete, this
 * tells whether the patch that it kept is the cause. */
int merge_try_patch(const struct drive *drive, const char *path, struct error *why);
