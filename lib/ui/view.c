/* Divides a stream into turns, and pairs calls with their results, for every format alike. */
#include "ui/view.h"

#include <search.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/result.h"
#include "workspace/diff_part.h"

#define COUNT_MAX (INT64_C(1) << 53)

int64_t view_count(const cJSON *object, const char *key)
{
	int64_t count = json_get_integer(object, key, -1);

	return count >= 0 && count <= COUNT_MAX ? count : -1;
}

static int64_t add_counts(int64_t a, int64_t b)
{
	return MIN(MAX(a, 0) + MAX(b, 0), COUNT_MAX);
}

int64_t view_total_tokens(const cJSON *usage)
{
	int64_t input = view_count(usage, "input_tokens"),
		output = view_count(usage, "output_tokens");

	if (input < 0 || output < 0)
		return -1;
	return input + output +
	       add_counts(view_count(usage, "cache_read_tokens"),
			  view_count(usage, "cache_write_tokens"));
}

static void note_usage(struct view_turn *turn, const cJSON *usage)
{
	static const char *const counts[] = { "input_tokens", "output_tokens", "cache_read_tokens",
					      "cache_write_tokens", "reasoning_tokens" };

	turn->steps++;
	if (view_total_tokens(usage) < 0) {
		turn->usage_incomplete = true;
		return;
	}
	AUTO_JSON cJSON *before = turn->usage;

	turn->usage = cJSON_CreateObject();
	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		int64_t earlier = view_count(before, counts[i]), now = view_count(usage, counts[i]);

		if (earlier >= 0 || now >= 0)
			json_add_integer(turn->usage, counts[i], add_counts(earlier, now));
	}
}

static int compare_paths(const void *a, const void *b)
{
	const struct view_file *first = a, *second = b;

	return strcmp(first->path, second->path);
}

static void free_file(void *file)
{
	free(((struct view_file *)file)->path);
	free(file);
}

static void files_release(struct view_files *files)
{
	tdestroy(files->index, free_file);
	free(files->items);
	*files = (struct view_files){ 0 };
}

/* Adds one change to the sums of its file. */
static void files_add(struct view_files *files, const struct view_file *change)
{
	if (!change->path)
		return;
	struct view_file **known = tfind(change, &files->index, compare_paths);
	struct view_file *file = known ? *known : xcalloc(1, sizeof *file);

	if (!known) {
		file->path = xstrdup(change->path);
		file->is_new = text_equal(change->change, "create");
		tsearch(file, &files->index, compare_paths);
		*PUSH(files->items, files->count) = file;
	}
	file->change = text_equal(change->change, "delete") ? "delete" :
		       file->is_new			    ? "create" :
							      "modify";
	file->is_reported |= change->is_reported;
	file->added = add_counts(file->added, change->added);
	file->removed = add_counts(file->removed, change->removed);
}

struct view_file view_read_change(const cJSON *change)
{
	return (struct view_file){ .path = (char *)json_get_string(change, "path"),
				   .change = json_get_string(change, "change"),
				   .added = view_count(change, "added"),
				   .removed = view_count(change, "removed") };
}

static void note_reported(struct view_turn *turn, const cJSON *event)
{
	struct view_file change = view_read_change(event);

	change.is_reported = true;
	files_add(&turn->reported, &change);
}

/* For a change that was found by comparing files. */
static void note_found(struct view_turn *turn, struct view_file change)
{
	change.is_reported = change.path && tfind(&change, &turn->reported.index, compare_paths);
	files_add(&turn->files, &change);
}

static void note_patch(struct view_turn *turn, const char *diff)
{
	turn->has_patch = true;
	while (text_after(diff, DIFF_PART_START)) {
		AUTO_FREE char *path = diff_part_path(diff, "b/");
		AUTO_JSON cJSON *name = json_from_bytes(path, strlen(path));
		struct diff_part_summary part;

		diff = diff_part_summarise(diff, &part);
		note_found(turn, (struct view_file){ .path = name->valuestring,
						     .change = part.change,
						     .added = part.added,
						     .removed = part.removed });
	}
}

/* For changes that no comparison covers, such as those that a resumed turn made before its new
 * snapshot. */
static void keep_reported(struct view_turn *turn)
{
	for (size_t i = 0; i < turn->reported.count; i++)
		files_add(&turn->files, turn->reported.items[i]);
	files_release(&turn->reported);
}

static void settle_files(struct view_turn *turn, const cJSON *result)
{
	const cJSON *changes = json_get(result, "changes");
	bool is_scratch = json_get(json_get(turn->start, "sandbox"), "scratch");

	/* A run under --scratch that succeeds without a patch has changed nothing. */
	if (turn->has_patch || (is_scratch && json_get(result, "run_id") &&
				result_exit_code(result) == EXIT_DONE && !changes))
		return;
	if (!json_first(changes) && !json_get(result, "snapshot_id"))
		keep_reported(turn);
	JSON_EACH(change, changes)
		note_found(turn, view_read_change(change));
}

static void turn_note(struct view_turn *turn, const struct event *event)
{
	if (event_is(event, "delta")) {
		turn->is_answered = false;
	} else if (event_is(event, "message")) {
		turn->is_answered = json_member_is(event->json, "role", "assistant") &&
				    !json_first(json_get(event->json, "call_ids"));
	} else if (event_is(event, "tool_call")) {
		turn->is_answered = false;
		json_add_copy(turn->calls, NULL, event->json);
		turn->call_count++;
	} else if (event_is(event, "usage")) {
		note_usage(turn, json_get(event->json, "usage"));
	} else if (event_is(event, "file_change")) {
		note_reported(turn, event->json);
	} else if (event_is(event, "snapshot")) {
		keep_reported(turn);
	} else if (event_is(event, "patch")) {
		note_patch(turn, json_get_string_or(event->json, "diff", ""));
	}
}

/* Hands over the waiting call with this id, or with NULL the oldest. NULL if there is none. */
static cJSON *turn_take_call(struct view_turn *turn, const char *id)
{
	for (cJSON *call = turn->calls->child; call; call = call->next) {
		if (id && !text_equal(json_get_string_or(call, "id", ""), id))
			continue;
		turn->call_count--;
		return cJSON_DetachItemViaPointer(turn->calls, call);
	}
	return NULL;
}

static void turn_release(struct view_turn *turn)
{
	json_release(&turn->start);
	json_release(&turn->usage);
	json_release(&turn->calls);
	files_release(&turn->files);
	files_release(&turn->reported);
}

/* Forgets the last turn's work. Its run_start holds until another comes. */
static void turn_begin(struct view_turn *turn)
{
	struct view_turn next = { .number = turn->number + 1,
				  .start = TAKE(turn->start),
				  .is_open = true,
				  .started_ms = turn->latest_ms,
				  .latest_ms = turn->latest_ms,
				  .calls = cJSON_CreateArray() };

	turn_release(turn);
	*turn = next;
}

cJSON *view_turn_result(const struct view_turn *turn, const struct error *failure)
{
	cJSON *result = result_new(failure);

	if (!turn->is_open || turn->steps == 0)
		return result;
	json_add_integer(result, "steps", turn->steps);
	json_add_copy(result, "usage", turn->usage);
	/* A reply may have been under way when the stream broke off. */
	json_add_bool(result, "usage_incomplete", turn->usage_incomplete || !turn->is_answered);
	return result;
}

const char *view_turn_field(const struct view_turn *turn, const cJSON *result, const char *key)
{
	return json_get_string_or(result, key, json_get_string(turn->start, key));
}

int64_t view_turn_duration(const struct view_turn *turn, const cJSON *result)
{
	int64_t stated = view_count(result, "duration_ms");

	if (stated >= 0 || turn->started_ms == 0)
		return stated;
	return MAX(turn->latest_ms - turn->started_ms, 0);
}

/* Far more than any step has. It bounds the cost of a stream whose calls are never answered. */
enum { WAITING_CALLS_MAX = 1024 };

void *view_new(size_t size, const struct view_hooks *hooks, struct output *output)
{
	struct view *view = xcalloc(1, size);

	view->hooks = hooks;
	view->output = output;
	return view;
}

void view_close(struct view **view)
{
	if (!*view)
		return;
	if ((*view)->hooks->release)
		(*view)->hooks->release(*view);
	turn_release(&(*view)->turn);
	free(TAKE(*view));
}

static void end_call(struct view *view, const cJSON *outcome)
{
	const char *id = outcome ? json_get_string_or(outcome, "id", "") : NULL;
	AUTO_JSON cJSON *call = turn_take_call(&view->turn, id);

	/* A result whose call was not seen still has the id, and perhaps the name. */
	if (view->hooks->call_end)
		view->hooks->call_end(view, call ? call : outcome, outcome);
}

static void start_turn(struct view *view, const cJSON *opener)
{
	turn_begin(&view->turn);
	if (view->hooks->turn_start)
		view->hooks->turn_start(view, opener);
}

static void note_time(struct view_turn *turn, const cJSON *event)
{
	int64_t stamp = view_count(event, "ts");

	if (stamp > 0)
		turn->latest_ms = stamp;
}

static void end_turn(struct view *view, const cJSON *result, bool is_last)
{
	note_time(&view->turn, result);
	if (!view->turn.is_open)
		start_turn(view, result);
	while (view->turn.call_count > 0)
		end_call(view, NULL);
	settle_files(&view->turn, result);
	if (view->hooks->turn_end)
		view->hooks->turn_end(view, result, is_last);
	view->turn.is_open = false;
}

/* A filter that continues a conversation drops the earlier result; a crash never wrote one. */
static void end_turn_without_result(struct view *view)
{
	struct error why;

	error_set(&why, FAULT_INCOMPLETE_STREAM, "the turn broke off before its answer");
	AUTO_JSON cJSON *result =
		view_turn_result(&view->turn, view->turn.is_answered ? NULL : &why);

	end_turn(view, result, false);
}

static bool has_role(const struct event *event, const char *role)
{
	return event_is(event, "message") && json_member_is(event->json, "role", role);
}

static bool starts_another_turn(const struct view_turn *turn, const struct event *event)
{
	return event_is(event, "run_start") ||
	       (turn->is_answered && has_role(event, "user") && !json_get(event->json, "origin"));
}

static bool is_work(const struct event *event)
{
	static const char *const types[] = { "run_start", "delta",	 "retry", "tool_call",
					     "usage",	  "tool_result", "check", "file_change",
					     "milestone", "child" };

	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (event_is(event, types[i]))
			return true;
	return has_role(event, "assistant");
}

void view_event(struct view *view, const struct event *event)
{
	struct view_turn *turn = &view->turn;

	if (event_is(event, "result")) {
		end_turn(view, event->json, false);
		return;
	}
	if (turn->is_open && starts_another_turn(turn, event))
		end_turn_without_result(view);
	note_time(turn, event->json);
	if (event_is(event, "run_start")) {
		json_release(&turn->start);
		turn->start = cJSON_Duplicate(event->json, true);
	}
	if (!turn->is_open && is_work(event))
		start_turn(view, event->json);
	if (event_is(event, "tool_result")) {
		end_call(view, event->json);
		return;
	}
	if (turn->is_open)
		turn_note(turn, event);
	if (view->hooks->event)
		view->hooks->event(view, event);
	if (turn->call_count > WAITING_CALLS_MAX)
		end_call(view, NULL);
}

int64_t view_idle(struct view *view)
{
	return view->hooks->idle ? view->hooks->idle(view) : NEVER;
}

void view_hide(struct view *view)
{
	if (view->hooks->hide)
		view->hooks->hide(view);
}

void view_finish(struct view *view, const cJSON *result)
{
	end_turn(view, result, true);
}

const char *view_call_status(const cJSON *outcome)
{
	const char *status = json_get_string_or(outcome, "status", "ok");

	if (!outcome)
		return "unfinished";
	return text_equal(status, "ok") || text_equal(status, "denied") ? status : "error";
}
