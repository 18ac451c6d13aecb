/* agent-acp: the Agent Client Protocol, version 1, on stdin and stdout. */
#pragma once

#include "acp/session.h"

struct server {
	struct editor editor;
	const struct strings *flags;
	const char *fence; /* from --cwd, resolved: workspaces must lie within it. May be NULL */
	struct dialog *dialogs;
};

/* Serves until stdin ends, or fails with an interruption. No child outlives it. */
int acp_serve(const struct strings *flags, const char *fence, struct error *why);

/* Answers a request that needs no open session. */
typedef void server_handler(struct server *server, const cJSON *request);

/* NULL if the editor has no such session open. */
struct dialog *find_dialog(const struct server *server, const char *id);

/* greeting.c */
server_handler initialize, authenticate;
/* Becomes `agent-exec login`, for the provider of the model that the flags choose. */
int acp_login(const struct strings *flags, struct error *why);

/* sessions.c */
server_handler new_session, load_session, resume_session, fork_session, list_sessions,
	delete_session;
dialog_handler close_session;
