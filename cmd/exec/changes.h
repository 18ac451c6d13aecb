/* The changes that a review is about. A checkout's git config can name programs, so git runs only
 * in the read-only sandbox of agent-tools. */
#pragma once

#include "exec/invocation.h"

/* Appends the review's task, with the diff. Returns 1; 0 if nothing has changed; or -1. */
int changes_describe(const struct invocation *call, struct buf *task, struct error *why);
