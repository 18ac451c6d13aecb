/* Bringing the patch of a run on a copy into the workspace. */
#pragma once

#include "config/run_settings.h"

/* Applies the patch, confined as the run's tools were: all of it, or after a failure none.
 * First it takes the snapshot that undoes this, under the ids in the result, and gives its event,
 * if any, to the caller. The result gets `changes`. */
int apply_patch(const struct run_settings *settings, const struct buf *patch, cJSON *result,
		cJSON **snapshot_event, struct error *why);
