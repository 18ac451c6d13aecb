/* The lines that a shortest diff keeps are a longest common subsequence; only its length matters.
 */
#include "common/diffstat.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"

#define NONE UINT32_MAX

/* Enough for a search through about 10,000 edits. */
enum { SEARCH_STEPS = 50 * 1000 * 1000, SEARCH_STEPS_PER_LINE = 16 };

struct text_span {
	const char *start;
	size_t length;
};

/* Lines as numbers, equal for equal text. */
struct sequence {
	uint32_t *ids;
	size_t count;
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

size_t diffstat_count_lines(const char *text, size_t length)
{
	size_t count = 0;

	for (struct text_span rest = { text, length }; rest.length > 0; count++)
		take_line(&rest);
	return count;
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
	size_t line_count = diffstat_count_lines(before.start, before.length), id_count = 0;
	/* The keys of `before`, and room for one of `after`. */
	AUTO_FREE char *keys = xmalloc(before.length + line_count + after.length + 4);
	AUTO_FREE bool *is_shared = xcalloc(line_count + 1, sizeof *is_shared);
	AUTO(table_release) struct table lines = { 0 }; /* from a key to &is_shared[id] */
	char *key = keys;
	size_t shared = 0;

	while (before.length > 0) {
		size_t size = write_key(key, take_line(&before));
		const bool *line = table_get(&lines, key);

		if (!line) {
			line = &is_shared[id_count++];
			table_put(&lines, key, line);
			key += size;
		}
		*PUSH(a->ids, a->count) = (uint32_t)(line - is_shared);
	}
	while (after.length > 0) {
		write_key(key, take_line(&after));
		bool *line = table_get(&lines, key);

		if (line) {
			*PUSH(b->ids, b->count) = (uint32_t)(line - is_shared);
			*line = true;
		}
	}
	for (size_t i = 0; i < a->count; i++)
		if (is_shared[a->ids[i]])
			a->ids[shared++] = a->ids[i];
	a->count = shared;
	return id_count;
}

/* Myers's search, which is quick for few edits. Returns the lines kept, or 0 with no steps left. */
static size_t keep_by_search(struct sequence a, struct sequence b, ptrdiff_t *steps_left)
{
	ptrdiff_t n = (ptrdiff_t)a.count, m = (ptrdiff_t)b.count;

	if (n == 0 || m == 0)
		return 0;
	AUTO_FREE int32_t *storage = xcalloc(2 * (a.count + b.count) + 3, sizeof *storage);
	int32_t *reach = storage + n + m + 1; /* the furthest x on each diagonal, k = x - y */

	for (ptrdiff_t edits = 0; *steps_left > 0; edits++) {
		for (ptrdiff_t k = -edits; k <= edits && --*steps_left > 0; k += 2) {
			bool inserts = k == -edits || (k != edits && reach[k - 1] < reach[k + 1]);
			ptrdiff_t x = inserts ? reach[k + 1] : reach[k - 1] + 1;

			for (; x < n && x - k < m && a.ids[x] == b.ids[x - k]; x++)
				--*steps_left;
			if (x >= n && x - k >= m)
				return (size_t)(n + m - edits) / 2;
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
		next_copy[i] = unpaired[a.ids[i]];
		unpaired[a.ids[i]] = (uint32_t)i;
	}
	for (size_t i = 0; i < b.count; i++) {
		partners[i] = unpaired[b.ids[i]];
		if (partners[i] != NONE && how == UNIQUE_LINES && next_copy[partners[i]] != NONE)
			partners[i] = NONE;
		if (partners[i] != NONE)
			unpaired[b.ids[i]] = next_copy[partners[i]];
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
	struct sequence rest = { lines->ids + index + 1, lines->count - index - 1 };

	lines->count = index;
	return rest;
}

/* As in patience diff: keeps the most pairs that are in order, and searches only between them. */
static size_t keep_by_pairing(struct sequence a, struct sequence b, size_t id_count,
			      enum pairing how, ptrdiff_t steps_left)
{
	AUTO_FREE uint32_t *partners = pair_up(a, b, id_count, how);
	AUTO_FREE uint32_t *previous = xcalloc(b.count, sizeof *previous);
	size_t kept = 0;

	for (uint32_t i = find_chain(partners, b.count, previous); i != NONE; i = previous[i])
		kept += 1 + keep_by_search(split_at(&a, partners[i]), split_at(&b, i), &steps_left);
	return kept + keep_by_search(a, b, &steps_left);
}

struct diffstat diffstat(const struct buf *before, const struct buf *after)
{
	struct text_span old = { buf_text(before), before->length };
	struct text_span new = { buf_text(after), after->length };
	struct sequence a = { 0 }, b = { 0 };

	trim_common(&old, &new);
	size_t id_count = number_lines(old, new, &a, &b);
	ptrdiff_t steps = SEARCH_STEPS + SEARCH_STEPS_PER_LINE * (ptrdiff_t)(a.count + b.count);
	ptrdiff_t steps_left = steps;
	size_t kept = keep_by_search(a, b, &steps_left);

	if (kept == 0 && steps_left <= 0) {
		size_t like_code = keep_by_pairing(a, b, id_count, UNIQUE_LINES, steps);
		size_t like_data = keep_by_pairing(a, b, id_count, NTH_COPY_WITH_NTH, steps);

		kept = MAX(like_code, like_data);
	}
	free(a.ids);
	free(b.ids);
	return (struct diffstat){ .added = diffstat_count_lines(new.start, new.length) - kept,
				  .removed = diffstat_count_lines(old.start, old.length) - kept };
}
