/* What --budget, --cache and --replay have in common. */
#include "run/state.h"

int open_reuse(struct run *run, struct error *why)
{
	const struct run_settings *settings = run->settings;
	struct reuse *reuse = &run->reuse;

	/* A replay spends nothing, and has nothing to add to a cache. */
	if (settings->replay) {
		if (!reuse->recording.name &&
		    recording_load(&reuse->recording, settings->replay, why) < 0)
			return error_prefix(why, "--replay");
		return 0;
	}
	if (settings->budget && !reuse->budget.name &&
	    budget_open(&reuse->budget, settings->budget, LEDGER_WRITE, why) < 0)
		return error_prefix(why, "--budget");
	if (settings->cache && !reuse->cache.path &&
	    cache_create(&reuse->cache, settings->cache, why) < 0)
		return error_prefix(why, "--cache");
	return 0;
}

int resolve_model(const struct run *run, struct model *model, struct error *why)
{
	if (run->settings->replay) {
		model->id = run->reuse.recording.model;
		return model_resolve_offline(model, why);
	}
	model->key_can_wait = run->settings->cache != NULL;
	return model_resolve(model, why) < 0 ? -1 : check_price(run, model, why);
}

void conclude_reuse(struct run *run, const struct error *failure, cJSON *result)
{
	struct reuse *reuse = &run->reuse;

	if (reuse->cache.path || reuse->recording.name)
		json_add_integer(result, "reused", reuse->count);
	usage_describe_as(result, "saved", &reuse->saved);
	conclude_cache(run, failure, result);
	reuse->count = 0;
	reuse->saved = (struct usage){ 0 };
}

void adopt_reuse(struct run *run, const cJSON *child_result)
{
	struct reuse *reuse = &run->reuse;
	struct usage saved = { 0 };

	if (!reuse->cache.path)
		return;
	reuse->count += usage_count(child_result, "reused");
	usage_read(&saved, json_get(child_result, "saved"));
	usage_add(&reuse->saved, &saved);
	cache_keys_of_result(child_result, &reuse->keys);
}

void reuse_release(struct reuse *reuse)
{
	budget_close(&reuse->budget);
	cache_close(&reuse->cache);
	strings_release(&reuse->keys);
	json_release(&reuse->held);
	recording_release(&reuse->recording);
}
