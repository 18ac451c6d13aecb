/* The last step of snapshot_restore, once both sides are unpacked. */
#pragma once

#include "workspace/snapshot.h"

/* `unpacked` is a directory in snapshot->temp that holds old/, new/ and the list `paths`.
 * Returns as snapshot_restore does. */
int restore_files(const struct snapshot *snapshot, const char *unpacked, enum snapshot_side side,
		  struct error *why);
