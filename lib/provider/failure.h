/* What a provider's error means for the run. */
#pragma once

#include "json/json.h"

/* Sets the fault, whether to retry, and a message with the cure. `status` is the HTTP status, 200
 * for an error inside a stream. `body` is the error's text, which is often JSON. Returns -1. */
int failure_explain(long status, const char *body, struct error *why);
