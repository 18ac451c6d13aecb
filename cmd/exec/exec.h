/* The commands of agent-exec. */
#pragma once

#include "exec/invocation.h"

/* These two report any failure, in the chosen format, and return the exit code. */

/* A prompt or a review. */
int exec_pipeline(const struct invocation *call);
/* For a failure that came before, or without, a run. */
int exec_failure(const struct invocation *call, const struct error *why);

int exec_login(const struct invocation *call, struct error *why);
int exec_logout(const struct invocation *call, struct error *why);
/* Returns the exit code, having shown all that it could and reported why a run would not start; or
 * -1 if it has shown nothing. */
int exec_status(struct invocation *call, struct error *why);
