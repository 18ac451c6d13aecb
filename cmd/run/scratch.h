/* Under --scratch, the work so far is kept as a patch beside the session or journal. */
#pragma once

#include "run/run.h"

/* Collects the patch of an earlier run from an event of the input. */
void scratch_note_input(struct run *run, const cJSON *event);
/* Once the session is open: sets the turn's kept_patch. */
int scratch_find_patch(struct run *run, struct error *why);
/* Masks the provider's key in a final event of the tool server. Returns 1, or 0 if the event is to
 * be dropped. Fails if the patch holds the key. */
int scratch_mask_event(struct run *run, cJSON *event, struct error *why);
/* After a failure: has the patch written all the same, and says where it is kept. */
void scratch_save_patch(struct run *run, const struct error *failure);
/* After a success is stored. A journal has no next turn, and has the patch as events. */
void scratch_drop_patch(const struct run *run);
