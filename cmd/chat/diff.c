#include "chat/diff.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Beyond CELLS_MAX, all that lies between the first and the last change counts as changed. */
enum { CONTEXT_LINES = 2, CELLS_MAX = 4000000 };

struct text_line {
	const char *start;
	size_t length; /* with its newline */
	char mark;
};

struct text_lines {
	struct text_line *each;
	size_t count;
};

static void release_lines(struct text_lines *lines)
{
	free(lines->each);
}

static struct text_lines split(const char *text, char mark)
{
	struct text_lines lines = { 0 };

	for (size_t length; *text; text += length) {
		length = strcspn(text, "\n");
		length += text[length] == '\n';
		*PUSH(lines.each, lines.count) = (struct text_line){ text, length, mark };
	}
	return lines;
}

static bool is_same(const struct text_line *a, const struct text_line *b)
{
	return a->length == b->length && memcmp(a->start, b->start, a->length) == 0;
}

static bool pair_if_same(struct text_line *a, struct text_line *b)
{
	if (!is_same(a, b))
		return false;
	a->mark = b->mark = ' ';
	return true;
}

/* Marks a longest common subsequence. */
static void pair_middle(struct text_line *old, size_t rows, struct text_line *new, size_t columns)
{
	size_t stride = columns + 1;
	AUTO_FREE uint16_t *longest = xcalloc((rows + 1) * stride, sizeof *longest);

	for (size_t i = rows; i-- > 0;) {
		uint16_t *row = longest + i * stride, *below = row + stride;

		for (size_t j = columns; j-- > 0;)
			row[j] = is_same(&old[i], &new[j]) ? (uint16_t)(below[j + 1] + 1) :
							     MAX(below[j], row[j + 1]);
	}
	for (size_t i = 0, j = 0; i < rows && j < columns;) {
		bool is_pair = pair_if_same(&old[i], &new[j]);
		bool goes_down = longest[(i + 1) * stride + j] >= longest[i * stride + j + 1];

		i += is_pair || goes_down;
		j += is_pair || !goes_down;
	}
}

static void pair(struct text_lines old, struct text_lines new)
{
	while (old.count && new.count && pair_if_same(old.each, new.each)) {
		old = (struct text_lines){ old.each + 1, old.count - 1 };
		new = (struct text_lines){ new.each + 1, new.count - 1 };
	}
	while (old.count && new.count &&
	       pair_if_same(&old.each[old.count - 1], &new.each[new.count - 1])) {
		old.count--;
		new.count--;
	}
	if (old.count && new.count && old.count <= CELLS_MAX / new.count)
		pair_middle(old.each, old.count, new.each, new.count);
}

static struct text_lines merge(const struct text_lines *old, const struct text_lines *new)
{
	struct text_lines merged = { 0 };

	for (size_t i = 0, j = 0; i < old->count || j < new->count;) {
		bool is_removed = i < old->count && old->each[i].mark == '-';
		struct text_line line = is_removed ? old->each[i] : new->each[j];

		*PUSH(merged.each, merged.count) = line;
		i += line.mark != '+';
		j += line.mark != '-';
	}
	return merged;
}

static bool is_near_change(const struct text_lines *lines, size_t at)
{
	for (size_t i = at - MIN(at, CONTEXT_LINES); i <= at + CONTEXT_LINES && i < lines->count;
	     i++)
		if (lines->each[i].mark != ' ')
			return true;
	return false;
}

void diff_lines(struct strings *diff, const char *before, const char *after)
{
	AUTO(release_lines) struct text_lines old = split(before, '-'), new = split(after, '+');
	bool has_gap = false;

	pair(old, new);
	AUTO(release_lines) struct text_lines merged = merge(&old, &new);

	for (size_t i = 0; i < merged.count; i++) {
		const struct text_line *line = &merged.each[i];
		bool is_shown = is_near_change(&merged, i);

		if (is_shown && has_gap)
			strings_add(diff, "...");
		if (is_shown)
			strings_addf(diff, "%c%.*s", line->mark, (int)strcspn(line->start, "\n"),
				     line->start);
		has_gap = !is_shown && diff->count > 0;
	}
}
