/* The commands of agent-session. Each returns an exit code, or -1. */
#pragma once

#include "json/json.h"

struct session_settings {
	char *cwd;
	bool json, dry_run;
	int64_t older_than_ms; /* 0 if not given */
	int64_t keep;	       /* -1 if not given */
	struct strings operands;
	struct strings flags; /* the names of those given */
};

int session_list(const struct session_settings *settings, struct error *why);
int session_prune(const struct session_settings *settings, struct error *why);
/* The result that the file ends in, or NULL. */
cJSON *session_last_result(int fd);
/* The directory of --cwd, resolved, in *workspace; NULL without the flag. The caller frees it. */
int session_chosen_workspace(const struct session_settings *settings, char **workspace,
			     struct error *why);
