/* Matches are found in text with LF line endings, and replaced in a file that may have either kind,
 * or both. Each line keeps the ending that it had, and a new line takes that of its neighbour. */
#include <string.h>

#include "edit.h"

#define LF 'n'
#define CRLF 'r'

const char *edit_find(const struct edit *edit, const char *from)
{
	size_t left = edit->text.length - (size_t)(from - edit->text.data);

	return memmem(from, left, edit->old.data, edit->old.length);
}

/* One place, in both the file and the searched text. */
struct cursor {
	const char *in_file, *in_text;
	size_t line; /* from 0 */
};

static void advance(struct cursor *cursor, const char *to_in_text)
{
	for (; cursor->in_text < to_in_text; cursor->in_text++) {
		/* The two differ only where the file has a CR that the text lacks. */
		cursor->in_file += *cursor->in_file == *cursor->in_text ? 1 : 2;
		cursor->line += *cursor->in_text == '\n';
	}
}

/* One letter for each line. A last line that has no ending counts as the one before it. */
static void list_endings(const struct edit *edit, struct buf *endings)
{
	const char *file = edit->file->data;
	char ending = LF;

	for (size_t i = 0; i < edit->file->length; i++) {
		if (file[i] != '\n')
			continue;
		ending = i > 0 && file[i - 1] == '\r' && !edit->is_literal ? CRLF : LF;
		buf_putc(endings, ending);
	}
	buf_putc(endings, ending);
}

/* Where the text that `old` and `new` both end with starts in `new`, after what both begin with. */
static size_t find_common_tail(const struct buf *old, const struct buf *new)
{
	size_t shorter = MIN(old->length, new->length), head = 0, tail = 0;

	while (head < shorter && old->data[head] == new->data[head])
		head++;
	while (head + tail < shorter &&
	       old->data[old->length - tail - 1] == new->data[new->length - tail - 1])
		tail++;
	return new->length - tail;
}

/* `endings` has those of the `count` line breaks in the match, and then that of its last line. */
static void append_new(struct buf *out, const struct edit *edit, const char *endings, size_t count)
{
	const struct buf *new = &edit->new;
	size_t tail = find_common_tail(&edit->old, new), breaks_in_tail = 0, line = 0;

	for (size_t i = tail; i < new->length; i++)
		breaks_in_tail += new->data[i] == '\n';
	for (size_t i = 0; i < new->length; i++) {
		if (new->data[i] == '\n') {
			size_t model = i >= tail ? count - breaks_in_tail-- :
						   MIN(line, count - breaks_in_tail);

			if (endings[model] == CRLF && (i == 0 || new->data[i - 1] != '\r'))
				buf_putc(out, '\r');
			line++;
		}
		buf_putc(out, new->data[i]);
	}
}

size_t edit_apply(const struct edit *edit, struct buf *out, size_t max)
{
	struct cursor cursor = { edit->file->data, edit->text.data, 0 };
	AUTO_BUF struct buf endings = { 0 };
	const char *match;
	size_t count = 0;

	list_endings(edit, &endings);
	for (; out->length <= max && (match = edit_find(edit, cursor.in_text)); count++) {
		const char *untouched = cursor.in_file;

		advance(&cursor, match);
		buf_append(out, untouched, (size_t)(cursor.in_file - untouched));
		size_t first_line = cursor.line;

		advance(&cursor, match + edit->old.length);
		append_new(out, edit, endings.data + first_line, cursor.line - first_line);
	}
	buf_append(out, cursor.in_file,
		   edit->file->length - (size_t)(cursor.in_file - edit->file->data));
	return count;
}
