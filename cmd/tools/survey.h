/* A first look at the workspace, which saves the model a step. It starts no program. */
#pragma once

#include "sandbox/sandbox.h"

/* In a confined worker: the `survey` of the tools event. `git_dir` may be NULL. */
cJSON *survey_take(const char *git_dir);
/* In the host: takes out the names of hidden files, which a directory still lists. */
void survey_drop_hidden(cJSON *survey, const struct sandbox *sandbox);
