/* Where the model's replies come from: its server, a cache in front of that, or a recording. */
#pragma once

#include "provider/client.h"
#include "run/models.h"
#include "run/recording.h"
#include "store/budget.h"
#include "store/cache.h"

enum reply_source { REPLIES_LIVE, REPLIES_CACHED, REPLIES_REPLAYED };

/* Starts with `models` alone, and serves one turn after another. */
struct replies {
	const struct models *models;
	enum reply_source source;
	struct client client; /* its model is the one in use, and its usage is the turn's */
	struct budget budget; /* open under --budget, unless the replies are replayed */
	struct recording recording;
	struct usage usage_of[MODEL_ROLES]; /* each model's part of the client's usage */

	struct cache cache;
	struct strings keys;  /* of the entries that this turn has used or stored */
	struct digest newest; /* the last of those that is not a delegate's */
	struct digest latest; /* of the latest request */
	cJSON *held;	      /* its reply, until replies_commit */

	/* The replies of this turn that needed no request, and what they would have cost. */
	int64_t count;
	struct usage saved;
};

/* Opens the files that are not open yet. Call it before the tools start: the sandbox can protect
 * only files that exist. */
int replies_open(struct replies *replies, const struct run_settings *settings, struct error *why);
void replies_release(struct replies *replies);

/* From the cache if it has the reply, or else from the model. For a recording, see replay.h. */
int replies_fetch(struct replies *replies, const struct request *request, struct reply *reply,
		  struct error *why);
/* Caches the latest reply. Call it only after the reply's tool calls have finished: a cached reply
 * whose call hangs the run, or gets it killed, would do so for ever. */
void replies_commit(struct replies *replies);
/* Counts what a delegate has reused or stored as this turn's, so that it goes if the turn fails. */
void replies_adopt(struct replies *replies, const cJSON *child_result);
/* Keeps or removes the turn's cache entries, and tells the result what was reused, and what
 * each model took if more than one did. */
void replies_finish_turn(struct replies *replies, const struct error *failure, cJSON *result);
