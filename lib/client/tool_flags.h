/* The flags that a --tool-server must honour. It confines itself, so it is told them. */
#pragma once

#include "client/tool_server.h"
#include "config/tool_settings.h"

/* Whether a --tool-server command is plainly agent-tools, which is then started as by default. */
bool tool_flags_is_own_server(const char *command);
/* Whether a foreign server only adds tools to our own, as an MCP server does: it replaces none, and
 * claims no sandbox, so the user has to allow its tools by name. The flags need not bind it. */
bool tool_flags_only_adds(const struct tool_server *server, const struct tool_server *own);

/* The array for AGENT_TOOL_FLAGS: those of agent-tools' flags that differ from their defaults. */
cJSON *tool_flags_asked_for(const struct strings *flags, bool sandbox_by_flag);
/* FAULT_BAD_INVOCATION if a foreign server, once greeted, does not declare one of those guards. */
int tool_flags_check(const cJSON *asked_for, const struct tool_server *server, struct error *why);
