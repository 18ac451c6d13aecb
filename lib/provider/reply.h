/* A model's reply, as an API's decoder builds it from the stream. */
#pragma once

#include "provider/usage.h"

/* Of text, reasoning and arguments together: some forty times the longest reply of any model. */
#define REPLY_MAX (16 * MIB)
#define REPLY_CALLS_MAX 1024

enum stop {
	STOP_NONE,    /* not finished: if the stream ends here, it was cut */
	STOP_DONE,    /* with an answer, or with calls */
	STOP_CAP,     /* at the limit on output tokens */
	STOP_BLOCKED, /* by a refusal or a filter */
};

enum channel { CHANNEL_TEXT, CHANNEL_REASONING };

/* Text that arrives in fragments. */
struct pieced {
	struct buf text, cut_character;
	size_t shown; /* how much has gone out as deltas */
};

struct reply_call {
	char *id, *name; /* NULL until the provider gives them */
	int64_t index;	 /* the provider's own; -1 for none */
	struct pieced arguments;
	cJSON *state; /* what must go back with this call, or NULL */
};

struct reply {
	struct pieced channels[2];
	struct reply_call *calls;
	size_t call_count;
	enum stop stop;
	struct buf blocked_reason;
	bool closed; /* the provider has said that nothing follows */
	struct usage usage;
	cJSON *state; /* becomes the message's provider_state; NULL for none */
	size_t size;  /* what counts against REPLY_MAX */
};

#define AUTO_REPLY AUTO(reply_release)
void reply_release(struct reply *reply);

/* For decoders. A fragment is a string of a JSON_FRAGMENTS tree, or NULL for nothing. */
void reply_add_fragment(struct reply *reply, struct pieced *to, const char *fragment);
struct reply_call *reply_add_call(struct reply *reply, int64_t index);
/* The state object, made on first use. */
cJSON *reply_state(struct reply *reply);

/* When the stream has ended: flushes cut characters, and gives each call an id of its own.
 * Ids that we make depend only on `ordinal`, the reply's place in the conversation. */
void reply_complete(struct reply *reply, size_t ordinal);
/* A call's arguments as an object; NULL, with the reason, if they are anything else. */
cJSON *reply_call_arguments(const struct reply_call *call, struct error *why);
