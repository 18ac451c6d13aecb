/* agent-mcp: a tool server in front of MCP servers. */
#pragma once

#include "base/clock.h"
#include "base/options.h"
#include "event/filter.h"

struct mcp_settings {
	struct strings files;
	char *cwd;
	int64_t tool_timeout;
	bool list;
};

#define MCP_SETTINGS_DEFAULT ((struct mcp_settings){ .tool_timeout = 10 * MINUTE_MS })

extern const struct option_spec mcp_options[];

/* Starts the servers, writes `tools`, and answers calls until the input ends. When it returns the
 * exit code, no process of any server is left. */
int mcp_serve(struct filter *filter, const struct mcp_settings *settings);
