/* The recorded turns (workspace/record.h) that diff, undo and redo are to work on. */
#pragma once

#include "session/commands.h"
#include "workspace/record.h"

/* Starts as { 0 }. */
struct turns {
	struct tree_store store;
	struct record_list all;
	struct record **chosen; /* among `all`, the latest first */
	size_t count;
};

#define AUTO_TURNS AUTO(turns_release)
void turns_release(struct turns *turns);

/* Chooses the turns of the session that the operand names, or of the workspace's latest, and locks
 * them. It waits for the end of a killed one to be recorded. A turn that still runs is
 * FAULT_SESSION_BUSY, unless `allows_running`. There are none if the session called no tool. */
int turns_open(struct turns *turns, const struct session_settings *settings, bool allows_running,
	       struct error *why);

/* Lists what a turn changed. If its end was not recorded, that is all that differs now. */
int turns_list_changes(struct turns *turns, struct record *record, struct tree_changes *changes,
		       struct error *why);

/* Another run that worked on the files of these changes at the same time; or NULL. */
const struct record *turns_find_overlap(struct turns *turns, const struct record *record,
					const struct tree_changes *changes);
