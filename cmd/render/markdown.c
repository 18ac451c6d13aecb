/* The `markdown` format: a transcript of every turn, from whole messages. The markup functions put
 * anybody's text into CommonMark, or GitHub's Markdown, so that it cannot leave its place. */
#include <ctype.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/result.h"
#include "json/json.h"
#include "render/formats.h"
#include "ui/phrase.h"
#include "ui/remark.h"

enum { FENCE_MIN = 3 };
/* Bounds the search for the end of a code span. A longer one is shown with its backticks. */
enum { SPAN_MAX = 512 };

static void make_visible(struct buf *visible, const char *text, enum text_layout layout)
{
	AUTO_BUF struct buf bytes = { 0 };

	json_unpack(&bytes, text);
	text_append_visible(visible, bytes.data, bytes.length, layout);
}

static void repeat(struct buf *out, char byte, size_t count)
{
	memset(buf_reserve(out, count), byte, count);
	buf_advance(out, count);
}

static size_t longest_backticks(const char *text)
{
	size_t longest = 0;

	for (size_t run; (text = strchr(text, '`')); text += run) {
		run = strspn(text, "`");
		longest = MAX(longest, run);
	}
	return longest;
}

static void markup_code(struct buf *out, const char *text)
{
	AUTO_BUF struct buf visible = { 0 };

	make_visible(&visible, *text ? text : " ", TEXT_ONE_LINE);
	size_t inside = longest_backticks(visible.data);

	repeat(out, '`', inside + 1);
	repeat(out, ' ', inside > 0);
	buf_append(out, visible.data, visible.length);
	repeat(out, ' ', inside > 0);
	repeat(out, '`', inside + 1);
}

static void markup_block(struct buf *out, const char *text)
{
	AUTO_BUF struct buf visible = { 0 };

	make_visible(&visible, text, TEXT_LINES);
	size_t inside = longest_backticks(visible.data), fence = MAX(inside + 1, FENCE_MIN);

	repeat(out, '`', fence);
	buf_putc(out, '\n');
	buf_append(out, visible.data, visible.length);
	repeat(out, '\n', visible.length > 0 && visible.data[visible.length - 1] != '\n');
	repeat(out, '`', fence);
	buf_puts(out, "\n\n");
}

/*
 * Code is left as it is, so we and the reader's parser must agree on what is code. We see to that
 * by moving every fence to the margin, and by escaping each backtick that has no partner on its
 * line.
 */
struct quote {
	struct buf *out;
	char fence; /* of the open block, or NUL */
	size_t fence_length, fence_indent;
	bool spans_in_doubt; /* until the paragraph ends: table cells and URLs can split spans */
};

/* The length of the code span that starts here, or 0. */
static size_t span_length(const char *text, size_t ticks)
{
	for (size_t at = ticks; at < SPAN_MAX && text[at];) {
		size_t run = text[at] == '`' ? strspn(text + at, "`") : 0;

		if (run == ticks)
			return at + run;
		at += MAX(run, 1);
	}
	return 0;
}

/* No HTML without "<", and no link or image without "](" or a definition's "]:". */
static void append_escaped(struct buf *out, char byte)
{
	if ((byte == '(' || byte == ':') && out->data[out->length - 1] == ']')
		buf_putc(out, '\\');
	if (byte == '<')
		buf_puts(out, "&lt;");
	else
		buf_putc(out, byte);
}

/* Takes a run of backticks, and the span that it opens if it does. Returns how much that was. */
static size_t quote_span(struct quote *quote, const char *text)
{
	size_t ticks = strspn(text, "`"), length = span_length(text, ticks);

	for (size_t i = 0; length == 0 && i < ticks; i++)
		buf_puts(quote->out, "&#96;");
	for (size_t i = 0; quote->spans_in_doubt && i < length; i++)
		append_escaped(quote->out, text[i]);
	buf_append(quote->out, text, quote->spans_in_doubt ? 0 : length);
	return length ? length : ticks;
}

static void quote_prose(struct quote *quote, const char *line)
{
	quote->spans_in_doubt = *line && (quote->spans_in_doubt || strchr(line, '|') ||
					  strstr(line, "://") || strcasestr(line, "www."));
	while (*line) {
		size_t plain = strcspn(line, "\\`<(:");

		buf_append(quote->out, line, plain);
		line += plain;
		if (*line == '`') {
			line += quote_span(quote, line);
		} else if (*line == '\\' && line[1] && strchr("\\`<", line[1])) {
			buf_printf(quote->out, "&#%d;", line[1]);
			line += 2;
		} else if (*line) {
			append_escaped(quote->out, *line++);
		}
	}
}

static void quote_line(struct quote *quote, const char *line)
{
	size_t indent = strspn(line, " \t");
	const char *start = line + indent;
	size_t run = *start == '`' ? strspn(start, "`") : strspn(start, "~");

	buf_puts(quote->out, *start ? "> " : ">");
	if (quote->fence) {
		bool closes = *start == quote->fence && run >= quote->fence_length &&
			      text_is_blank(start + run);

		buf_puts(quote->out,
			 closes || !*start ? start : line + MIN(indent, quote->fence_indent));
		if (closes)
			quote->fence = '\0';
	} else if (run >= FENCE_MIN && (*start == '~' || !strchr(start + run, '`'))) {
		*quote = (struct quote){ quote->out, *start, run, indent };
		buf_puts(quote->out, start);
	} else {
		quote_prose(quote, *start ? line : "");
	}
	buf_putc(quote->out, '\n');
}

/* The text keeps its emphasis, lists, tables and code, but HTML, links and images are shown as
 * they were written. */
static void markup_quote(struct buf *out, const char *text)
{
	AUTO_BUF struct buf visible = { 0 };
	struct quote quote = { .out = out };

	make_visible(&visible, text, TEXT_LINES);
	for (char *rest = visible.data; rest && *rest;)
		quote_line(&quote, strsep(&rest, "\n"));
	buf_putc(out, '\n');
}

enum { INLINE_MAX = 100, CHANGES_SHOWN = 50 };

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

static void write_remark(void *out, const struct remark *remark)
{
	buf_printf(out, "%c%s: ", toupper((unsigned char)*remark->label), remark->label + 1);
	markup_code(out, remark->detail);
	buf_puts(out, "\n\n");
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
	else
		remarks_show(event->json, write_remark, out);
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
	buf_printf(out, ": %s", view_call_status(outcome));
	if (view_count(outcome, "duration_ms") >= SECOND_MS) {
		buf_puts(out, " after ");
		phrase_duration(out, view_count(outcome, "duration_ms"));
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

static void write_changes(struct buf *out, const struct view_turn *turn)
{
	for (size_t i = 0; i < MIN(turn->files.count, CHANGES_SHOWN); i++) {
		const struct view_file *file = turn->files.items[i];

		buf_printf(out, "- %s ", file->change);
		markup_code(out, file->path);
		buf_printf(out, " (+%" PRId64 " -%" PRId64 ")\n", file->added, file->removed);
	}
	if (turn->files.count > CHANGES_SHOWN)
		buf_printf(out, "- and %zu more\n", turn->files.count - CHANGES_SHOWN);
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
	buf_puts(out, "## Result\n\n");
	remarks_show(result, write_remark, out);
	buf_printf(out, "**%s**", result_status(result));
	phrase_totals(out, &view->turn, result);
	buf_puts(out, "\n");
	if (!succeeded) {
		buf_putc(out, '\n');
		markup_code(out, result_message(result));
		buf_putc(out, '\n');
	}
	if (view->turn.files.count > 0)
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
