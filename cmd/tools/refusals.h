/* Tells the stream and the model which hosts the proxy has refused. */
#pragma once

#include "tools/state.h"

/* Writes a host_refused event for each refusal since the last call, and adds a hint to the outcome.
 * Returns whether there were any. At the end of the run, `id` and `outcome` are NULL. */
bool refusals_report(struct host *host, const cJSON *id, struct outcome *outcome);
