/* Why an edit cannot be made, with enough of the file that the next attempt can succeed. */
#include <ctype.h>

#include "base/text.h"
#include "common/hint.h"
#include "common/lookalike.h"
#include "edit.h"

enum {
	PLACES_LISTED = 20,
	EXCERPT_MAX = 3000,
	SPELLED_MAX = 1000,
	LEAD_MAX = 200,
	LIKENESS_MIN = 6
};

static size_t line_of(const struct buf *text, size_t offset)
{
	return text_count_lines(text->data, offset + 1);
}

int explain_many_matches(const struct edit *edit, const char *name, struct error *why)
{
	AUTO_BUF struct buf lines = { 0 };
	size_t count = 0;

	/* Overlapping matches are ambiguous too, but counting them all could take quadratic time.
	 */
	for (const char *match = edit->text.data; (match = edit_find(edit, match));
	     match += count < PLACES_LISTED ? 1 : edit->old.length)
		if (++count <= PLACES_LISTED)
			buf_printf(&lines, "%s%zu", count > 1 ? ", " : "",
				   line_of(&edit->text, (size_t)(match - edit->text.data)));
	return error_set(why, FAULT_BAD_INPUT,
			 "`old` matches %zu times in %s, at lines %s%s; nothing was changed. "
			 "Add nearby text to `old` and `new` to pick one, or set `all` to true",
			 count, name, buf_text(&lines), count > PLACES_LISTED ? ", ..." : "");
}

static void squeeze(struct buf *out, const struct buf *text)
{
	char *to = buf_reserve(out, text->length);
	size_t kept = 0;

	for (size_t i = 0; i < text->length; i++)
		if (!isspace((unsigned char)text->data[i]))
			to[kept++] = text->data[i];
	buf_advance(out, kept);
}

/* The offset in the text of a byte of its squeezed form. */
static size_t unsqueeze(const struct buf *text, size_t position)
{
	size_t offset = 0;

	while (isspace((unsigned char)text->data[offset]) || position-- > 0)
		offset++;
	return offset;
}

/* A run of bytes that `old` shares with the text, both squeezed. */
struct likeness {
	size_t in_text, in_old, length;
};

/* Improves on `best` with the longest run that starts at `from` in `old`, found by bisection. */
static void try_from(struct likeness *best, const struct buf *text, const struct buf *old,
		     size_t from)
{
	for (size_t longest = old->length - from; best->length < longest;) {
		size_t length = (best->length + longest + 1) / 2;
		const char *found = memmem(text->data, text->length, old->data + from, length);

		if (found)
			*best = (struct likeness){ (size_t)(found - text->data), from, length };
		else
			longest = length - 1;
	}
}

/* Appends the lines from one offset to another, and returns the number of the first. */
static size_t quote(struct buf *out, const struct buf *text, size_t first, size_t last)
{
	size_t start = first, end = last;

	while (start > 0 && text->data[start - 1] != '\n' && first - start < LEAD_MAX)
		start--;
	while (end < text->length && text->data[end] != '\n')
		end++;
	start = text_floor(text->data, start);
	bool is_cut = end - start > EXCERPT_MAX;

	if (is_cut)
		end = text_floor(text->data, start + EXCERPT_MAX);
	tool_append_text(out, text->data + start, end - start);
	if (is_cut)
		buf_printf(out, "%s[cut here]\n", out->data[out->length - 1] == '\n' ? "" : "\n");
	return line_of(text, first);
}

/* The text is quoted from the start of its line, but only the match is spelled out: escapes could
 * keep a secret beside it from being masked. */
static void hint_lookalike(const struct edit *edit, const struct tool *tool)
{
	const struct buf *text = &edit->text;
	AUTO_BUF struct buf excerpt = { 0 };
	size_t start, end;

	if (!lookalike_find(text, &edit->old, &start, &end))
		return;
	size_t line = quote(&excerpt, text, start, end - 1);

	if (end - start <= SPELLED_MAX)
		lookalike_spell(&excerpt, text->data + start, end - start);
	tool_hint(
		tool,
		"line %zu differs from `old` only in quotes, dashes, spaces, case or Unicode form; copy it exactly:\n%s",
		line, excerpt.data);
}

static void describe_nearest(const struct edit *edit, struct tool *tool, struct buf *advice)
{
	AUTO_BUF struct buf text = { 0 }, old = { 0 };
	struct likeness best = { 0 };

	squeeze(&text, &edit->text);
	squeeze(&old, &edit->old);
	/* Wherever the mistake is, one of these starts lies clear of it. */
	for (size_t quarter = 0; quarter < 4; quarter++)
		try_from(&best, &text, &old, old.length * quarter / 4);
	if (best.length < old.length)
		hint_lookalike(edit, tool);
	if (best.length == 0 || best.length < MIN(old.length, LIKENESS_MIN)) {
		buf_puts(advice, "Read the file, and copy `old` from it exactly");
		return;
	}
	size_t first = best.in_text - MIN(best.in_text, best.in_old);
	size_t last = MIN(best.in_text + old.length - best.in_old, text.length) - 1;
	size_t line = quote(&tool->reply, &edit->text, unsqueeze(&edit->text, first),
			    unsqueeze(&edit->text, last));

	if (best.length == old.length)
		buf_printf(advice,
			   "It matches at line %zu but for indentation or other whitespace; "
			   "copy it exactly:",
			   line);
	else
		buf_printf(advice, "The nearest text starts at line %zu:", line);
}

int explain_no_match(const struct edit *edit, struct tool *tool, const char *name,
		     struct error *why)
{
	const struct buf *text = &edit->text, *new = &edit->new;
	const char *done = new->length >= LIKENESS_MIN ?
				   memmem(text->data, text->length, new->data, new->length) :
				   NULL;
	AUTO_BUF struct buf advice = { 0 };

	if (done)
		buf_printf(&advice, "`new` is already at line %zu. ",
			   line_of(text, (size_t)(done - text->data)));
	if (strstr(edit->old.data, UTF8_REPLACEMENT))
		buf_puts(&advice, "U+FFFD in `old` may stand for bytes that are not UTF-8; "
				  "edit the text beside them. ");
	describe_nearest(edit, tool, &advice);
	return error_set(why, FAULT_BAD_INPUT, "`old` was not found in %s; nothing was changed. %s",
			 name, advice.data);
}
