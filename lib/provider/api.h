/* The APIs that providers speak. An API turns a request into JSON and a stream of JSON into a
 * reply; the connection, framing, retries and errors are the client's, for all of them. */
#pragma once

#include "provider/conversation.h"
#include "provider/model.h"
#include "provider/reply.h"

struct request {
	const struct conversation *conversation;
	const cJSON *tools; /* a list of {name, description, parameters}; may be empty */
	/* Asks for an answer in this shape, with no call. Only one that api->can_enforce. */
	const cJSON *schema;
	bool forbid_calls; /* the tools stay listed, for the cache's sake, but none may be called */
};

static inline bool request_forbids_calls(const struct request *request)
{
	return json_first(request->tools) && (request->schema || request->forbid_calls);
}

struct api {
	const char *name;
	const char *key_header; /* NULL for a bearer token */
	const char *version_header;
	const char *const *efforts; /* those that the API has, ending in NULL */
	/* Appends what follows the base URL. */
	void (*locate)(const struct model *, struct buf *path);
	/* The body may borrow from the request. */
	cJSON *(*encode)(const struct model *, const struct request *);
	/* Adds one event of the stream to the reply, or a whole reply from a server that did not
	 * stream. Returns the object that describes an error, if the event is one; else NULL. */
	const cJSON *(*decode)(const struct model *, struct reply *, const cJSON *event);
	/* At the end of a stream that reported no error: whatever must wait for all of it. */
	void (*finish)(struct reply *);
	bool (*can_enforce)(const cJSON *schema);
};

extern const struct api chat_api, responses_api, anthropic_api, gemini_api;
