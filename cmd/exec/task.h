/* What agent-prompt is to be given. Text goes in files in memory, never in an argument. */
#pragma once

#include "exec/invocation.h"

/* Adds agent-prompt's arguments, for it to be started in the workspace. This is where stdin is read
 * and where a review finds its changes. Returns 1; 0 if there is nothing to review; or -1. */
int task_prepare(const struct invocation *call, struct strings *arguments, struct error *why);
