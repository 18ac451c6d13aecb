/* Light Markdown and line diffs, each against a property. */
#include <stdlib.h>

#include "base/line_diff.h"
#include "base/text.h"
#include "chat/diff.h"
#include "ui/prose.h"
#include "unit.h"

enum { ROUNDS = 5000 };

static size_t below(size_t limit)
{
	static uint32_t state = 1;

	state = state * 1664525 + 1013904223;
	return (state >> 16) % limit;
}

static char *styled(const struct strings *pieces, size_t width)
{
	struct buf out = { 0 };
	AUTO(screen_release) struct screen screen = screen_open(-1, &out);
	struct prose prose = { 0 };

	screen.is_live = screen.has_colour = true;
	screen.width = width;
	for (size_t i = 0; i < pieces->count; i++)
		prose_write(&prose, &screen, pieces->items[i]);
	prose_end(&prose, &screen);
	screen_end_line(&screen);
	return buf_detach(&out);
}

/* What is left without styles, blanks and the marks that may go. */
static char *substance(const char *text)
{
	struct buf kept = { 0 };

	for (; *text; text++)
		if (*text == '\033')
			text = strchr(text, 'm');
		else if (!strchr(" \n*#", *text))
			buf_putc(&kept, *text);
	return buf_detach(&kept);
}

TEST(markdown_is_the_same_however_it_is_cut)
{
	static const char *const atoms[] = { "*", "**", "`", "```", "~~~", "#",	 "-",	    "1",
					     ".", "/",	" ", " ",   "\n",  "日", "longword" };

	for (int round = 0; round < ROUNDS; round++) {
		AUTO_STRINGS struct strings pieces = { 0 }, whole = { 0 };
		AUTO_BUF struct buf text = { 0 };
		size_t width = 4 + below(40);

		for (size_t left = 1 + below(60); left > 0; left--) {
			strings_add(&pieces, atoms[below(COUNT_OF(atoms))]);
			buf_puts(&text, pieces.items[pieces.count - 1]);
		}
		strings_add(&whole, text.data);
		AUTO_FREE char *cut = styled(&pieces, width), *uncut = styled(&whole, width);
		AUTO_FREE char *shown = substance(cut), *said = substance(text.data);

		assert_string_equal(cut, uncut);
		assert_string_equal(shown, said);
	}
}

static void add_random_lines(struct buf *text)
{
	buf_puts(text, "");
	for (size_t left = below(30); left > 0; left--)
		buf_printf(text, "%zu\n", below(5));
}

/* The longest common subsequence of two texts from add_random_lines, by the textbook's table. */
static size_t most_kept(const struct buf *a, const struct buf *b)
{
	size_t longest[31][31] = { 0 };

	for (size_t i = 0; i < a->length / 2; i++)
		for (size_t j = 0; j < b->length / 2; j++)
			longest[i + 1][j + 1] = a->data[2 * i] == b->data[2 * j] ?
							longest[i][j] + 1 :
							MAX(longest[i][j + 1], longest[i + 1][j]);
	return longest[a->length / 2][b->length / 2];
}

/* With the whole text as context, the diff must spell out both sides. */
static struct line_counts checked_diff(const struct buf *before, const struct buf *after)
{
	AUTO_BUF struct buf hunks = { 0 }, old = { 0 }, new = { 0 };
	struct line_counts counts = line_diff(before, after, before->length, &hunks);
	size_t kept = 0;

	for (char *rest = hunks.data, *line; (line = strsep(&rest, "\n"));) {
		if (*line == ' ' || *line == '-')
			buf_printf(&old, "%s\n", line + 1);
		if (*line == ' ' || *line == '+')
			buf_printf(&new, "%s\n", line + 1);
		kept += *line == ' ';
	}
	if (text_equal(before->data, after->data)) {
		assert_int_equal(hunks.length, 0);
		return counts;
	}
	assert_string_equal(buf_text(&old), before->data);
	assert_string_equal(buf_text(&new), after->data);
	assert_int_equal(kept, counts.kept);
	return counts;
}

TEST(a_diff_is_a_shortest_one)
{
	for (int round = 0; round < ROUNDS; round++) {
		AUTO_BUF struct buf before = { 0 }, after = { 0 };
		AUTO_STRINGS struct strings diff = { 0 };
		struct line_counts shown = { 0 };

		add_random_lines(&before);
		add_random_lines(&after);
		diff_lines(&diff, before.data, after.data);
		for (size_t i = 0; i < diff.count; i++) {
			shown.added += *diff.items[i] == '+';
			shown.removed += *diff.items[i] == '-';
		}
		struct line_counts counts = checked_diff(&before, &after);

		assert_int_equal(counts.kept, most_kept(&before, &after));
		assert_int_equal(shown.added, counts.added);
		assert_int_equal(shown.removed, counts.removed);
	}
}

TEST(a_diff_stays_true_when_too_much_has_moved_to_search)
{
	AUTO_BUF struct buf before = { 0 }, after = { 0 };

	for (size_t i = 0; i < 30000; i++) {
		buf_printf(&before, "%zu\n}\n", i);
		buf_printf(&after, "%zu\n}\n", (i + 5000) % 30000);
	}
	assert_int_equal(checked_diff(&before, &after).added, 10000);
}

TEST(an_approval_shows_two_lines_of_context_and_marks_gaps)
{
	static const char *const expected[] = { "-a", "+@", " b", " c", "...",
						" e", " f", "-g", "+g" };
	AUTO_STRINGS struct strings diff = { 0 };

	diff_lines(&diff, "a\nb\nc\nd\ne\nf\ng", "@\nb\nc\nd\ne\nf\ng\n");
	assert_int_equal(diff.count, COUNT_OF(expected));
	for (size_t i = 0; i < diff.count; i++)
		assert_string_equal(diff.items[i], expected[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(markdown_is_the_same_however_it_is_cut),
		cmocka_unit_test(a_diff_is_a_shortest_one),
		cmocka_unit_test(a_diff_stays_true_when_too_much_has_moved_to_search),
		cmocka_unit_test(an_approval_shows_two_lines_of_context_and_marks_gaps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
