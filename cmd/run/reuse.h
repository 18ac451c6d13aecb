/* A run's side of --budget, --cache and --replay. Without its flag, each function does nothing. */
#pragma once

#include "provider/client.h"
#include "run/recording.h"
#include "store/budget.h"
#include "store/cache.h"

struct run;

/* Starts as { 0 }, and may serve one turn after another. */
struct reuse {
	struct budget budget;

	struct cache cache;
	struct strings keys;  /* of the entries that this turn has used or stored */
	struct digest newest; /* the last of those that is not a delegate's */
	struct digest latest; /* of the latest request */
	cJSON *held;	      /* its reply, until that is stored */

	struct recording recording;

	/* The replies of this turn that needed no request. */
	int64_t count;
	struct usage saved;
};

/* reuse.c: comes before the tools start, since only what exists can be protected from them. */
int open_reuse(struct run *run, struct error *why);
/* As model_resolve, but it asks for no more than the run will need. */
int resolve_model(const struct run *run, struct model *model, struct error *why);
/* At the end of a turn: stores or removes its entries, and tells the result what was reused. */
void conclude_reuse(struct run *run, const struct error *failure, cJSON *result);
/* What a child run has reused or stored counts as this run's, and goes if this one fails. */
void adopt_reuse(struct run *run, const cJSON *child_result);
void reuse_release(struct reuse *reuse);

/* budget.c: the client's hooks. */
int reserve_from_budget(void *run, const struct request *request, bool is_retry, struct error *why);
int settle_with_budget(void *run, const struct reply *reply, bool was_accepted, struct error *why);

/* cache.c: returns whether the cache has filled in the reply. */
bool recall_reply(struct run *run, const struct wire_request *wire, struct reply *reply);
/* After a miss. The reply is stored only once the run has outlived its calls, or else one that
 * hangs the run, or gets it killed, would do so for ever. */
void hold_for_cache(struct run *run, const struct reply *reply);
void store_held_reply(struct run *run);
void conclude_cache(struct run *run, const struct error *failure, cJSON *result);

/* replay.c: a step without a request. */
int take_recorded_step(struct run *run, struct reply *reply, struct error *why);
/* After a good answer. */
int check_recording_ends(struct run *run, struct error *why);

/* What these need of step.c, limits.c and compact.c. */
int emit_usage(struct run *run, const struct reply *reply, struct error *why);
bool is_limit_notice(const cJSON *event);
int64_t estimate_tokens(const struct run *run, const struct conversation *conversation);
