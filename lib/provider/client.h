/* Asking a model: one step of a run, with its retries. */
#pragma once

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
	void *context;

	/* Over all attempts so far, failed ones too. */
	struct usage usage;
	bool usage_incomplete;

	struct http *http;
	bool request_was_refused; /* the last failure was a 400 or its like */
	bool state_was_refused;	  /* and it was over a provider_state */
};

int client_open(struct client *client, struct error *why);
/* On success the reply, which starts as { 0 }, is whole: its stop is not STOP_NONE. */
int client_ask(struct client *client, const struct request *request, struct reply *reply,
	       struct error *why);
void client_close(struct client *client);
