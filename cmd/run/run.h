/* agent-run: the one agent loop. */
#pragma once

#include "config/run_settings.h"
#include "event/filter.h"

/* Reads a prompt from the filter, runs it to its end and writes the result. Returns the exit code.
 * When it returns, no process that it started is left. */
int run_agent(const struct run_settings *settings, struct filter *filter);
