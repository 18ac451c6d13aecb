/*
 * Input beside a prompt, as in `git diff | agent-exec 'Review this'`. We take stdin if it was piped
 * or redirected to this command, and leave it alone if the caller shares it, as a `while read` loop
 * does. /proc tells the two apart.
 */
#pragma once

#include "base/error.h"

/* Sets *fd to a descriptor of the input that is meant for us, or to -1 if there is none or it is
 * empty. Waits for a command that is piped to us, but only a moment for an idle pipe. */
int stdin_take(int *fd, size_t max, struct error *why);
/* Says so if data is waiting on stdin. For a run that did not take it. */
void stdin_warn_if_unread(void);
