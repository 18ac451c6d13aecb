#include "base/line_diff.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "base/text.h"

#define NONE UINT32_MAX

/* Enough for a search through about 10,000 edits. */
enum { SEARCH_STEPS = 50 * 1000 * 1000, SEARCH_STEPS_PER_LINE = 16 };

struct text_span {
	const char *start;
	size_t length;
};

struct diff_side {
	struct text_span text; /* the lines that are not yet written */
	size_t at, count;      /* the first of those, and all lines */
	bool *is_changed;      /* for each line, and false for one more */
};

struct numbered_line {
	uint32_t id; /* equal for equal text */
	uint32_t index;
};

/* The lines of one side that may yet be kept. */
struct sequence {
	struct numbered_line *each;
	size_t count;
	bool *is_changed; /* by index */
};

static struct text_span take_line(struct text_span *text)
{
	const char *end = memchr(text->start, '\n', text->length);
	struct text_span line = { text->start,
				  end ? (size_t)(end + 1 - text->start) : text->length };

	text->start += line.length;
	text->length -= line.length;
	return line;
}

/* Drops the whole lines that the texts begin and end with alike. */
static void trim_common(struct text_span *a, struct text_span *b)
{
	size_t shorter = MIN(a->length, b->length), head = 0, tail = 0;

	for (size_t i = 0; i < shorter && a->start[i] == b->start[i]; i++)
		if (a->start[i] == '\n')
			head = i + 1;
	for (size_t i = 1;
	     i <= shorter - head && a->start[a->length - i] == b->start[b->length - i]; i++)
		if (a->start[a->length - i] == '\n')
			tail = i - 1;
	*a = (struct text_span){ a->start + head, a->length - head - tail };
	*b = (struct text_span){ b->start + head, b->length - head - tail };
}

/* Writes the line as a key without a NUL in it. No line holds a newline before its end, so one
 * stands for each NUL, and a last letter says whether the line was ended. Returns the key's size.
 */
static size_t write_key(char *key, struct text_span line)
{
	bool is_ended = line.start[line.length - 1] == '\n';
	size_t length = line.length - is_ended;

	for (size_t i = 0; i < length; i++)
		key[i] = line.start[i] ?: '\n';
	memcpy(key + length, is_ended ? "y" : "n", 2);
	return length + 2;
}

/* A line that only one text has cannot be kept, so it is left out. Returns the number of ids. */
static size_t number_lines(struct text_span before, struct text_span after, struct sequence *a,
			   struct sequence *b)
{
	size_t line_count = text_count_lines(before.start, before.length), id_count = 0;
	/* The keys of `before`, and room for one of `after`. */
	AUTO_FREE char *keys = xmalloc(before.length + line_count + after.length + 4);
	AUTO_FREE bool *is_shared = xcalloc(line_count + 1, sizeof *is_shared);
	AUTO(table_release) struct table lines = { 0 }; /* from a key to &is_shared[id] */
	char *key = keys;
	size_t shared = 0;

	for (uint32_t index = 0; before.length > 0; index++) {
		size_t size = write_key(key, take_line(&before));
		const bool *line = table_get(&lines, key);

		if (!line) {
			line = &is_shared[id_count++];
			table_put(&lines, key, line);
			key += size;
		}
		*PUSH(a->each, a->count) =
			(struct numbered_line){ (uint32_t)(line - is_shared), index };
	}
	for (uint32_t index = 0; after.length > 0; index++) {
		write_key(key, take_line(&after));
		bool *line = table_get(&lines, key);

		if (line) {
			*PUSH(b->each, b->count) =
				(struct numbered_line){ (uint32_t)(line - is_shared), index };
			*line = true;
		}
	}
	for (size_t i = 0; i < a->count; i++)
		if (is_shared[a->each[i].id])
			a->each[shared++] = a->each[i];
	a->count = shared;
	return id_count;
}

static void keep_pair(struct sequence a, size_t x, struct sequence b, size_t y)
{
	a.is_changed[a.each[x].index] = b.is_changed[b.each[y].index] = false;
}

/* Keeps the lines on the path that ended on diagonal k. `choices` has a bit for each diagonal after
 * each number of edits, which is set if the search came there by an insertion. */
static void keep_path(struct sequence a, struct sequence b, const struct buf *choices,
		      ptrdiff_t edits, ptrdiff_t k)
{
	AUTO_FREE bool *inserts = xcalloc((size_t)edits + 1, sizeof *inserts);
	size_t x = 0, y = 0;

	for (ptrdiff_t d = edits; d > 0; d--) {
		ptrdiff_t bit = d * (d + 1) / 2 + (k + d) / 2;

		inserts[d - 1] = (uint8_t)choices->data[bit / 8] >> bit % 8 & 1;
		k += inserts[d - 1] ? 1 : -1;
	}
	for (ptrdiff_t d = 0; d <= edits; d++) {
		while (x < a.count && y < b.count && a.each[x].id == b.each[y].id)
			keep_pair(a, x++, b, y++);
		x += !inserts[d];
		y += inserts[d];
	}
}

/* Myers's search, which is quick for few edits. Returns the lines kept, or 0 with no steps left. */
static size_t keep_by_search(struct sequence a, struct sequence b, ptrdiff_t *steps_left)
{
	ptrdiff_t n = (ptrdiff_t)a.count, m = (ptrdiff_t)b.count;

	if (n == 0 || m == 0)
		return 0;
	AUTO_FREE int32_t *storage = xcalloc(2 * (a.count + b.count) + 3, sizeof *storage);
	int32_t *reach = storage + n + m + 1; /* the furthest x on each diagonal, k = x - y */
	AUTO_BUF struct buf choices = { 0 };
	size_t bit = 0;

	for (ptrdiff_t edits = 0; *steps_left > 0; edits++) {
		for (ptrdiff_t k = -edits; k <= edits && --*steps_left > 0; k += 2, bit++) {
			bool inserts = k == -edits || (k != edits && reach[k - 1] < reach[k + 1]);
			ptrdiff_t x = inserts ? reach[k + 1] : reach[k - 1] + 1;

			if (bit % 8 == 0)
				buf_putc(&choices, 0);
			((uint8_t *)choices.data)[bit / 8] |= (uint8_t)(inserts << bit % 8);
			for (; x < n && x - k < m && a.each[x].id == b.each[x - k].id; x++)
				--*steps_left;
			if (x >= n && x - k >= m) {
				keep_path(a, b, &choices, edits, k);
				return (size_t)(n + m - edits) / 2;
			}
			reach[k] = (int32_t)x;
		}
	}
	return 0;
}

enum pairing { UNIQUE_LINES, NTH_COPY_WITH_NTH };

/* For each line of b, its place in a, or NONE. */
static uint32_t *pair_up(struct sequence a, struct sequence b, size_t id_count, enum pairing how)
{
	AUTO_FREE uint32_t *unpaired = xreallocarray(NULL, id_count, sizeof *unpaired);
	AUTO_FREE uint32_t *next_copy = xcalloc(a.count, sizeof *next_copy);
	uint32_t *partners = xcalloc(b.count, sizeof *partners);

	memset(unpaired, 0xFF, id_count * sizeof *unpaired);
	for (size_t i = a.count; i-- > 0;) {
		next_copy[i] = unpaired[a.each[i].id];
		unpaired[a.each[i].id] = (uint32_t)i;
	}
	for (size_t i = 0; i < b.count; i++) {
		partners[i] = unpaired[b.each[i].id];
		if (partners[i] != NONE && how == UNIQUE_LINES && next_copy[partners[i]] != NONE)
			partners[i] = NONE;
		if (partners[i] != NONE)
			unpaired[b.each[i].id] = next_copy[partners[i]];
	}
	return partners;
}

/* Finds a longest rising chain of partners. Returns its last index; `previous` leads back. */
static uint32_t find_chain(const uint32_t *partners, size_t count, uint32_t *previous)
{
	/* ends[i] is where the lowest chain of i + 1 ends. */
	AUTO_FREE uint32_t *ends = xcalloc(count, sizeof *ends);
	size_t longest = 0;

	for (uint32_t i = 0; i < count; i++) {
		size_t low = 0;

		if (partners[i] == NONE)
			continue;
		for (size_t high = longest; low < high;) {
			size_t middle = (low + high) / 2;

			if (partners[ends[middle]] < partners[i])
				low = middle + 1;
			else
				high = middle;
		}
		previous[i] = low > 0 ? ends[low - 1] : NONE;
		ends[low] = i;
		longest = MAX(longest, low + 1);
	}
	return longest > 0 ? ends[longest - 1] : NONE;
}

/* Ends the sequence before that line, and returns the lines after it. */
static struct sequence split_at(struct sequence *lines, size_t index)
{
	struct sequence rest = { lines->each + index + 1, lines->count - index - 1,
				 lines->is_changed };

	lines->count = index;
	return rest;
}

static void keep_none(struct sequence lines)
{
	for (size_t i = 0; i < lines.count; i++)
		lines.is_changed[lines.each[i].index] = true;
}

/* As in patience diff: keeps the most pairs that are in order, and searches only between them. */
static size_t keep_by_pairing(struct sequence a, struct sequence b, size_t id_count,
			      enum pairing how, ptrdiff_t steps_left)
{
	AUTO_FREE uint32_t *partners = pair_up(a, b, id_count, how);
	AUTO_FREE uint32_t *previous = xcalloc(b.count, sizeof *previous);
	size_t kept = 0;

	keep_none(a);
	keep_none(b);
	for (uint32_t i = find_chain(partners, b.count, previous); i != NONE; i = previous[i]) {
		keep_pair(a, partners[i], b, i);
		kept += 1 + keep_by_search(split_at(&a, partners[i]), split_at(&b, i), &steps_left);
	}
	return kept + keep_by_search(a, b, &steps_left);
}

static size_t keep_most(struct sequence a, struct sequence b, size_t id_count)
{
	ptrdiff_t steps = SEARCH_STEPS + SEARCH_STEPS_PER_LINE * (ptrdiff_t)(a.count + b.count);
	ptrdiff_t steps_left = steps;
	size_t kept = keep_by_search(a, b, &steps_left);

	if (kept > 0 || steps_left > 0)
		return kept;
	size_t like_data = keep_by_pairing(a, b, id_count, NTH_COPY_WITH_NTH, steps);
	size_t like_code = keep_by_pairing(a, b, id_count, UNIQUE_LINES, steps);

	/* Only the marks of the latest pairing are left. */
	return like_code >= like_data ? like_code :
					keep_by_pairing(a, b, id_count, NTH_COPY_WITH_NTH, steps);
}

/* Returns the number of lines that are kept. */
static size_t mark_changes(struct diff_side *old, struct diff_side *new)
{
	struct text_span before = old->text, after = new->text;

	trim_common(&before, &after);
	size_t head = text_count_lines(old->text.start, (size_t)(before.start - old->text.start));
	size_t middle = text_count_lines(before.start, before.length);
	struct sequence a = { .is_changed = old->is_changed + head };
	struct sequence b = { .is_changed = new->is_changed + head };
	size_t id_count = number_lines(before, after, &a, &b);

	memset(a.is_changed, true, middle);
	memset(b.is_changed, true, text_count_lines(after.start, after.length));
	size_t kept = keep_most(a, b, id_count);

	free(a.each);
	free(b.each);
	return old->count - middle + kept;
}

/* How many of the next lines both sides keep. */
static size_t count_kept(const struct diff_side *old, const struct diff_side *new)
{
	size_t count = 0;

	while (old->at + count < old->count && !old->is_changed[old->at + count] &&
	       !new->is_changed[new->at + count])
		count++;
	return count;
}

static bool ends_after(const struct diff_side *old, const struct diff_side *new, size_t lines)
{
	return old->at + lines == old->count && new->at + lines == new->count;
}

/* Moves past a line, and appends it unless `out` is NULL. */
static void pass_line(struct diff_side *side, char sign, struct buf *out)
{
	struct text_span line = take_line(&side->text);

	side->at++;
	if (!out)
		return;
	buf_putc(out, sign);
	buf_append(out, line.start, line.length);
	if (line.start[line.length - 1] != '\n')
		buf_puts(out, "\n\\ No newline at end of file\n");
}

static void pass_kept(struct diff_side *old, struct diff_side *new, size_t count, struct buf *out)
{
	for (; count > 0; count--) {
		pass_line(old, ' ', out);
		pass_line(new, ' ', NULL);
	}
}

static void append_hunks(struct diff_side *old, struct diff_side *new, size_t context,
			 struct buf *out)
{
	for (size_t kept; !ends_after(old, new, kept = count_kept(old, new));) {
		AUTO_BUF struct buf body = { 0 };

		pass_kept(old, new, kept - MIN(kept, context), NULL);
		size_t x = old->at, y = new->at;

		kept = MIN(kept, context);
		do {
			pass_kept(old, new, kept, &body);
			while (old->is_changed[old->at])
				pass_line(old, '-', &body);
			while (new->is_changed[new->at])
				pass_line(new, '+', &body);
			kept = count_kept(old, new);
		} while (kept <= 2 * context && !ends_after(old, new, kept));
		pass_kept(old, new, MIN(kept, context), &body);
		buf_printf(out, "@@ -%zu,%zu +%zu,%zu @@\n", x + (old->at > x), old->at - x,
			   y + (new->at > y), new->at - y);
		buf_append(out, body.data, body.length);
	}
}

static struct diff_side side_of(const struct buf *text)
{
	size_t count = text_count_lines(text->data, text->length);

	return (struct diff_side){ .text = { buf_text(text), text->length },
				   .count = count,
				   .is_changed = xcalloc(count + 1, sizeof(bool)) };
}

struct line_counts line_diff(const struct buf *old, const struct buf *new, size_t context,
			     struct buf *hunks)
{
	struct diff_side a = side_of(old), b = side_of(new);
	size_t kept = mark_changes(&a, &b);

	if (hunks)
		append_hunks(&a, &b, context, hunks);
	free(a.is_changed);
	free(b.is_changed);
	return (struct line_counts){ b.count - kept, a.count - kept, kept };
}
