/* The graph's one result. */
#include "base/text.h"
#include "event/result.h"
#include "graph/scheduler.h"

enum { OTHERS_NAMED_MAX = 5, FAILURE_TAIL = 600 };

char *outcome_describe_failed_check(const char *command, const char *output)
{
	return xasprintf("the check `%s` fails in the workspace: %s", command,
			 text_last_lines(output, FAILURE_TAIL));
}

/* The answers of the milestones that no other needs, under their ids if there are several. */
static void add_output(cJSON *result, const struct graph_state *state)
{
	const struct graph *graph = state->graph;
	AUTO_BUF struct buf text = { 0 };
	size_t ends = 0;

	for (size_t i = 0; i < graph->count; i++)
		ends += graph->milestones[i].dependant_count == 0;
	for (size_t i = 0; i < graph->count; i++) {
		if (graph->milestones[i].dependant_count > 0)
			continue;
		if (ends > 1)
			buf_printf(&text, "%s## %s\n", text.length ? "\n\n" : "",
				   graph->milestones[i].id);
		buf_puts(&text, json_get_string_or(state->progress[i].latest, "output", ""));
	}
	json_add_buf(result, "output", &text);
}

static cJSON *success(const struct graph_state *state, const cJSON *verified)
{
	cJSON *result = result_new(NULL);

	add_output(result, state);
	if (!json_add_copy(result, "verified", verified))
		json_add_array(result, "verified");
	return result;
}

/* The first milestone that failed in this invocation, or else the first that got stuck. */
static const struct milestone *worst_failure(const struct graph_state *state,
					     const bool *was_started)
{
	const struct milestone *stuck = NULL;

	for (size_t i = 0; i < state->graph->count; i++) {
		if (was_started[i] && state->progress[i].status == STATUS_FAILED)
			return &state->graph->milestones[i];
		if (was_started[i] && state->progress[i].status == STATUS_STUCK && !stuck)
			stuck = &state->graph->milestones[i];
	}
	return stuck;
}

static void describe_failure(struct error *why, const struct graph_state *state,
			     const struct milestone *worst)
{
	const struct progress *progress = progress_of(state, worst);
	bool is_stuck = progress->status == STATUS_STUCK;
	AUTO_BUF struct buf others = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < state->graph->count; i++) {
		if (i == worst->index || !progress_is_stuck_or_failed(&state->progress[i]))
			continue;
		if (count++ < OTHERS_NAMED_MAX)
			buf_printf(&others, "%s'%.40s' %s", count > 1 ? ", " : " (",
				   state->graph->milestones[i].id,
				   state->progress[i].status == STATUS_STUCK ? "is stuck" :
									       "failed");
	}
	if (count > 0)
		buf_puts(&others, count > OTHERS_NAMED_MAX ? ", and more; see --status)" : ")");
	error_set(why,
		  is_stuck ? FAULT_MILESTONE_STUCK :
			     fault_by_name(json_get_string_or(progress->latest, "code", "")),
		  "%zu of %zu done%s; milestone '%s' %s: %s", state->done_count,
		  state->graph->count, buf_text(&others), worst->id,
		  is_stuck ? "is stuck" : "failed",
		  json_get_string_or(progress->latest, "reason", ""));
}

cJSON *outcome_result(const struct graph_state *state, const bool *was_started,
		      const cJSON *verified)
{
	const struct milestone *worst = worst_failure(state, was_started);
	struct error why;

	if (state_is_finished(state))
		return success(state, verified);
	if (worst)
		describe_failure(&why, state, worst);
	else
		error_set(&why, FAULT_MILESTONE_LIMIT,
			  "%zu of %zu milestones are done; run it again, or raise --max-milestones",
			  state->done_count, state->graph->count);
	return result_new(&why);
}
