/* The delegate tool: child runs, several at once. A child ends when its stdout loses its reader, so
 * none outlives this process. */
#pragma once

#include "run/run.h"

enum { DELEGATES_MAX = 8 };

/* Adds the agents of --delegate-to to the tool's definition. */
void delegate_list_agents(cJSON *definition, const struct run_settings *settings);
/* Answers these calls, all at once. */
int delegate_call(struct run *run, const struct call *calls, size_t count, struct error *why);

/* Refuses a setting that a child could not be held to. */
int delegate_check_settings(const struct run *run, struct error *why);
/* Adds the flags for one of so many children. `agent` is a name for agent-bridge, or NULL for
 * agent-run. */
void delegate_flags(const struct run *run, const char *agent, size_t children,
		    struct strings *flags);
