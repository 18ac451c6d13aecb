#include "render/markup.h"

#include "base/text.h"
#include "json/json.h"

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

void markup_code(struct buf *out, const char *text)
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

void markup_block(struct buf *out, const char *text)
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
static void put_inert(struct buf *out, char byte)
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
		put_inert(quote->out, text[i]);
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
			put_inert(quote->out, *line++);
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

void markup_quote(struct buf *out, const char *text)
{
	AUTO_BUF struct buf visible = { 0 };
	struct quote quote = { .out = out };

	make_visible(&visible, text, TEXT_LINES);
	for (char *rest = visible.data; rest && *rest;)
		quote_line(&quote, strsep(&rest, "\n"));
	buf_putc(out, '\n');
}
