/* agent-tools: calls in, results out, and a confined worker for each plugin between. */
#pragma once

#include "config/tool_settings.h"
#include "event/filter.h"

/* Writes `tools`, and unless `list_only` answers calls until the input ends. Returns the exit code.
 */
int host_serve(struct filter *filter, const struct tool_settings *settings,
	       const struct strings *settings_files, bool list_only);

/* Prints what each tier can do on this machine. Fails if a run would find no sandbox. */
int host_probe(const struct tool_settings *settings, struct error *why);
