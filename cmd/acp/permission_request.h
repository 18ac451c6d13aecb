/* A permission_request or question event, on its way from agent-run to the user and back. */
#pragma once

#include "acp/settings.h"
#include "acp/updates.h"
#include "client/agent.h"

/* The caller sets the first group, which is borrowed, and leaves the rest zero. */
struct permission_request {
	struct agent *agent;
	struct updates *updates;
	struct run_settings *settings; /* "Always allow" adds rules to it */

	int64_t id; /* of our request that the editor has yet to answer; 0 for none */
	cJSON *event;
	cJSON *answers; /* so far, when questions are asked one by one */
};

/* Asks the user. The previous request must have been closed. */
void permission_request_open(struct permission_request *request, const cJSON *event);
/* Takes the editor's response to request->id, and passes the decision to the agent. */
void permission_request_answer(struct permission_request *request, const cJSON *response);
/* Cancels the request if the editor has not answered it. */
void permission_request_close(struct permission_request *request);
