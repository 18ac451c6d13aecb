/*
 * A graph's snapshots. They are the turns of one session, across all invocations, so that one
 * `agent-session undo` reverts them all; the runs take none of their own. A turn begins with the
 * invocation, and again before a milestone whose check is to be proved against the files as they
 * are then. Turns never overlap.
 */
#include <stdlib.h>

#include "base/random.h"
#include "base/text.h"
#include "client/snapshot_gap.h"
#include "graph/scheduler.h"
#include "workspace/checkpoint.h"

static bool needs_snapshots(const struct scheduler *scheduler)
{
	return scheduler_can_merge(scheduler) && !scheduler->args->run.no_snapshot;
}

static void list_own_files(const struct scheduler *scheduler, struct strings *files)
{
	const struct run_settings *run = &scheduler->args->run;

	strings_add(files, scheduler->state->dir);
	if (run->cache)
		strings_add(files, run->cache);
	if (run->budget)
		strings_addf(files, "%s.spent", run->budget);
	for (size_t i = 0; run->trace && !scheduler->trace && i < scheduler->graph->count; i++) {
		AUTO_FREE char *path = attempt_trace_path(run, &scheduler->graph->milestones[i]);

		strings_add(files, path);
	}
}

static void end_turn(struct graph_turns *turns)
{
	if (turns->client.id)
		snapshot_client_finish(&turns->client, json_add_object(turns->ended, NULL));
}

static int record_turn(struct scheduler *scheduler, const char *session, struct error *why)
{
	AUTO_JSON cJSON *record = event_new("graph_turn");

	json_add_string(record, "session_id", session);
	json_add_string(record, "snapshot_id", scheduler->turns.client.id);
	return state_record(scheduler->state, record, why);
}

static int begin_turn(struct scheduler *scheduler, struct error *why)
{
	struct graph_turns *turns = &scheduler->turns;
	const struct graph_state *state = scheduler->state;
	AUTO_FREE char *session = state->session_id ? xstrdup(state->session_id) :
						      xasprintf("graph-%s", random_id().text);
	AUTO_STRINGS struct strings own_files = { 0 };
	const struct snapshot_request request = { .tools = &scheduler->args->run.tools,
						  .own_files = &own_files,
						  .session_id = session,
						  .environment =
							  &scheduler->args->tool_environment };

	end_turn(turns);
	list_own_files(scheduler, &own_files);
	AUTO_JSON cJSON *event = snapshot_client_start(&turns->client, &request, why);

	if (!event && error_is_interruption(why))
		return -1;
	event = event ?: snapshot_gap_report(why);
	jobs_relay(&scheduler->jobs, scheduler->output, NULL, event);
	turns->has_work = false;
	return record_turn(scheduler, session, why);
}

int turns_start(struct scheduler *scheduler, struct error *why)
{
	scheduler->turns.ended = cJSON_CreateArray();
	if (needs_snapshots(scheduler))
		return begin_turn(scheduler, why);
	/* What follows is no part of the last turn, and is not undone with it. */
	return scheduler->state->snapshot ?
		       record_turn(scheduler, scheduler->state->session_id, why) :
		       0;
}

int turns_prepare_proof(struct scheduler *scheduler, struct error *why)
{
	return scheduler->turns.client.id && scheduler->turns.has_work ?
		       begin_turn(scheduler, why) :
		       0;
}

const char *turns_snapshot_or_latest(const struct scheduler *scheduler, const char *id)
{
	const char *latest = scheduler->turns.client.id;
	struct error ignored;
	AUTO_CHECKPOINT struct checkpoint *kept =
		latest && id ? checkpoint_open(id, &ignored) : NULL;

	return kept ? id : latest;
}

/* The result. */

/* Adds one turn's fields to those of the turns before it. Of other values, the first is kept. */
static void add_fields(cJSON *sum, const cJSON *fields)
{
	JSON_EACH(field, fields) {
		cJSON *known = (cJSON *)json_get(sum, field->string);

		if (!known || cJSON_IsTrue(field)) {
			json_set(sum, field->string, cJSON_Duplicate(field, true));
		} else if (cJSON_IsObject(field)) {
			add_fields(known, field);
		} else {
			JSON_EACH(item, field)
				json_add_copy(known, NULL, item);
		}
	}
}

struct change_sum {
	int64_t added, removed;
	const struct checkpoint_change *net; /* NULL unless a turn has listed the file */
};

static void add_change(cJSON *changes, const char *path, const struct change_sum *sum)
{
	cJSON *change = json_add_object(changes, NULL);
	bool is_new = !sum->net->old_mode, is_gone = !sum->net->new_mode;
	int64_t cancelled = is_new || is_gone ? MIN(sum->added, sum->removed) : 0;

	json_add_string(change, "path", path);
	json_add_string(change, "change", is_new ? "create" : is_gone ? "delete" : "modify");
	json_add_integer(change, "added", sum->added - cancelled);
	json_add_integer(change, "removed", sum->removed - cancelled);
}

/* Lists a file that several turns changed once, and not at all if they left it as it was. */
static void combine_changes(cJSON *result)
{
	struct error why;
	AUTO_CHECKPOINT struct checkpoint *first =
		checkpoint_open(json_get_string_or(result, "snapshot_id", ""), &why);
	AUTO_CHECKPOINT_CHANGES struct checkpoint_changes net = { 0 };

	if (!first || checkpoint_compare(first, &net, &why) < 0)
		return;
	AUTO_JSON cJSON *by_turn = json_take(result, "changes"), *paths = cJSON_CreateArray();
	AUTO_FREE struct change_sum *sums = xcalloc(net.count + 1, sizeof *sums);
	AUTO(table_release) struct table by_path = { 0 };
	cJSON *changes = json_add_array(result, "changes");

	for (size_t i = 0; i < net.count; i++) {
		const char *path = net.items[i].path;

		table_put(&by_path,
			  json_string(json_add(paths, NULL, json_from_bytes(path, strlen(path)))),
			  &sums[i]);
	}
	JSON_EACH(change, by_turn) {
		struct change_sum *sum =
			table_get(&by_path, json_get_string_or(change, "path", ""));

		if (!sum)
			continue;
		sum->net = &net.items[sum - sums];
		sum->added += json_get_integer(change, "added", 0);
		sum->removed += json_get_integer(change, "removed", 0);
	}
	const struct change_sum *sum = sums;

	JSON_EACH(path, paths) {
		if (sum->net)
			add_change(changes, json_string(path), sum);
		sum++;
	}
}

void turns_finish(struct scheduler *scheduler, cJSON *result)
{
	struct graph_turns *turns = &scheduler->turns;
	const struct run_settings *run = &scheduler->args->run;

	end_turn(turns);
	JSON_EACH(fields, turns->ended)
		add_fields(result, fields);
	if (cJSON_GetArraySize(turns->ended) > 1)
		combine_changes(result);
	if (json_first(turns->ended))
		json_set(result, "session_id", cJSON_CreateString(scheduler->state->session_id));
	if (run->tools.mode == SANDBOX_READONLY && !run->no_snapshot)
		json_add_array(result, "changes");
	json_release(&turns->ended);
}
