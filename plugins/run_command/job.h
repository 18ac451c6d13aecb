/* Processes that go on after their call has returned. They end with the worker at the latest. */
#pragma once

#include "proc/child.h"

/* Takes over the shell's pipe and copies it to $TMPDIR/job-N.log from now on. If `has_ended` is
 * false, the log's last line will say how the shell ended. Returns N, or -1. */
int job_adopt(struct child *shell, bool has_ended, struct error *why);
