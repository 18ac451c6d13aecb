/* agent-session's diff, undo and redo for one turn of a conversation, and the note that tells the
 * model of them. */
#pragma once

#include "base/buf.h"
#include "json/json.h"

/* The name of the file part that carries the note in a prompt. Front ends do not show it. */
#define UNDO_NOTE_NAME "(undo)"

/* Starts as { 0 }. */
struct undo {
	/* The snapshots of the turns that may have changed something, the latest last. They stand
	 * in for a session that is not stored, whose id changes with each agent-run. */
	struct strings snapshots;
	struct buf note; /* what the model has yet to learn; a stored session has it in a file */
	bool note_is_sent;
};

void undo_release(struct undo *undo);

/* In all of these, `ready` is agent-run's latest such event. */

void undo_note_event(struct undo *undo, const cJSON *ready, const cJSON *event);
/* Takes a prompt's content over, and returns it with the note, if there is one. */
cJSON *undo_add_note(struct undo *undo, const cJSON *ready, cJSON *content);

/* Each waits for agent-session, appends the words for the user as a JSON string's value, and
 * returns whether it did the whole job. */
bool undo_show_diff(struct undo *undo, const cJSON *ready, bool is_stat, struct buf *reply);
bool undo_revert(struct undo *undo, const cJSON *ready, bool is_forced, struct buf *reply);
bool undo_redo(struct undo *undo, const cJSON *ready, bool is_forced, struct buf *reply);
