/*
 * A session that the editor has open, with the agent-run that serves it.
 *
 * Turns wait here and go to the child one at a time, so that the child can be replaced between any
 * two: when it has died, or when the user has chosen other rights.
 */
#pragma once

#include "acp/permission_request.h"

struct acp_session;

/* Answers a request about a session, now or later. */
typedef void session_handler(struct acp_session *session, const cJSON *request);

struct waiting_request {
	cJSON *request;
	session_handler *answer;
};

struct acp_session {
	struct acp_session *next;
	struct acp_editor *editor;
	char *id, *workspace;
	struct acp_settings settings;
	struct updates updates;
	struct permission_request permission_request;
	cJSON *history; /* the stored events, until the session is open */
	bool is_open;	/* the editor has been told so */
	bool is_closed; /* the server frees it next */

	struct agent agent;
	bool is_ready;
	struct session_rights wanted;	    /* by the user */
	struct session_rights given;	    /* to the latest child */
	struct session_rights last_working; /* of the latest child that became ready */
	struct waiting_request *waiting;    /* for a child to become ready */
	size_t waiting_count;

	struct queued_turn *running, *queue; /* see turns.h */
	bool has_started_turn;
};

/* Starts nothing yet. `servers` is the request's mcpServers. */
struct acp_session *acp_session_new(struct acp_editor *editor, const char *id,
				    const char *workspace, const struct strings *flags,
				    const cJSON *servers, struct error *why);
void acp_session_free(struct acp_session *session);

/* Calls `answer` once a child with the wanted rights is ready. If none starts, the request fails.
 */
void acp_session_answer_when_ready(struct acp_session *session, const cJSON *request,
				   session_handler *answer);
/* Handles the child's events, after a poll of event_child_poll's descriptors. */
void acp_session_pump(struct acp_session *session, const struct pollfd fds[EVENT_CHILD_FDS]);
/* Starts a child or a turn, if one is due. */
void acp_session_advance(struct acp_session *session);
/* Ends the child and all its tools, and cancels the turns. The next prompt starts a new child. */
void acp_session_stop(struct acp_session *session);
/* Stops the session, fails the requests that wait, and marks it as closed. */
void acp_session_close(struct acp_session *session);
void acp_session_send_usage(struct acp_session *session);
/* Saves the wanted rights beside a stored session. A failure becomes a notice to the editor. */
void acp_session_save_rights(struct acp_session *session);
