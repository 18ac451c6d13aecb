/* The `stream-json` format: the events of schemas/exec-event.json. */
#include <string.h>

#include "base/clock.h"
#include "event/result.h"
#include "render/formats.h"
#include "render/report.h"

/* The text or the reasoning of the reply in progress. */
struct text_item {
	const char *type;
	int64_t number; /* 0 until it has started */
};

struct exec_stream {
	struct view view;
	struct report report;
	int64_t sequence, items;
	struct buf ids; /* the turn's, as JSON fields */
	struct text_item message, reasoning;
};

/* Every delta becomes an event, so the fixed parts are laid down without printf or a tree. */
enum { FIXED_PARTS_MAX = 160 };

static char *put_number(char *at, int64_t number)
{
	char digits[20];
	size_t start = sizeof digits;
	uint64_t rest = (uint64_t)number;

	do
		digits[--start] = (char)('0' + rest % 10);
	while ((rest /= 10) > 0);
	return mempcpy(at, digits + start, sizeof digits - start);
}

/* Leaves the object open. */
static struct buf *begin_event(struct exec_stream *stream, const char *type)
{
	struct buf *out = &stream->view.output->pending;
	int64_t stamp = stream->view.turn.latest_ms;
	char *start = buf_reserve(out, FIXED_PARTS_MAX + stream->ids.length), *at = start;

	at = put_number(stpcpy(at, "{\"schemaVersion\":"), EXEC_SCHEMA_VERSION);
	at = put_number(stpcpy(at, ",\"sequence\":"), ++stream->sequence);
	at = put_number(stpcpy(at, ",\"timestampMs\":"), stamp ? stamp : clock_unix_ms());
	at = stpcpy(stpcpy(at, ","), stream->ids.data);
	at = stpcpy(stpcpy(stpcpy(at, ",\"type\":\""), type), "\"");
	buf_advance(out, (size_t)(at - start));
	return out;
}

static void write_event(struct exec_stream *stream, const char *type, const cJSON *fields)
{
	struct buf *out = begin_event(stream, type);

	if (fields)
		buf_putc(out, ',');
	report_write_fields(out, fields);
	buf_puts(out, "}\n");
}

static void write_turn_started(struct exec_stream *stream, const cJSON *opener)
{
	const struct view_turn *turn = &stream->view.turn;
	AUTO_JSON cJSON *ids = cJSON_CreateObject();

	report_add_ids(ids, turn, opener);
	buf_truncate(&stream->ids, 0);
	report_write_fields(&stream->ids, ids);
	if (stream->sequence == 0) {
		bool resumed = json_get_bool(turn->start, "resumed");

		write_event(stream, "exec.started", NULL);
		write_event(stream, resumed ? "session.resumed" : "session.started", NULL);
	}
	write_event(stream, "turn.started", NULL);
}

static void on_turn_start(struct view *view, const cJSON *opener)
{
	struct exec_stream *stream = (struct exec_stream *)view;

	report_clear(&stream->report);
	write_turn_started(stream, opener);
}

/* Leaves the item open, for its content. */
static struct buf *begin_text_item(struct exec_stream *stream, const char *type,
				   struct text_item *item)
{
	struct buf *out = begin_event(stream, type);
	char *start = buf_reserve(out, FIXED_PARTS_MAX), *at = start;

	if (item->number == 0)
		item->number = ++stream->items;
	at = put_number(stpcpy(at, ",\"item\":{\"id\":\"item-"), item->number);
	at = stpcpy(stpcpy(stpcpy(at, "\",\"type\":\""), item->type), "\",");
	buf_advance(out, (size_t)(at - start));
	return out;
}

static void grow_item(struct exec_stream *stream, struct text_item *item, const char *text)
{
	if (!*text)
		return;
	struct buf *out =
		begin_text_item(stream, item->number ? "item.updated" : "item.started", item);

	buf_puts(out, "\"contentDelta\":");
	json_write_string(out, text);
	buf_puts(out, "}}\n");
}

static void discard_item(struct exec_stream *stream, struct text_item *item)
{
	if (item->number)
		buf_puts(begin_text_item(stream, "item.updated", item),
			 "\"contentDelta\":\"\",\"discarded\":true}}\n");
	item->number = 0;
}

static void discard_reply(struct exec_stream *stream)
{
	discard_item(stream, &stream->reasoning);
	discard_item(stream, &stream->message);
}

static void complete_item(struct exec_stream *stream, struct text_item *item, const char *text)
{
	if (!*text && !item->number)
		return;
	struct buf *out = begin_text_item(stream, "item.completed", item);

	buf_puts(out, "\"content\":");
	json_write_string(out, text);
	buf_puts(out, "}}\n");
	item->number = 0;
}

static void complete_reply(struct exec_stream *stream, const cJSON *message)
{
	AUTO_BUF struct buf text = { 0 };

	content_append_text(&text, json_get(message, "content"));
	complete_item(stream, &stream->reasoning, json_get_string_or(message, "reasoning", ""));
	complete_item(stream, &stream->message, text.data);
}

static void write_call(struct exec_stream *stream, const cJSON *call, const cJSON *outcome,
		       bool has_ended)
{
	AUTO_JSON cJSON *fields = cJSON_CreateObject();
	cJSON *item = json_add_object(fields, "item");
	const char *id = json_get_string_or(call, "id", "");

	json_add_string(item, "id", id);
	json_add_string(item, "type", "tool_call");
	cJSON *tool_call = json_add_object(item, "toolCall");

	json_add_string(tool_call, "id", id);
	json_add_string(tool_call, "name", json_get_string_or(call, "name", ""));
	json_add_string(tool_call, "status", has_ended ? view_call_status(outcome) : "running");
	report_add_tool_io(tool_call, call, outcome);
	if (view_count(outcome, "duration_ms") >= 0)
		json_add_integer(tool_call, "durationMs", view_count(outcome, "duration_ms"));
	write_event(stream, has_ended ? "item.completed" : "item.started", fields);
}

static void on_event(struct view *view, const struct event *event)
{
	struct exec_stream *stream = (struct exec_stream *)view;

	if (event_is(event, "delta")) {
		bool thinks = json_member_is(event->json, "kind", "reasoning");

		grow_item(stream, thinks ? &stream->reasoning : &stream->message,
			  json_get_string_or(event->json, "text", ""));
	} else if (event_is(event, "message")) {
		if (json_member_is(event->json, "role", "assistant"))
			complete_reply(stream, event->json);
	} else if (event_is(event, "tool_call")) {
		write_call(stream, event->json, NULL, false);
	} else if (event_is(event, "retry")) {
		discard_reply(stream);
	}
}

static void on_call_end(struct view *view, const cJSON *call, const cJSON *outcome)
{
	struct exec_stream *stream = (struct exec_stream *)view;

	write_call(stream, call, outcome, true);
	report_add_call(&stream->report, call, outcome);
}

static void on_turn_end(struct view *view, const cJSON *result, bool is_last)
{
	struct exec_stream *stream = (struct exec_stream *)view;
	AUTO_JSON cJSON *outcome = cJSON_CreateObject();

	discard_reply(stream);
	report_add_outcome(outcome, &view->turn, result);
	write_event(stream,
		    result_exit_code(result) == EXIT_DONE ? "turn.completed" : "turn.failed",
		    outcome);
	if (!is_last)
		return;
	buf_puts(begin_event(stream, "exec.completed"), ",\"result\":");
	report_write(&stream->report, view, result);
	buf_puts(&view->output->pending, "}\n");
}

static void on_failure_only(struct view *view, const cJSON *result)
{
	struct exec_stream *stream = (struct exec_stream *)view;

	stream->sequence = 0;
	write_turn_started(stream, result);
	on_turn_end(view, result, true);
}

static void on_release(struct view *view)
{
	struct exec_stream *stream = (struct exec_stream *)view;

	report_clear(&stream->report);
	buf_release(&stream->ids);
}

struct view *stream_json_view(struct output *output, bool include_tool_io)
{
	static const struct view_hooks hooks = { .turn_start = on_turn_start,
						 .event = on_event,
						 .call_end = on_call_end,
						 .turn_end = on_turn_end,
						 .failure_only = on_failure_only,
						 .release = on_release };
	struct exec_stream *stream = view_new(sizeof *stream, &hooks, output);

	stream->report = REPORT(include_tool_io);
	stream->message.type = "agent_message";
	stream->reasoning.type = "reasoning";
	return &stream->view;
}
