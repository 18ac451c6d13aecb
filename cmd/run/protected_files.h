/* The run's own files, which tools must not change. */
#pragma once

#include "config/run_settings.h"

/* Starts as { 0 }. */
struct protected_files {
	struct strings paths; /* absolute */
	/* The files among them that grant rights or name commands, and the state of each. */
	struct strings watched, versions;
};

/* Lists them, unless that is done. `ledger` is the file of a budget's spending, or NULL. */
void protected_files_list(struct protected_files *files, const struct run_settings *settings,
			  const char *ledger);
/* Adds to the watched files. */
void protected_files_watch(struct protected_files *files, const struct strings *paths);
/* For a change that no tool server has undone: FAULT_PROTECTED_FILE_CHANGED if a watched one
 * differs. */
int protected_files_check(const struct protected_files *files, struct error *why);
void protected_files_release(struct protected_files *files);
