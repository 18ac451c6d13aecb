/* One HTTP exchange with a server, whose reply is JSON or a stream of events. Redirects that keep
 * the method and the origin are followed. */
#pragma once

#include "http/pool.h"
#include "http/sse.h"
#include "json/json.h"

struct fetch {
	/* Set by the owner, but freed by fetch_free. */
	enum http_method method;
	char *url;
	struct strings headers;
	size_t config_headers; /* how many of them, from the first, are the config's */
	bool has_renewed_headers;
	struct buf body;

	cJSON *received; /* the owner's array, to which the reply's messages are added */
	char *endpoint;	 /* from an `endpoint` event */
	struct buf text; /* the reply, unless it is a stream */
	struct sse events;
	struct http_exchange exchange;
	struct http_transfer *transfer; /* NULL before the start and after the end */
	int redirects;
	bool unreadable; /* it failed for what the server said, not for the connection */
};

struct fetch *fetch_new(enum http_method method, cJSON *received);
void fetch_free(struct fetch **fetch);

/* Starts it, or starts it again, or looks at how it goes. Returns as http_progress. */
int fetch_step(struct fetch *fetch, struct http_pool *pool, struct error *why);
/* Adds the messages of a whole reply that was no stream. */
int fetch_take_text(struct fetch *fetch, struct error *why);
/* Both are false until the reply's headers are there. */
bool fetch_succeeded(const struct fetch *fetch);
bool fetch_is_stream(const struct fetch *fetch);
