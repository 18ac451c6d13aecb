/* What agent-run itself tells the model before the first request. It all goes into the stream. */
#pragma once

#include "run/run.h"

/* Records the system message, unless the stored one still holds, and then the requirements: the
 * checks, the permitted calls and the schema. */
int system_prompt_write(struct run *run, struct error *why);
