/* Providers, and the APIs that they speak. An API turns a request into JSON and a stream of JSON
 * into a reply; the connection, framing, retries and errors are the client's, for all of them. */
#pragma once

#include "provider/conversation.h"
#include "provider/reply.h"

struct model;

struct request {
	const struct conversation *conversation;
	const cJSON *tools; /* a list of {name, description, parameters}; may be empty */
	/* Asks for an answer in this shape, with no call. Only one that api->can_enforce. */
	const cJSON *schema;
	bool forbid_calls; /* the tools stay listed, for the cache's sake, but none may be called */
};

struct api {
	/* Gives what follows the base URL, and the headers that carry the key. */
	void (*address)(const struct model *, struct buf *path, struct strings *headers);
	/* The body may borrow from the request. */
	cJSON *(*encode)(const struct model *, const struct request *);
	/* Adds one event of the stream to the reply, or a whole reply from a server that did not
	 * stream. Returns the object that describes an error, if the event is one; else NULL. */
	const cJSON *(*decode)(struct reply *, const cJSON *event);
	/* At the end of a stream that reported no error: whatever must wait for all of it. */
	void (*finish)(struct reply *);
	bool (*can_enforce)(const cJSON *schema);
};

extern const struct api chat_api;

struct provider {
	const char *name;
	const struct api *api;
	const char *base_url;	  /* NULL if the user must give one */
	const char *key_variable; /* the usual one, or NULL */
};

struct model {
	const struct provider *provider;
	const char *id;	  /* PROVIDER/NAME */
	const char *name; /* NAME */
	const char *base_url;
	char *key;		   /* NULL for none */
	const char *effort;	   /* NULL for the model's default */
	int64_t max_output_tokens; /* 0 for the provider's default */
	/* Stands in for a model of another provider, whose AGENT_API_KEY it must not get. */
	bool is_fallback;

	bool priced; /* so that usage has a cost even if the provider states none */
	struct price price;
	int64_t context_window; /* in tokens; 0 if unknown */
};

/* Fills in the rest of a model from its id, base_url and effort, which it borrows, and from the
 * environment. Fails with FAULT_BAD_CONFIG, or FAULT_BAD_INVOCATION for the effort. */
int model_resolve(struct model *model, struct error *why);
void model_release(struct model *model);

/* Whether this NAME=VALUE names any provider's key, or holds this model's. */
bool model_key_is_in(const struct model *model, const char *variable);
