/* What a session's agent-run is started with: the user's flags and config, and what the editor has
 * added to them. */
#pragma once

#include "config/run_settings.h"

/* Only a new process can have others. */
struct rights {
	bool only_plans;
	enum permission_mode permission;
};

static inline bool same_rights(struct rights a, struct rights b)
{
	return a.only_plans == b.only_plans && a.permission == b.permission;
}

struct launch {
	struct strings flags;
	struct run_settings settings; /* as agent-run will find them, but `ask` is the default */
	int servers_fd;		      /* an MCP config with the editor's servers, or -1 */
};

/* `servers` is the request's mcpServers. Release the launch whatever this returns. */
int launch_prepare(struct launch *launch, const struct strings *flags, const char *workspace,
		   const cJSON *servers, struct error *why);
void launch_release(struct launch *launch);

void launch_flags(const struct launch *launch, const char *session_id, struct rights rights,
		  struct strings *flags);

/* FAULT_AUTH_FAILED if the model needs a key and has none. What else is amiss, agent-run says. */
int launch_check_key(const struct launch *launch, struct error *why);
