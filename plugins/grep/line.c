#include "line.h"

#include <stdlib.h>

#include "base/text.h"
#include "common/tool.h"

enum {
	SHOWN_MAX = 400, /* characters of a line, apart from the rest of a long word */
	LEAD = 150,	 /* bytes before a match, when the start of its line is left out */
	WORD_MAX = 4096, /* bytes */
};

void line_format_release(struct line_format *format)
{
	buf_release(&format->path);
}

static bool ends_word(char byte)
{
	return byte && strchr(" \t\"'", byte);
}

/* The excerpt starts where a word does: a secret is masked if its end is cut off, but not if its
 * start is. */
static size_t excerpt_start(const char *text, size_t match)
{
	size_t wanted = text_floor(text, match - LEAD);

	for (size_t at = wanted; at <= match; at++)
		if (ends_word(text[at - 1]))
			return at;
	for (size_t at = wanted; wanted - at < WORD_MAX; at--)
		if (at == 0 || ends_word(text[at - 1]))
			return at;
	return wanted;
}

/* The offset that lies SHOWN_MAX characters after `at`, or else `length`. */
static size_t excerpt_end(const char *text, size_t length, size_t at)
{
	size_t most = MIN(length, at + 4 * (size_t)SHOWN_MAX);

	for (size_t count = 0; at < most; at++)
		if ((text[at] & 0xC0) != 0x80 && count++ == SHOWN_MAX)
			break;
	return at;
}

static void append_excerpt(struct buf *out, const char *text, size_t length, size_t match)
{
	size_t start = 0, end = excerpt_end(text, length, 0);

	if (end < length && match + LEAD > end) {
		start = excerpt_start(text, match);
		end = excerpt_end(text, length, MAX(start, match - LEAD));
	}
	buf_puts(out, start > 0 ? "[omitted start of long line ...] " : "");
	tool_append_text(out, text + start, end - start);
	buf_puts(out, end < length ? " [... omitted end of long line]" : "");
}

void line_format_append(void *context, struct buf *out, const char *path, const char *record,
			size_t length)
{
	struct line_format *format = context;
	const char *end = record + length - (length > 0 && record[length - 1] == '\r');
	char *text;
	unsigned long number = strtoul(record, &text, 10), column = 1;
	char mark = *text == ':' ? ':' : '-';
	bool follows = number == format->number + 1 && text_equal(path, format->path.data);

	if (mark == ':')
		column = strtoul(text + 1, &text, 10);
	text += text < end;
	length = text < end ? (size_t)(end - text) : 0;
	if (format->has_context && format->number > 0 && !follows)
		buf_puts(out, "--\n");
	buf_printf(out, "%s%c%lu%c", path, mark, number, mark);
	append_excerpt(out, text, length, column <= length ? column - (column > 0) : 0);
	format->number = number;
	buf_truncate(&format->path, 0);
	buf_puts(&format->path, path);
}
