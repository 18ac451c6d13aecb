/* A model's reply, as an API's decoder builds it from the stream. */
#pragma once

#include "event/usage.h"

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
struct streamed_text {
	struct buf text, cut_character;
	size_t shown; /* how much has gone out as deltas */
};

struct reply_call {
	char *id, *name; /* NULL until the provider gives them */
	int64_t index;	 /* the provider's own; -1 for none */
	struct streamed_text arguments;
	cJSON *state; /* what must go back with this call, or NULL */
};

enum part_kind { PART_TEXT, PART_CALL, PART_OPAQUE };

/* Native APIs want a reply back in the pieces, and the order, that it came in. */
struct reply_part {
	enum part_kind kind;
	int64_t index;		   /* the provider's own; -1 for none */
	cJSON *fields;		   /* what must go back with it, or NULL; all of an opaque part */
	size_t received;	   /* bytes of text so far */
	size_t end;		   /* of a text, in its channel */
	size_t call;		   /* a call's place in the reply */
	struct streamed_text text; /* its own */
};

struct think_tags {
	enum { THINK_BEFORE, THINK_INSIDE, THINK_AFTER, THINK_ANSWER } phase;
	struct streamed_text raw;
	size_t done;	       /* how much of it has been dealt with */
	size_t opening_length; /* how much of it comes before the answer */
};

struct reply {
	struct streamed_text channels[2];
	struct reply_call *calls;
	size_t call_count;
	enum stop stop;
	struct buf blocked_reason;
	bool closed; /* the provider has said that nothing follows */
	struct usage usage;
	cJSON *state; /* becomes the message's provider_state; NULL for none */
	size_t size;  /* what counts against REPLY_MAX */
	/* "cache" or "replay" if no request was made; the usage is then that of the first time. */
	const char *source;
	bool is_discarded; /* it was cut or refused, and the run takes another step in its place */
	char *request_id;  /* the provider's name for the request, or NULL */

	/* For decoders and the client alone. */
	char *continuation; /* with STOP_CAP: the token with which a new request goes on, or NULL */
	size_t blank_fragments; /* how many in a row have held only white space */
	bool is_from_ollama;
	struct reply_part *parts;
	size_t part_count;
	enum stop announced; /* becomes the stop once the stream is closed */
	bool promises_calls; /* by its reason to stop */
	struct think_tags think;
	cJSON *failure;
};

#define AUTO_REPLY AUTO(reply_release)
void reply_release(struct reply *reply);

/* Puts the request's id, which a provider's support asks for, before an error. Returns -1. */
int reply_name_request(const struct reply *reply, struct error *why);

/* For decoders. A fragment is a string of a JSON_FRAGMENTS tree, or NULL for nothing. */
void reply_add_fragment(struct reply *reply, struct streamed_text *to, const char *fragment);
struct reply_call *reply_add_call(struct reply *reply, int64_t index);
/* Neither replaces one that the call has. Either may be NULL or empty. */
void reply_name_call(struct reply_call *call, const char *id, const char *name);
void streamed_text_release(struct streamed_text *streamed);
/* The state object, made on first use. */
cJSON *reply_state(struct reply *reply);

/* A part is valid until the next is added. PART_CALL adds its call too. */
struct reply_part *reply_add_part(struct reply *reply, enum part_kind kind, int64_t index);
/* The latest with that index, or NULL. */
struct reply_part *reply_find_part(const struct reply *reply, int64_t index);
/* Adds a fragment to a text part, or reasoning to an opaque one. */
void reply_add_text(struct reply *reply, struct reply_part *part, const char *fragment);
/* Copies an object's members to the part, but those in `except`, a list that ends in NULL. */
void reply_keep(struct reply *reply, struct reply_part *part, const cJSON *from,
		const char *const *except);
/* Takes the value over, as that member. Does nothing if it is NULL. */
void reply_part_set(struct reply_part *part, const char *key, cJSON *value);
/* Moves the parts to the state, unless the text and calls say all there is to say. */
void reply_store_parts(struct reply *reply, const char *api);

struct stop_name {
	const char *name; /* NULL ends a table */
	enum stop stop;
};

/* STOP_NONE for a reason that the table lacks, which is no evidence of a whole answer. */
enum stop reply_stop_by_name(const struct stop_name *table, const char *reason);
/* Whether it has an "error" that is not null or empty. */
bool reply_event_holds_error(const cJSON *event);
/* An error for `decode` to return: the reply ended for this reason, with an optional message.
 * `status` is the HTTP status that it amounts to, or 0 if a retry may help. */
const cJSON *reply_fail(struct reply *reply, int status, const char *reason, const char *message);

/* When the stream has ended: flushes cut characters, and gives each call an id of its own.
 * Ids that we make depend only on `ordinal`, the reply's place in the conversation. */
void reply_complete(struct reply *reply, size_t ordinal);
/* A call's arguments as an object; NULL, with the reason, if they are anything else. */
cJSON *reply_call_arguments(const struct reply_call *call, struct error *why);
