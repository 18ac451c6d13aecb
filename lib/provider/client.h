/* Asking a model: one step of a run, with its retries. */
#pragma once

#include "base/digest.h"
#include "provider/api.h"
#include "provider/failure.h"
#include "provider/ollama.h"
#include "provider/retry.h"
#include "provider/trace.h"

/* What the client has found out about one model's server. */
struct server_notes {
	char *model_id;
	unsigned refused_features;
	int64_t last_accepted_at; /* when the latest request that it read began; 0 for none */
	bool has_lost_cache;	  /* two requests were so far apart that the short cache expired */
	struct ollama ollama;
};

struct client {
	/* Set by the caller. */
	struct model *model; /* the client may renew its key, and correct its window */
	struct retry_policy retry;
	int64_t idle_ms;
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
	bool request_was_refused;   /* the last failure was a 400 or its like */
	enum blame blame;	    /* for the last failure */
	struct server_notes *notes; /* of each model that was asked */
	size_t note_count;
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
 * its stop is not STOP_NONE. What is sent may differ from the wire request in the fields of struct
 * request that the client sets, so that a cache key does not depend on the server's state. */
int client_send(struct client *client, const struct wire_request *wire, struct reply *reply,
		struct error *why);
