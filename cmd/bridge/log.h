/* --log: one line a run, as schemas/bridge-log.json describes. */
#pragma once

#include "json/json.h"

/* Tells the facts of a result, and nothing that the user, the model or the CLI wrote. */
int log_result(int fd, const cJSON *result, struct error *why);
