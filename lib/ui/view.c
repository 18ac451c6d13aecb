/* Divides a stream into turns, and pairs calls with their results, for every format alike. */
#include "ui/view.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/result.h"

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

static void note_time(struct turn *turn, const cJSON *event)
{
	int64_t stamp = count_of(event, "ts");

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
	if (view->hooks->turn_end)
		view->hooks->turn_end(view, result, is_last);
	view->turn.is_open = false;
}

/* A filter that continues a conversation drops the earlier result; a crash never wrote one. */
static void end_turn_without_result(struct view *view)
{
	struct error why;

	error_set(&why, FAULT_INCOMPLETE_STREAM, "the turn broke off before its answer");
	AUTO_JSON cJSON *result = turn_result(&view->turn, view->turn.is_answered ? NULL : &why);

	end_turn(view, result, false);
}

static bool has_role(const struct event *event, const char *role)
{
	return event_is(event, "message") && json_member_is(event->json, "role", role);
}

static bool starts_another_turn(const struct turn *turn, const struct event *event)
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
	struct turn *turn = &view->turn;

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

const char *status_of_result(const cJSON *result)
{
	switch (result_exit_code(result)) {
	case EXIT_DONE:
		return "succeeded";
	case EXIT_TIMEOUT:
		return "timeout";
	case EXIT_CANCELLED:
		return "cancelled";
	case EXIT_LIMIT:
		return "limit_exceeded";
	default:
		return "failed";
	}
}

const char *status_of_call(const cJSON *outcome)
{
	const char *status = json_get_string_or(outcome, "status", "ok");

	if (!outcome)
		return "unfinished";
	return text_equal(status, "ok") || text_equal(status, "denied") ? status : "error";
}
