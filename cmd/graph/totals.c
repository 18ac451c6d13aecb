#include "graph/totals.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"

void tally_add(struct tally *tally, const struct event *event)
{
	const char *model = json_get_string(event->json, "model");
	struct usage part = { 0 }, saved = { 0 };

	/* Not from the result, which a run that is killed never writes. */
	if (event_is(event, "usage")) {
		usage_read(&part, json_get(event->json, "usage"));
		usage_add(&tally->usage, &part);
		usage_read(&saved, json_get(event->json, "saved"));
		usage_add(&tally->saved, &saved);
		tally->reused += json_get(event->json, "source") != NULL;
	}
	if (!event_is(event, "result"))
		return;
	tally->steps += json_get_integer(event->json, "steps", 0);
	tally->denials += json_get_integer(event->json, "denials", 0);
	tally->usage_incomplete |= json_get_bool(event->json, "usage_incomplete");
	if (model) {
		free(tally->model);
		tally->model = xstrdup(model);
	}
}

/* As in one run: a hit in the cache is free, but a replay shows what real runs would do. */
static struct usage usage_counted(const struct tally *tally, const struct run_settings *limits)
{
	struct usage used = tally->usage;

	if (limits->replay)
		usage_add(&used, &tally->saved);
	return used;
}

static int64_t millionths_of(const struct usage *usage)
{
	return (int64_t)(usage->cost_usd * 1e6 + 0.5);
}

int tally_check(const struct tally *tally, const struct run_settings *limits, struct error *why)
{
	struct usage used = usage_counted(tally, limits);

	if (limits->max_total_tokens && usage_tokens(&used) >= limits->max_total_tokens)
		return error_set(why, FAULT_TOKEN_LIMIT,
				 "the graph is not done after %" PRId64
				 " tokens; run it again, or raise --max-total-tokens",
				 usage_tokens(&used));
	if (limits->max_cost && millionths_of(&used) >= limits->max_cost)
		return error_set(
			why, FAULT_COST_LIMIT,
			"the graph is not done after $%.4f; run it again, or raise --max-cost",
			used.cost_usd);
	return 0;
}

void tally_limit_run(const struct tally *tally, const struct run_settings *limits,
		     struct strings *argv)
{
	struct usage used = usage_counted(tally, limits);

	if (limits->max_total_tokens)
		strings_addf(argv, "--max-total-tokens=%" PRId64,
			     limits->max_total_tokens - usage_tokens(&used));
	if (limits->max_cost)
		strings_addf(argv, "--max-cost=%.6f",
			     (double)(limits->max_cost - millionths_of(&used)) / 1e6);
}

void tally_describe(const struct tally *tally, cJSON *result)
{
	json_add_string(result, "model", tally->model);
	usage_describe(result, &tally->usage);
	if (tally->usage_incomplete)
		json_add_bool(result, "usage_incomplete", true);
	if (tally->reused > 0) {
		json_add_integer(result, "reused", tally->reused);
		usage_describe_as(result, "saved", &tally->saved);
	}
	json_add_integer(result, "steps", tally->steps);
	json_add_integer(result, "denials", tally->denials);
	json_add_integer(result, "duration_ms", clock_ms() - tally->started_at);
}

void tally_release(struct tally *tally)
{
	free(tally->model);
}
