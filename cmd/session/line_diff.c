#include "session/line_diff.h"

#include <stdlib.h>
#include <string.h>

#include "base/table.h"

enum { CONTEXT = 3, EDITS_MAX = 1024 };

struct text_line {
	const char *start;
	size_t length;
	uint64_t hash;
	bool is_kept;
};

struct diff_side {
	struct text_line *lines;
	size_t count;
	struct text_line **shared; /* those that the other side may have too */
	size_t shared_count;
};

static void side_release(struct diff_side *side)
{
	free(side->lines);
	free(side->shared);
}

static void split(const struct buf *text, struct diff_side *side)
{
	for (size_t at = 0; at < text->length;) {
		struct text_line line = { text->data + at };

		do
			line.hash =
				hash_mix(line.hash + 1, (unsigned char)line.start[line.length++]);
		while (++at < text->length && line.start[line.length - 1] != '\n');
		*PUSH(side->lines, side->count) = line;
	}
}

/* A line that only one side has cannot be kept, and leaving it out shortens the search. */
static void find_shared(struct diff_side *side, const struct diff_side *other)
{
	size_t size = 32 * other->count + 1;
	AUTO_FREE uint8_t *bits = xcalloc(size / 8 + 1, 1);

	for (size_t i = 0; i < other->count; i++) {
		size_t bit = other->lines[i].hash % size;

		bits[bit / 8] |= (uint8_t)(1 << bit % 8);
	}
	for (size_t i = 0; i < side->count; i++) {
		size_t bit = side->lines[i].hash % size;

		if (bits[bit / 8] >> bit % 8 & 1)
			*PUSH(side->shared, side->shared_count) = &side->lines[i];
	}
}

static bool same_line(const struct text_line *a, const struct text_line *b)
{
	return a->hash == b->hash && a->length == b->length &&
	       memcmp(a->start, b->start, a->length) == 0;
}

/* reach[] has the furthest x on the diagonal k = x - y after d edits. */
#define REACH(d, k) reach[(d) * ((d) + 1) / 2 + ((k) + (d)) / 2]

static bool comes_by_insertion(const int *reach, int d, int k)
{
	return k == -d || (k != d && REACH(d - 1, k - 1) < REACH(d - 1, k + 1));
}

static int start_of(const int *reach, int d, int k)
{
	if (d == 0)
		return 0;
	return comes_by_insertion(reach, d, k) ? REACH(d - 1, k + 1) : REACH(d - 1, k - 1) + 1;
}

/* Myers's search, from (*x0, *y0). After EDITS_MAX edits it settles for the furthest point. Marks
 * the lines that are kept on the way, and moves the start there. */
static void search(const struct diff_side *old, const struct diff_side *new, size_t *x0, size_t *y0)
{
	struct text_line **a = old->shared + *x0, **b = new->shared + *y0;
	int n = (int)(old->shared_count - *x0), m = (int)(new->shared_count - *y0);
	int limit = MIN(n + m, EDITS_MAX), best = -1, best_d = 0, best_k = 0;
	AUTO_FREE int *reach = xcalloc((size_t)((limit + 1) * (limit + 2) / 2), sizeof *reach);

	for (int d = 0; d <= limit && best < n + m; d++)
		for (int k = -d; k <= d; k += 2) {
			int x = start_of(reach, d, k);

			while (x < n && x - k < m && same_line(a[x], b[x - k]))
				x++;
			REACH(d, k) = x;
			if (x <= n && x - k <= m && 2 * x - k > best) {
				best = 2 * x - k;
				best_d = d;
				best_k = k;
			}
		}
	*x0 += (size_t)REACH(best_d, best_k);
	*y0 += (size_t)(REACH(best_d, best_k) - best_k);
	for (int d = best_d, k = best_k; d >= 0; d--) {
		for (int x = start_of(reach, d, k); x < REACH(d, k); x++)
			a[x]->is_kept = b[x - k]->is_kept = true;
		if (d > 0)
			k += comes_by_insertion(reach, d, k) ? 1 : -1;
	}
}

static bool is_changed(const struct diff_side *side, size_t index)
{
	return index < side->count && !side->lines[index].is_kept;
}

/* How many lines from here on both sides keep. */
static size_t count_kept(const struct diff_side *old, size_t x, const struct diff_side *new,
			 size_t y)
{
	size_t count = 0;

	while (x + count < old->count && !is_changed(old, x + count) && !is_changed(new, y + count))
		count++;
	return count;
}

static void append_line(struct buf *out, char sign, const struct text_line *line)
{
	buf_putc(out, sign);
	buf_append(out, line->start, line->length);
	if (line->start[line->length - 1] != '\n')
		buf_puts(out, "\n\\ No newline at end of file\n");
}

static void append_hunks(const struct diff_side *old, const struct diff_side *new, struct buf *out)
{
	for (size_t x = 0, y = 0, kept = count_kept(old, 0, new, 0);
	     x + kept < old->count || y + kept < new->count; kept = count_kept(old, x, new, y)) {
		AUTO_BUF struct buf body = { 0 };
		size_t shown = MIN(kept, CONTEXT);
		size_t first_x = x += kept - shown, first_y = y += kept - shown;

		for (bool is_last = false;; shown = is_last ? MIN(kept, CONTEXT) : kept) {
			for (; shown > 0; shown--, y++)
				append_line(&body, ' ', &old->lines[x++]);
			if (is_last)
				break;
			while (is_changed(old, x))
				append_line(&body, '-', &old->lines[x++]);
			while (is_changed(new, y))
				append_line(&body, '+', &new->lines[y++]);
			kept = count_kept(old, x, new, y);
			is_last = kept > (size_t)2 * CONTEXT ||
				  (x + kept == old->count && y + kept == new->count);
		}
		buf_printf(out, "@@ -%zu,%zu +%zu,%zu @@\n", first_x + (x > first_x), x - first_x,
			   first_y + (y > first_y), y - first_y);
		buf_append(out, body.data, body.length);
	}
}

struct line_counts line_diff(const struct buf *old, const struct buf *new, struct buf *hunks)
{
	AUTO(side_release) struct diff_side a = { 0 }, b = { 0 };
	size_t kept = 0;

	split(old, &a);
	split(new, &b);
	find_shared(&a, &b);
	find_shared(&b, &a);
	for (size_t x = 0, y = 0; x < a.shared_count && y < b.shared_count;)
		search(&a, &b, &x, &y);
	for (size_t i = 0; i < a.count; i++)
		kept += a.lines[i].is_kept;
	if (hunks)
		append_hunks(&a, &b, hunks);
	return (struct line_counts){ b.count - kept, a.count - kept, kept };
}
