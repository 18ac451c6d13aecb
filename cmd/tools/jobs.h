/* The programs that a worker has left running in the background. */
#pragma once

#include "tools/worker.h"

/* Between calls: whether any is still alive. */
bool jobs_are_running(const struct worker *worker);
