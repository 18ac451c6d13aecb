/*
 * The snapshot that lets a turn be undone. A process of its own takes it (agent-session),
 * and records the end state when its stdin ends. If we are killed, it first waits until our other
 * children are gone. So start it from the process that starts the tools. See agentpipe-undo(7).
 *
 *	snapshot_client_start(&client, &request, why)	before the turn's first call that can write
 *	snapshot_client_finish(&client, result)		once no tool writes any more
 *
 * The `snapshot` event has:
 *	id		for checkpoint_open (workspace/checkpoint.h)
 *	files		how many files and links it holds
 *	left_out	[{path, reason}]; the reason is "generated", "size" or "unreadable"
 *	gaps		"linked_objects" or "outside_workspace"
 *
 * The result gets the first of these, and the others unless they are empty or false:
 *	changes		   [{path, change: create|modify|delete, added, removed}], as in file_change
 *	snapshot_id	   the event's id
 *	left_out_changed   paths of `left_out`, or new directories of that kind, with any change
 *	left_out_deleted   paths of `left_out` that the run deleted, wholly or in part
 *	repository_changed true if anything in a .git changed; `changes` does not list those files
 *	discarded	   {files: [paths whose uncommitted work is gone], history: bool}
 *
 * By turn: `agent-session diff|undo|redo --turn [--force] [--cwd WORKSPACE] [SESSION]` takes only
 * the latest turn that changed something and is not undone, so a second undo goes one further back.
 * SESSION may also be a run id or a snapshot id, as for a run with --no-session. The patch goes to
 * stdout, and messages to stderr. They exit 0, 1 (files were left, or no turn is left to undo or
 * redo), 2 (no such snapshot) or 75 (the turn still runs).
 */
#pragma once

#include "client/event_child.h"
#include "config/tool_settings.h"

/* For the `gaps` of a run whose snapshot could not be made. */
#define SNAPSHOT_GAP "snapshot"

/* Starts as { 0 }, and may be started again after snapshot_client_finish. */
struct snapshot_client {
	struct event_child child;
	char *id; /* NULL while there is no snapshot */
};

struct snapshot_request {
	const struct tool_settings *tools;
	/* Files and directories that the run itself writes, such as its journal. They are neither
	 * stored nor reported. Relative ones start at our directory. May be NULL. Our stdout, our
	 * stderr and the user's state and cache directories need not be named. */
	const struct strings *own_files;
	const char *session_id; /* may be NULL */
	const char *journal;	/* its path, if the run has one; may be NULL */
	const char *run_id;	/* may be NULL */
	/* For a resumed turn, the id of its first snapshot; else NULL. The result's fields, and an
	 * undo, then cover the earlier attempts too. */
	const char *resumes;
	const struct strings *environment; /* without any key; HOME and XDG_* must be in it */
};

/* Takes the snapshot, and returns its event for the caller to write and free. Otherwise returns
 * NULL, with an interruption or with the reason why none can be made. */
cJSON *snapshot_client_start(struct snapshot_client *client, const struct snapshot_request *request,
			     struct error *why);

/* Records the end state, and adds the fields above to the result, which may be NULL. Says on stderr
 * what the run discarded, and how to get it back. It ignores a first signal and the timeout. If
 * the end cannot be recorded, it warns and adds nothing. Does nothing without a snapshot. */
void snapshot_client_finish(struct snapshot_client *client, cJSON *result);
