/* A server's answer to a call, as a model can take it. */
#pragma once

#include "event/tool_outcome.h"
#include "mcp/server.h"

/* From the result of tools/call: writes its text, masked, sets the state, and emits its images. */
void content_take_result(struct outcome *outcome, const struct mcp_server *server,
			 const cJSON *result);
/* The same from a JSON-RPC error. */
void content_take_error(struct outcome *outcome, const struct mcp_server *server,
			const cJSON *error);
/* The `content` of a tool_result. It takes the images from the outcome. */
cJSON *content_build(struct outcome *outcome);
