/*
 * pnpm and uv fill a project with hard links into the user's store, and neither a mount nor
 * Landlock tells such a file from any other. So before a command changes a file that has other
 * links, the supervisor puts a copy in its place. The call then continues, and finds the copy.
 *
 * This stops accidents. A process can evade it, as broker.h says of any call that continues.
 */
#pragma once

#include "sandbox/broker.h"

/* Returns 0 or a negative errno, as libseccomp does. */
int hard_links_add_rules(scmp_filter_ctx filter);
/* Returns a reply as caller.h describes. The call fails if the copy cannot be made. */
int hard_links_handle(struct broker *broker, const struct caller *caller);
