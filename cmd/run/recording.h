/* An earlier run's output, session or journal, and how a conversation departs from it. */
#pragma once

#include "provider/conversation.h"

/* The member that each of a recording's events is given, for messages. */
#define RECORDED_LINE "recorded_line"

/* Starts as { 0 }. */
struct recording {
	const char *name; /* NULL while none is loaded */
	char *model;
	bool lacks_history; /* it is the output of a session's later turn */
	bool was_cut;	    /* it does not end in a result */

	cJSON *events;			  /* those not played yet, without the ones for display */
	struct conversation conversation; /* what the others amount to */

	char *workspace; /* of the recorded run; or NULL */
	bool has_moved;	 /* the model was shown that path where this run shows its own */
};

/* Borrows the path. Fails with FAULT_BAD_INPUT and the line. A last line that was cut is left out.
 */
int recording_load(struct recording *recording, const char *path, struct error *why);
void recording_release(struct recording *recording);

/* FAULT_REPLAY_MISMATCH, with the place and both texts, unless the recording's conversation says
 * what this one does. The paths of the workspace and the temporary directory may differ. */
int recording_compare(struct recording *recording, const struct conversation *conversation,
		      const char *workspace, struct error *why);
/* The same fault: the recording goes on with this message, where the run `does` something else. */
int recording_goes_on(const struct recording *recording, const cJSON *message, const char *does,
		      struct error *why);
/* Gives an event of the model's this workspace's path for the recorded one, if it has seen that. */
void recording_relocate(const struct recording *recording, cJSON *event, const char *workspace);
