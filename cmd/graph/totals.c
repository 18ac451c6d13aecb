#include "graph/totals.h"

#include <stdlib.h>

#include "base/clock.h"
#include "client/limits.h"

void totals_add(struct graph_totals *totals, const struct event *event)
{
	const char *model = json_get_string(event->json, "model");
	struct usage part = { 0 }, saved = { 0 };

	/* Usage is counted from these events, since a run that is killed writes no result. */
	if (event_is(event, "usage")) {
		usage_read(&part, json_get(event->json, "usage"));
		usage_add(&totals->usage, &part);
		usage_read(&saved, json_get(event->json, "saved"));
		usage_add(&totals->saved, &saved);
		totals->reused += json_get(event->json, "source") != NULL;
	}
	if (!event_is(event, "result"))
		return;
	totals->steps += json_get_integer(event->json, "steps", 0);
	totals->denials += json_get_integer(event->json, "denials", 0);
	totals->usage_incomplete |= json_get_bool(event->json, "usage_incomplete");
	if (model) {
		free(totals->model);
		totals->model = xstrdup(model);
	}
}

/* As in agent-run, cached replies are free, and replayed ones count against the limits. */
static struct usage usage_counted(const struct graph_totals *totals,
				  const struct run_settings *limits)
{
	struct usage used = totals->usage;

	if (limits->replay)
		usage_add(&used, &totals->saved);
	return used;
}

int totals_limit_run(const struct graph_totals *totals, struct run_settings *run, struct error *why)
{
	struct usage used = usage_counted(totals, run);

	return limits_spend(run, &used, "the graph is not done", "run it again, or raise", why);
}

int totals_check(const struct graph_totals *totals, const struct run_settings *limits,
		 struct error *why)
{
	struct run_settings copy = *limits;

	return totals_limit_run(totals, &copy, why);
}

void totals_describe(const struct graph_totals *totals, cJSON *result)
{
	json_add_string(result, "model", totals->model);
	usage_describe(result, &totals->usage);
	if (totals->usage_incomplete)
		json_add_bool(result, "usage_incomplete", true);
	if (totals->reused > 0) {
		json_add_integer(result, "reused", totals->reused);
		usage_describe_as(result, "saved", &totals->saved);
	}
	json_add_integer(result, "steps", totals->steps);
	json_add_integer(result, "denials", totals->denials);
	json_add_integer(result, "duration_ms", clock_ms() - totals->started_at);
}

void totals_release(struct graph_totals *totals)
{
	free(totals->model);
}
