/* doctor: tries the user's provider with a few small runs, and says what works. */
#pragma once

#include "exec/invocation.h"

/* Returns the exit code, which is 1 if a check has failed; or -1 if it has shown nothing. */
int exec_doctor(const struct invocation *call, struct error *why);
