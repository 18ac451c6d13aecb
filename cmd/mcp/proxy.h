/* What the files of agent-mcp's loop share. */
#pragma once

#include "event/tool_inbox.h"
#include "mcp/mcp.h"
#include "mcp/tool_list.h"

struct hub {
	const struct mcp_settings *settings;
	struct event_writer *output;
	struct inbox inbox;
	bool is_serving; /* stdin is left alone until then */
	char *workspace;
	struct mcp_config config;
	struct http_pool *pool; /* NULL unless a server has a URL */
	struct server *servers; /* one for each of the config's */
	struct directory directory;
};

/* Waits for anything to happen, at most until the deadline, and moves stdin and every server on.
 * Fails only when interrupted. */
int hub_turn(struct hub *hub, int64_t deadline, struct error *why);
/* Runs the first call of the inbox and writes its result. Fails only if the run cannot go on. */
int hub_answer_call(struct hub *hub, struct error *why);
