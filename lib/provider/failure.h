/* What a provider's error means for the run. */
#pragma once

#include "json/json.h"

struct failure {
	int64_t retry_after_ms; /* the delay that the error itself names, or -1 */
	bool blames_state;	/* the request may pass without any provider_state */
};

/* Sets the fault, whether to retry, and a message with a hint. `status` is the HTTP status, 200
 * for an error inside a stream. `reply` is the error's text, which is often JSON. */
struct failure failure_explain(long status, const char *reply, const char *key_hint,
			       struct error *why);
