#include "endings.h"

#include <string.h>

#include "base/table.h"

struct ended_line {
	const char *start, *next;
	size_t length; /* without the ending */
	enum { ENDING_NONE, ENDING_LF, ENDING_CRLF } ending;
};

static struct ended_line line_at(const struct buf *text, const char *start)
{
	const char *end = text->data + text->length;
	const char *lf = memchr(start, '\n', (size_t)(end - start));

	if (!lf)
		return (struct ended_line){ start, end, (size_t)(end - start), ENDING_NONE };
	bool has_cr = lf > start && lf[-1] == '\r';

	return (struct ended_line){ start, lf + 1, (size_t)(lf - start) - has_cr,
				    has_cr ? ENDING_CRLF : ENDING_LF };
}

static bool has_ending(const struct buf *text, unsigned ending)
{
	for (struct ended_line line = line_at(text, text->data); line.ending;
	     line = line_at(text, line.next))
		if (line.ending == ending)
			return true;
	return false;
}

/* Maps the text of each line to its first place. Returns the memory that holds the keys. */
static char *index_lines(struct table *places, const struct buf *text)
{
	char *keys = xstrndup(text->data, text->length);

	for (struct ended_line line = line_at(text, text->data); line.ending;
	     line = line_at(text, line.next)) {
		char *key = keys + (line.start - text->data);

		key[line.length] = '\0';
		if (!table_get(places, key))
			table_put(places, key, line.start);
	}
	return keys;
}

size_t endings_restore(struct buf *out, const struct buf *text, const struct buf *old)
{
	if (old->length == 0 || memchr(old->data, '\0', old->length) ||
	    !has_ending(old, ENDING_CRLF)) {
		buf_append(out, text->data, text->length);
		return 0;
	}
	AUTO(table_release) struct table places = { 0 };
	AUTO_FREE char *keys = has_ending(old, ENDING_LF) ? index_lines(&places, old) : NULL;
	struct ended_line model = line_at(old, old->data), line = line_at(text, text->data);
	const char *last_break = memrchr(old->data, '\n', old->length);
	size_t added = 0;

	for (; line.ending; line = line_at(text, line.next)) {
		bool is_same = line.length == model.length &&
			       memcmp(line.start, model.start, line.length) == 0;
		AUTO_FREE char *key = keys && !is_same ? xstrndup(line.start, line.length) : NULL;
		const char *place = key ? table_get(&places, key) : NULL;

		if (place)
			model = line_at(old, place);
		bool has_cr = line.ending == ENDING_CRLF || model.ending == ENDING_CRLF;

		buf_append(out, line.start, line.length);
		buf_puts(out, has_cr ? "\r\n" : "\n");
		added += has_cr && line.ending == ENDING_LF;
		if (model.next <= last_break)
			model = line_at(old, model.next);
	}
	buf_append(out, line.start, line.length);
	return added;
}
