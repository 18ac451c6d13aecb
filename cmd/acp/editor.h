/* The client at the other end of stdin and stdout. These functions free the JSON that they send.
 * Sending does not fail: the server's loop notices an editor that has gone. */
#pragma once

#include "json/rpc_channel.h"

enum acp_code {
	ACP_AUTH_REQUIRED = -32000,
	ACP_NOT_FOUND = -32002,
	ACP_CANCELLED = -32800,
};

/* Under this key in `_meta`, and after an underscore before the names of our own methods. */
#define EXTENSION "agentpipe"

struct acp_editor {
	struct rpc_channel channel;
	int64_t request_count;
	bool shows_notices, shows_compaction, shows_forms;
};

/* Waits only if the editor is megabytes behind. */
void editor_send(struct acp_editor *editor, cJSON *message);
/* Waits until all is written, or for a deadline on clock_ms. */
void editor_drain(struct acp_editor *editor, int64_t deadline);

/* Sends a request, and returns its id, which is never 0. */
int64_t editor_request(struct acp_editor *editor, const char *method, cJSON *params);
/* Says that a request of ours needs no answer any more. */
void editor_cancel_request(struct acp_editor *editor, int64_t id);

/* A NULL result stands for an empty one. */
void editor_reply(struct acp_editor *editor, const cJSON *request, cJSON *result);
void editor_refuse(struct acp_editor *editor, const cJSON *request, int code, const char *format,
		   ...) PRINTF_LIKE(4);
/* Refuses with the code that fits the fault, whose name goes into the error's `data`. */
void editor_fail(struct acp_editor *editor, const cJSON *request, const struct error *why);

/* New parameters that name a session. */
cJSON *editor_session_params(const char *id);

static inline const cJSON *editor_param(const cJSON *request, const char *name)
{
	return json_get(json_get(request, "params"), name);
}
