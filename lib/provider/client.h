/* Asking a model: one step of a run, with its retries. */
#pragma once

#include "base/digest.h"
#include "provider/api.h"
#include "provider/trace.h"

struct client {
	/* Set by the caller. */
	const struct model *model;
	int64_t retries, idle_ms;
	struct trace trace; /* its path */
	/* Each may end the step by failing. on_delta gets whole characters, and may be NULL. */
	int (*on_delta)(void *context, enum channel channel, const char *text, struct error *why);
	int (*on_retry)(void *context, const struct error *cause, int64_t attempt, int64_t delay_ms,
			struct error *why);
	/* Around each attempt, which the provider may charge for if it `was_accepted`. */
	int (*before_attempt)(void *context, const struct request *, bool is_retry,
			      struct error *why);
	int (*after_attempt)(void *context, const struct reply *, bool was_accepted,
			     struct error *why);
	void *context;
	bool may_send_nothing; /* libcurl is then loaded only for the first request */

	/* Over all attempts so far, failed ones too. */
	struct usage usage;
	bool usage_incomplete;

	struct http *http;
	bool request_was_refused; /* the last failure was a 400 or its like */
	bool state_was_refused;	  /* and its cause was a provider_state */
};

int client_open(struct client *client, struct error *why);
void client_close(struct client *client);

/* A request as it goes to one model. */
struct wire_request {
	const struct model *model;
	const struct request *request;
	struct buf path, body;
};

#define AUTO_WIRE AUTO(wire_release)
/* Borrows both. */
struct wire_request wire_encode(const struct model *model, const struct request *request);
void wire_release(struct wire_request *wire);
/* A hash of the provider, the URL and the body. It leaves out each place where a key may be: the
 * headers, and the base URL's userinfo and query. */
struct digest wire_digest(const struct wire_request *wire);

/* The request must be for client->model. On success the reply, which starts as { 0 }, is whole:
 * its stop is not STOP_NONE. */
int client_send(struct client *client, const struct wire_request *wire, struct reply *reply,
		struct error *why);
