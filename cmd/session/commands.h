/* The commands of agent-session. Each returns an exit code, or -1. */
#pragma once

#include "json/json.h"

struct session_settings {
	char *cwd;
	bool json, dry_run, stat, force, turn;
	int64_t older_than_ms; /* 0 if not given */
	int64_t keep;	       /* -1 if not given */
	struct strings operands;
	struct strings flags; /* the names of those given */

	/* From client/snapshot_client.c alone. */
	bool record, unconfined;
	struct strings hide, writable, roots, own_files;
	char *program, *session_id, *run_id, *journal, *resumes;
};

int session_list(const struct session_settings *settings, struct error *why);
int session_prune(const struct session_settings *settings, struct error *why);
int session_diff(const struct session_settings *settings, struct error *why);
int session_undo(const struct session_settings *settings, struct error *why);
int session_redo(const struct session_settings *settings, struct error *why);
/* The other end of client/snapshot_client.h. */
int session_record(const struct session_settings *settings, struct error *why);
/* The result that the file ends in, or NULL. */
cJSON *session_last_result(int fd);
/* The directory of --cwd, resolved, in *workspace; NULL without the flag. The caller frees it. */
int session_chosen_workspace(const struct session_settings *settings, char **workspace,
			     struct error *why);
