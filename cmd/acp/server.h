/* agent-acp: the Agent Client Protocol, version 1, on stdin and stdout. */
#pragma once

#include "acp/session.h"

struct acp_server {
	struct acp_editor editor;
	const struct strings *flags;
	const char *root; /* from --cwd, resolved: workspaces must lie within it. May be NULL */
	struct acp_session *sessions;
};

/* Serves until stdin ends, or fails with an interruption. No child outlives it. */
int server_run(const struct strings *flags, const char *root, struct error *why);

/* Answers a request that needs no open session. */
typedef void server_handler(struct acp_server *server, const cJSON *request);

/* NULL if the editor has no such session open. */
struct acp_session *server_find_session(const struct acp_server *server, const char *id);

/* initialize.c */
server_handler acp_initialize, acp_authenticate;
/* Becomes `agent-exec login`, for the provider of the model that the flags choose. */
int acp_login(const struct strings *flags, struct error *why);

/* session_methods.c */
server_handler acp_new_session, acp_load_session, acp_resume_session, acp_fork_session,
	acp_list_sessions, acp_delete_session;
session_handler acp_close_session;
