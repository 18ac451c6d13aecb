/* Advice for the model, kept apart from a tool's output. */
#pragma once

#include "common/tool.h"

/* The model reads a hint in brackets after the reply. A replay does not compare it, so its wording
 * may change between releases, which that of the reply may not. */
void tool_hint(const struct tool *tool, const char *format, ...) PRINTF_LIKE(2);
