/* Light Markdown and the diff of an approval, each against a property, on random input. */
#include <stdlib.h>

#include "base/text.h"
#include "chat/diff.h"
#include "common/diffstat.h"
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

TEST(a_diff_is_a_shortest_one)
{
	for (int round = 0; round < ROUNDS; round++) {
		AUTO_BUF struct buf before = { 0 }, after = { 0 };
		AUTO_STRINGS struct strings diff = { 0 };
		struct diffstat shown = { 0 };

		add_random_lines(&before);
		add_random_lines(&after);
		diff_lines(&diff, before.data, after.data);
		for (size_t i = 0; i < diff.count; i++) {
			shown.added += *diff.items[i] == '+';
			shown.removed += *diff.items[i] == '-';
		}
		assert_int_equal(shown.added, diffstat(&before, &after).added);
		assert_int_equal(shown.removed, diffstat(&before, &after).removed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(markdown_is_the_same_however_it_is_cut),
		cmocka_unit_test(a_diff_is_a_shortest_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
