/* Killing processes that a signal to one group would miss. */
#pragma once

#include <sys/types.h>

void sweep_session(pid_t session);
/* For a subreaper: kills and reaps its children in other sessions, and theirs as it inherits them.
 */
void sweep_orphans(void);
