/*
 * Modes, owners, times and extended attributes for the Landlock tier, in place of read-only mounts.
 * Landlock does not guard them. So the supervisor opens the file that a call names, sees whether it
 * lies where the process may write, and makes the change through that descriptor.
 */
#pragma once

#include "sandbox/broker.h"

/* Returns 0 or a negative errno, as libseccomp does. */
int metadata_add_rules(scmp_filter_ctx filter);
/* Returns a reply as caller.h describes. */
int metadata_handle(const struct broker *broker, const struct caller *caller);
