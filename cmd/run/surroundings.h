/* The lines of the system prompt that say where the model is. They are the same in both tiers of
 * the sandbox. Under --cache and --track-reads they hold nothing that differs between two
 * checkouts. */
#pragma once

#include "run/run.h"

/* Each appends whole lines, or nothing. */

/* What it may write, what is protected, and which hosts it can reach. */
void surroundings_describe_rights(const struct run *run, struct buf *text);
void surroundings_describe_limits(const struct run *run, struct buf *text);
/* The top of the tree, the branch and the toolchains, in at most 1000 bytes of a request. */
void surroundings_describe_workspace(const struct run *run, struct buf *text);
