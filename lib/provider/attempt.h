/* One HTTP exchange with a model, from sending the request to a whole reply or an error. */
#pragma once

#include "provider/client.h"

struct client_attempt {
	/* Set by the caller. */
	struct client *client;
	const char *url;
	const struct strings *headers;
	const struct buf *body;
	struct reply *reply;
	size_t ordinal; /* for reply_complete */

	/* Set by client_attempt_run. */
	long status;
	struct failure failure;
	bool was_accepted; /* the request reached the server, which did not reject it */
};

/* On failure why->retryable says whether another attempt may succeed. */
int client_attempt_run(struct client_attempt *attempt, struct error *why);
