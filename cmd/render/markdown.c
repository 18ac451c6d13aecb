/* The `markdown` format: a transcript of every turn, from whole messages. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/result.h"
#include "render/formats.h"
#include "render/markup.h"
#include "ui/phrase.h"

enum { INLINE_MAX = 100 };

struct markdown {
	struct view view;
	bool answer_is_shown;
};

static void write_attachments(struct buf *out, const cJSON *content)
{
	JSON_EACH(part, content) {
		if (json_member_is(part, "type", "text"))
			continue;
		buf_puts(out, "Attached: ");
		markup_code(out, json_get_string_or(part, "name",
						    json_get_string_or(part, "media_type", "?")));
		buf_puts(out, "\n\n");
	}
}

static const char *heading_of_request(const cJSON *message)
{
	if (!json_get(message, "origin") || json_member_is(message, "purpose", "steer"))
		return "User";
	if (json_member_is(message, "purpose", "terms"))
		return "Terms";
	return json_member_is(message, "purpose", "notice") ? "Notice" : "Request for a fix";
}

static void write_message(struct markdown *markdown, const cJSON *message)
{
	struct buf *out = &markdown->view.output->pending;
	const char *role = json_get_string(message, "role");
	const cJSON *content = json_get(message, "content");
	bool is_ours = json_get(message, "origin");
	AUTO_BUF struct buf text = { 0 };

	content_append_text(&text, content);
	markdown->answer_is_shown = text_equal(role, "assistant") && !text_is_blank(text.data);
	if (markdown->answer_is_shown)
		buf_puts(out, "## Assistant\n\n");
	else if (text_equal(role, "user"))
		buf_printf(out, "## %s\n\n", heading_of_request(message));
	else if (text_equal(role, "system") && !is_ours)
		buf_puts(out, "## System\n\n");
	else
		return;
	if (!text_is_blank(text.data))
		markup_quote(out, text.data);
	write_attachments(out, content);
}

static void write_run_start(struct buf *out, const cJSON *start)
{
	const char *model = json_get_string(start, "model");
	const char *workspace = json_get_string(start, "workspace");

	if (!model)
		return;
	buf_puts(out, "Running ");
	markup_code(out, *model ? model : json_get_string_or(start, "agent", ""));
	if (workspace) {
		buf_puts(out, " in ");
		markup_code(out, workspace);
	}
	buf_puts(out, ".\n\n");
}

static void write_retry(struct buf *out, const cJSON *retry)
{
	buf_puts(out, "A request failed; ");
	phrase_retry(out, retry);
	buf_puts(out, ": ");
	markup_code(out, json_get_string_or(retry, "reason", "no reason given"));
	buf_puts(out, "\n\n");
}

static void write_check(struct buf *out, const cJSON *check)
{
	bool passed = json_member_is(check, "status", "passed");
	const char *output = json_get_string_or(check, "output", "");

	buf_puts(out, passed ? "### Check passed: " : "### Check failed: ");
	markup_code(out, json_get_string_or(check, "command", "schema"));
	buf_puts(out, "\n\n");
	if (!passed && *output)
		markup_block(out, output);
}

static void on_event(struct view *view, const struct event *event)
{
	struct buf *out = &view->output->pending;

	if (event_is(event, "message"))
		write_message((struct markdown *)view, event->json);
	else if (event_is(event, "run_start"))
		write_run_start(out, event->json);
	else if (event_is(event, "retry"))
		write_retry(out, event->json);
	else if (event_is(event, "check"))
		write_check(out, event->json);
}

static void write_argument(struct buf *out, const char *name, const char *value)
{
	markup_code(out, name);
	if (strlen(value) > INLINE_MAX || strchr(value, '\n')) {
		buf_puts(out, ":\n\n");
		markup_block(out, value);
	} else {
		buf_puts(out, ": ");
		markup_code(out, value);
		buf_puts(out, "\n\n");
	}
}

static void on_call_end(struct view *view, const cJSON *call, const cJSON *outcome)
{
	struct buf *out = &view->output->pending;
	const char *unparsed = json_get_string(call, "invalid_arguments");
	AUTO_BUF struct buf content = { 0 };

	buf_puts(out, "### Tool ");
	markup_code(out, json_get_string_or(call, "name", "?"));
	buf_printf(out, ": %s", status_of_call(outcome));
	if (count_of(outcome, "duration_ms") >= SECOND_MS) {
		buf_puts(out, " after ");
		phrase_duration(out, count_of(outcome, "duration_ms"));
	}
	buf_puts(out, "\n\n");
	if (unparsed)
		write_argument(out, "arguments", unparsed);
	JSON_EACH(argument, json_get(call, "arguments")) {
		AUTO_FREE char *value = json_string(argument) ? NULL : json_print(argument);

		write_argument(out, argument->string ? argument->string : "argument",
			       value ? value : json_string(argument));
	}
	content_append_text(&content, json_get(outcome, "content"));
	if (content.length > 0) {
		buf_puts(out, "Output:\n\n");
		markup_block(out, content.data);
	}
	write_attachments(out, json_get(outcome, "content"));
}

static void write_changes(struct buf *out, const struct turn *turn)
{
	for (size_t i = 0; i < turn->file_count; i++) {
		const struct changed_file *file = turn->files[i];

		buf_printf(out, "- %s ", file->change);
		markup_code(out, file->path);
		buf_printf(out, " (+%" PRId64 " -%" PRId64 ")\n", file->added, file->removed);
	}
}

static void write_answer(struct buf *out, const cJSON *result)
{
	const cJSON *answer = json_get(result, "output");
	AUTO_FREE char *value = answer_is_text(result) ? NULL : json_print(answer);

	buf_puts(out, "## Assistant\n\n");
	if (value)
		markup_block(out, value);
	else
		markup_quote(out, json_string(answer));
}

static void on_turn_end(struct view *view, const cJSON *result, bool is_last)
{
	struct markdown *markdown = (struct markdown *)view;
	struct buf *out = &view->output->pending;
	bool succeeded = result_exit_code(result) == EXIT_DONE;

	if (succeeded && json_get(result, "output") && !markdown->answer_is_shown)
		write_answer(out, result);
	markdown->answer_is_shown = false;
	buf_printf(out, "## Result\n\n**%s**", status_of_result(result));
	phrase_totals(out, &view->turn, result);
	buf_puts(out, "\n");
	if (!succeeded) {
		buf_putc(out, '\n');
		markup_code(out, result_message(result));
		buf_putc(out, '\n');
	}
	if (view->turn.file_count > 0)
		buf_putc(out, '\n');
	write_changes(out, &view->turn);
	if (!is_last)
		buf_putc(out, '\n');
}

struct view *markdown_view(struct output *output)
{
	static const struct view_hooks hooks = { .event = on_event,
						 .call_end = on_call_end,
						 .turn_end = on_turn_end };

	return view_new(sizeof(struct markdown), &hooks, output);
}
