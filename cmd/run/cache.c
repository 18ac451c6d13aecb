/* Which replies go into the cache, and which must come out of it again. */
#include "provider/reply_events.h"
#include "run/state.h"

static void rest_on_latest(struct reuse *reuse)
{
	strings_add(&reuse->keys, reuse->latest.text);
	reuse->newest = reuse->latest;
}

bool recall_reply(struct run *run, const struct wire_request *wire, struct reply *reply)
{
	struct reuse *reuse = &run->reuse;

	if (!reuse->cache.path)
		return false;
	store_held_reply(run);
	reuse->latest = wire_digest(wire);
	AUTO_JSON cJSON *kept = cache_get(&reuse->cache, reuse->latest.text);

	if (!json_first(json_get(kept, "events")))
		return false;
	JSON_EACH(event, json_get(kept, "events"))
		reply_add_event(reply, event);
	usage_read(&reply->usage, json_get(kept, "usage"));
	reply->source = "cache";
	rest_on_latest(reuse);
	return true;
}

void hold_for_cache(struct run *run, const struct reply *reply)
{
	struct reuse *reuse = &run->reuse;

	if (!reuse->cache.path || reply->stop != STOP_DONE)
		return;
	reuse->held = cJSON_CreateObject();
	json_add_string(reuse->held, "model", run->client.model->id);
	json_add(reuse->held, "events", reply_to_events(reply));
	usage_describe(reuse->held, &reply->usage);
	mask_keys(run, reuse->held);
}

void store_held_reply(struct run *run)
{
	struct reuse *reuse = &run->reuse;
	AUTO_JSON cJSON *held = TAKE(reuse->held);

	if (held && cache_put(&reuse->cache, reuse->latest.text, held))
		rest_on_latest(reuse);
}

/* Whether a run that is given the same replies might well get further. */
static bool is_no_fault_of_the_replies(const struct error *failure)
{
	int code = error_exit_code(failure);

	/* A hit counts against none of these three. */
	if (failure->fault == FAULT_BUDGET_SPENT || failure->fault == FAULT_TOKEN_LIMIT ||
	    failure->fault == FAULT_COST_LIMIT)
		return true;
	return failure->retryable || failure->fault == FAULT_CONNECTION_FAILED ||
	       failure->fault == FAULT_WRITE_FAILED || code == EXIT_USAGE || code == EXIT_CONFIG ||
	       code == EXIT_TRY_LATER || code == EXIT_CANCELLED || code == EXIT_BROKEN_PIPE;
}

void conclude_cache(struct run *run, const struct error *failure, cJSON *result)
{
	struct reuse *reuse = &run->reuse;

	if (!reuse->cache.path)
		return;
	if (!failure) {
		store_held_reply(run);
		cache_note_in_result(&reuse->cache, &reuse->keys, result);
	} else if (!is_no_fault_of_the_replies(failure)) {
		/* All of them, since any step may be where it went wrong. */
		for (size_t i = 0; i < reuse->keys.count; i++)
			cache_remove(&reuse->cache, reuse->keys.items[i]);
	} else if (failure->fault == FAULT_PROVIDER_ERROR && reuse->keys.count > 0) {
		/* It looks like an outage, but some servers answer 500 to a reply of their own. */
		cache_remove(&reuse->cache, reuse->newest.text);
	}
	json_release(&reuse->held);
	strings_release(&reuse->keys);
}
