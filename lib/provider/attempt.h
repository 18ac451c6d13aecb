/* One HTTP exchange with a model, from the first byte of the request to a verdict. */
#pragma once

#include "provider/client.h"

struct attempt {
	/* Set by the caller. */
	struct client *client;
	const char *url;
	const struct strings *headers;
	const struct buf *body;
	struct reply *reply;
	size_t ordinal; /* for reply_complete */

	/* Set by attempt_run. */
	long status;
	int64_t retry_after_ms; /* -1 unless the server named a delay */
	bool state_was_refused;
	bool was_accepted; /* it reached the server, which did not turn it down */
};

/* On failure why->retryable says whether another attempt may succeed. */
int attempt_run(struct attempt *attempt, struct error *why);
