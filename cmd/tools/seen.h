/*
 * The versions of files that the model has seen, which plugins report with file_seen. We only carry
 * them from one worker to another, and through tool_result to a later run. `seen` is a JSON object,
 * or NULL while it is empty.
 */
#pragma once

#include "event/tool_outcome.h"

/* Takes in what the call brings from earlier runs. */
void seen_recall(cJSON **seen, const cJSON *call);
/* The text for a plugin with these rights, which the caller frees, or NULL if it gets none. */
char *seen_for_plugin(const cJSON *seen, unsigned rights);
/* Takes in the outcome's reports, and adds them to its tool_result. */
void seen_record(cJSON **seen, const struct outcome *outcome, cJSON *result);
