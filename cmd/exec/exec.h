/* The commands of agent-exec. */
#pragma once

#include "exec/invocation.h"

/* Runs a prompt or a review; or, if `failure` is set, renders that in the chosen format. Returns
 * the exit code. */
int exec_pipeline(const struct invocation *call, const struct error *failure);

int exec_login(const struct invocation *call, struct error *why);
int exec_logout(const struct invocation *call, struct error *why);
/* Returns the exit code, having shown all that it could and reported why a run would not start; or
 * -1 if it has shown nothing. */
int exec_status(struct invocation *call, struct error *why);
/* Appends the rows of `status` for the model, its server and its key. Fails if a run could not use
 * that model. */
int exec_status_of_model(const struct invocation *call, struct buf *out, struct error *why);
