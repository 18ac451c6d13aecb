/* --after-change: the user's commands that run in the sandbox after a step that changed files.
 * Without the flag, none of these does anything. */
#pragma once

#include "run/run.h"

/* Fails if the tool server cannot say which files have changed. */
int after_change_check_server(const struct run *run, struct error *why);
/* Before the step's calls run, and after they have their results. A failure goes to the model. */
int after_change_begin(struct run *run, const struct message *step, struct error *why);
int after_change_finish(struct run *run, const struct message *step, struct error *why);
