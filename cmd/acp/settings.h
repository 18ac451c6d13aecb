/* What a session's agent-run is started with: the user's flags, the config of the session's
 * workspace, and what the editor has added to them. */
#pragma once

#include "config/run_settings.h"

/* A running agent-run cannot change these, so a change takes a new process. */
struct session_rights {
	bool is_plan_mode;
	enum permission_mode permission;
};

static inline bool session_rights_equal(struct session_rights a, struct session_rights b)
{
	return a.is_plan_mode == b.is_plan_mode && a.permission == b.permission;
}

struct acp_settings {
	struct run_settings run; /* the permission mode defaults to `ask` */
	int servers_fd;		 /* an MCP config with the editor's servers, or -1 */
	bool has_writable_roots; /* then run.tools.writable is ours, and not the user's */
};

/* `flags` are those of our command line, and `servers` is the request's mcpServers. Warnings go to
 * stderr. Release the settings whatever this returns. */
int acp_settings_resolve(struct acp_settings *settings, const struct strings *flags,
			 const char *workspace, const cJSON *servers, struct error *why);
void acp_settings_release(struct acp_settings *settings);

/* Lets tools use another root of the editor's project, as they may use the workspace. Where the
 * user has narrowed what may be written, it is only read. `dir` is absolute and resolved. */
void acp_settings_add_root(struct acp_settings *settings, const char *dir);

/* Adds the flags for agent_start. */
void acp_settings_to_flags(const struct acp_settings *settings, const char *session_id,
			   struct session_rights rights, struct strings *flags);

/* FAULT_AUTH_FAILED if the model needs a key and has none. Other faults are left to agent-run. */
int acp_settings_check_key(const struct acp_settings *settings, struct error *why);
