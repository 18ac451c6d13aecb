#include "run/replies.h"

#include <string.h>

#include "provider/reply_events.h"

int replies_open(struct replies *replies, const struct run_settings *settings, struct error *why)
{
	/* A replay spends nothing, and has nothing to add to a cache. */
	if (settings->replay) {
		replies->source = REPLIES_REPLAYED;
		if (recording_load(&replies->recording, settings->replay, why) < 0)
			return error_prefix(why, "--replay");
		replies->recording.name = settings->replay_name ?: settings->replay;
		return 0;
	}
	if (settings->budget && !replies->budget.name &&
	    budget_open(&replies->budget, settings->budget, LEDGER_WRITE, why) < 0)
		return error_prefix(why, "--budget");
	if (settings->cache && replies->source != REPLIES_CACHED) {
		if (cache_create(&replies->cache, settings->cache, why) < 0)
			return error_prefix(why, "--cache");
		replies->source = REPLIES_CACHED;
	}
	return 0;
}

void replies_release(struct replies *replies)
{
	client_close(&replies->client);
	budget_close(&replies->budget);
	cache_close(&replies->cache);
	strings_release(&replies->keys);
	json_release(&replies->held);
	recording_release(&replies->recording);
}

static void use_latest_key(struct replies *replies)
{
	strings_add(&replies->keys, replies->latest.text);
	replies->newest = replies->latest;
}

void replies_commit(struct replies *replies)
{
	AUTO_JSON cJSON *held = TAKE(replies->held);

	if (held && cache_put(&replies->cache, replies->latest.text, held))
		use_latest_key(replies);
}

static bool find_in_cache(struct replies *replies, const struct wire_request *wire,
			  struct reply *reply)
{
	replies_commit(replies);
	replies->latest = wire_digest(wire);
	AUTO_JSON cJSON *kept = cache_get(&replies->cache, replies->latest.text);

	if (json_get_bool(kept, "cut"))
		reply->stop = STOP_CAP;
	else if (!json_first(json_get(kept, "events")))
		return false;
	JSON_EACH(event, json_get(kept, "events"))
		reply_add_event(reply, event);
	usage_read(&reply->usage, json_get(kept, "usage"));
	reply->source = "cache";
	use_latest_key(replies);
	return true;
}

/* The client's usage also counts attempts that failed, so the model's part is how much it grew. */
static int send_request(struct replies *replies, const struct wire_request *wire,
			struct reply *reply, struct error *why)
{
	const struct usage before = replies->client.usage, *after = &replies->client.usage;
	int status = client_send(&replies->client, wire, reply, why);
	struct usage part = { .input = after->input - before.input,
			      .output = after->output - before.output,
			      .cache_read = after->cache_read - before.cache_read,
			      .cache_write = after->cache_write - before.cache_write,
			      .reasoning = after->reasoning - before.reasoning,
			      .cost_usd = after->cost_usd - before.cost_usd };

	part.known = usage_tokens(&part) > 0;
	part.cost_known = part.cost_usd > 0 || reply->usage.cost_known;
	usage_add(&replies->usage_of[wire->model - replies->models->of], &part);
	return status;
}

int replies_fetch(struct replies *replies, const struct request *request, struct reply *reply,
		  struct error *why)
{
	AUTO_WIRE struct wire_request wire = wire_encode(replies->client.model, request);
	bool is_cached = replies->source == REPLIES_CACHED;

	if (is_cached && find_in_cache(replies, &wire, reply))
		return 0;
	if (send_request(replies, &wire, reply, why) < 0)
		return -1;
	/* That a reply was cut is stored too, because the later requests follow from it. */
	if (is_cached && reply->stop != STOP_BLOCKED) {
		replies->held = cJSON_CreateObject();
		json_add_string(replies->held, "model", replies->client.model->id);
		json_add(replies->held, "events",
			 reply->stop == STOP_CAP ? cJSON_CreateArray() : reply_to_events(reply));
		if (reply->stop == STOP_CAP)
			json_add_bool(replies->held, "cut", true);
		usage_describe(replies->held, &reply->usage);
		models_mask_json(replies->models, replies->held);
	}
	return 0;
}

void replies_adopt(struct replies *replies, const cJSON *child_result)
{
	struct usage saved = { 0 };

	if (replies->source != REPLIES_CACHED)
		return;
	replies->count += usage_count(child_result, "reused");
	usage_read(&saved, json_get(child_result, "saved"));
	usage_add(&replies->saved, &saved);
	cache_keys_of_result(child_result, &replies->keys);
}

/* Whether a run that is given the same replies might well get further. */
static bool is_no_fault_of_the_replies(const struct error *failure)
{
	int code = error_exit_code(failure);

	/* A cache hit counts against none of these three limits. */
	if (failure->fault == FAULT_BUDGET_SPENT || failure->fault == FAULT_TOKEN_LIMIT ||
	    failure->fault == FAULT_COST_LIMIT)
		return true;
	return failure->retryable || failure->fault == FAULT_CONNECTION_FAILED ||
	       failure->fault == FAULT_WRITE_FAILED || code == EXIT_USAGE || code == EXIT_CONFIG ||
	       code == EXIT_TRY_LATER || code == EXIT_CANCELLED || code == EXIT_BROKEN_PIPE;
}

static void settle_cache(struct replies *replies, const struct error *failure, cJSON *result)
{
	if (!failure) {
		replies_commit(replies);
		cache_note_in_result(&replies->cache, &replies->keys, result);
	} else if (!is_no_fault_of_the_replies(failure)) {
		/* Every entry goes, since any step may be where the run went wrong. */
		for (size_t i = 0; i < replies->keys.count; i++)
			cache_remove(&replies->cache, replies->keys.items[i]);
	} else if (failure->fault == FAULT_PROVIDER_ERROR && replies->keys.count > 0) {
		/* It looks like an outage, but some servers answer 500 to a reply of their own. */
		cache_remove(&replies->cache, replies->newest.text);
	}
	json_release(&replies->held);
	strings_release(&replies->keys);
}

static void describe_models(const struct replies *replies, cJSON *result)
{
	const struct model *models = replies->models->of;

	if (!replies->client.model || replies->client.model == &models[MODEL_PRIMARY])
		return;
	cJSON *list = json_add_array(result, "models");

	for (size_t i = 0; i < MODEL_ROLES; i++) {
		if (i != MODEL_PRIMARY && !replies->usage_of[i].known &&
		    replies->client.model != &models[i])
			continue;
		cJSON *entry = json_add_object(list, NULL);

		json_add_string(entry, "model", models[i].id);
		usage_describe(entry, &replies->usage_of[i]);
	}
}

void replies_finish_turn(struct replies *replies, const struct error *failure, cJSON *result)
{
	if (replies->source != REPLIES_LIVE)
		json_add_integer(result, "reused", replies->count);
	usage_describe_as(result, "saved", &replies->saved);
	if (replies->source == REPLIES_CACHED)
		settle_cache(replies, failure, result);
	describe_models(replies, result);
	memset(replies->usage_of, 0, sizeof replies->usage_of);
	replies->count = 0;
	replies->saved = (struct usage){ 0 };
}
