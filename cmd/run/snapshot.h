/* When a turn needs a snapshot. client/snapshot_client.h takes it. */
#pragma once

#include "run/run.h"

/* Each takes the turn's snapshot, unless that is done or the call cannot change the workspace. If
 * none can be made they say so, and the turn goes on. */
int snapshot_before_call(struct run *run, const cJSON *call, struct error *why);
int snapshot_before_delegates(struct run *run, struct error *why);
/* If an earlier attempt took one, the result has changes to list even if this one writes nothing.
 */
int snapshot_resume_turn(struct run *run, struct error *why);

/* Remembers the turn's first `snapshot` event, which a resumed turn finds among its stored ones. */
void snapshot_note_event(struct run *run, const cJSON *event);

/* Once no tool writes any more: returns an object with the result's fields about the changes. */
cJSON *snapshot_finish_turn(struct run *run);
