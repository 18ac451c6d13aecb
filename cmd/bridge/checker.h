/* The agent-tools that runs each --check, under the sandbox flags and without the CLI's keys. */
#pragma once

#include "bridge/settings.h"
#include "client/tool_server.h"

int checker_start(struct tool_server *server, const struct bridge_settings *settings,
		  struct error *why);
/* Returns the tool_result of the call. */
cJSON *checker_call(struct tool_server *server, const cJSON *call, struct error *why);
