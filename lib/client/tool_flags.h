/* The flags that a --tool-server must honour. It confines itself, so it is told them. */
#pragma once

#include "client/tool_server.h"
#include "config/tool_settings.h"

/* The array for AGENT_TOOL_FLAGS: those of agent-tools' flags that differ from their defaults. */
cJSON *tool_flags_asked_for(const struct strings *flags, bool sandbox_by_flag);
/* FAULT_BAD_INVOCATION if a foreign server, once greeted, does not declare one of those guards. */
int tool_flags_check(const cJSON *asked_for, const struct tool_server *server, struct error *why);
