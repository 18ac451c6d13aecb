/* Signalling processes that a signal to one group would miss. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* The time that a command has between SIGTERM and SIGKILL. */
#define SWEEP_GRACE_MS 3000
/* What a caller must allow for that, with the clean-up after it. Each further level adds to it. */
#define SWEEP_STOP_MS (SWEEP_GRACE_MS + 2000)
/* How often to look whether the processes have gone. */
#define SWEEP_POLL_MS 20

/* Sends a process session SIGKILL. */
void sweep_session(pid_t session);
/* Sends it SIGTERM, and wakes what is stopped. */
void sweep_terminate_session(pid_t session);
/* Here and below, a zombie does not count. */
bool sweep_session_is_running(pid_t session);

/* The same for all our descendants but one, which leads a process group. */
void sweep_terminate_descendants(pid_t spared);
bool sweep_descendants_are_running(pid_t spared);

/* For a subreaper: kills and reaps its children in other sessions, and theirs as it inherits them.
 */
void sweep_orphans(void);
