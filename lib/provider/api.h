/* The APIs that providers speak. An API turns a request into JSON and a stream of JSON into a
 * reply; the connection, framing, retries and errors are the client's, for all of them. */
#pragma once

#include "provider/conversation.h"
#include "provider/model.h"
#include "provider/reply.h"

/* What a request can do without, if the server refuses it. */
enum feature {
	FEATURE_SUMMARIES = 1 << 0, /* of the model's reasoning */
	FEATURE_CACHE_MARKS = 1 << 1,
	FEATURE_HOUR_CACHE = 1 << 2,
	FEATURE_USER_AFTER_TOOL = 1 << 3, /* the user speaks right after a result */
	FEATURE_ANY_CALL_ID = 1 << 4,	  /* an id that is not nine letters and digits */
	FEATURE_STREAM_OPTIONS = 1 << 5,
};

struct request {
	const struct conversation *conversation;
	const cJSON *tools; /* from tool_schema_describe; may be empty */
	/* Asks for an answer in this shape, with no call. Only one that api->can_enforce. */
	const cJSON *schema;
	bool forbid_calls; /* the tools stay listed, for the cache's sake, but none may be called */

	/* Set by the client. None of these changes what the model is asked. */
	unsigned refused_features;
	bool wants_hour_cache;
	const char *continuation; /* the token with which a reply that was broken off goes on */
};

static inline bool request_forbids_calls(const struct request *request)
{
	return json_first(request->tools) && (request->schema || request->forbid_calls);
}

static inline bool request_may_use(const struct request *request, enum feature feature)
{
	return !(request->refused_features & feature);
}

struct api {
	const char *name;
	const char *key_header; /* NULL for a bearer token */
	const char *version_header;
	const char *const *efforts; /* those that the API has, ending in NULL */
	int64_t default_cap;	    /* on output tokens, if the API demands one */
	/* Appends what follows the base URL. */
	void (*locate)(const struct model *, struct buf *path);
	/* The body may borrow from the request. It is built under json_pool_open. */
	cJSON *(*encode)(const struct model *, const struct request *);
	/* Adds one event of the stream to the reply, or a whole reply from a server that did not
	 * stream. Returns the object that describes an error, if the event is one; else NULL. */
	const cJSON *(*decode)(const struct model *, struct reply *, const cJSON *event);
	/* At the end of a stream that reported no error: whatever must wait for all of it. */
	void (*finish)(struct reply *);
	bool (*can_enforce)(const cJSON *schema);
};

extern const struct api chat_api, responses_api, anthropic_api, gemini_api;
