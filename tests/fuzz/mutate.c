/* Usage: TARGET SEED...
 * Stands in for libFuzzer in `make check`: runs each seed, and then the same few mutations of it
 * every time. */
#include "base/file.h"
#include "fuzz.h"

enum { MUTANTS_PER_SEED = 200, RUN_MAX = 24 };

static size_t below(size_t limit)
{
	static unsigned short state[3] = { 1, 2, 3 };

	return (size_t)nrand48(state) % limit;
}

/* Replaces a run of the text by another of its runs, or by one byte. */
static void mutate(struct buf *text)
{
	static const char TELLING[] = "\"\\{}[],:-0e\n\r $'`;|&<>()\x80\xC3\xED\xFF";
	size_t at = below(text->length + 1), from = below(text->length + 1);
	size_t resumes = at + below(2) * below(MIN(RUN_MAX, text->length - at) + 1);
	struct buf changed = { 0 };

	buf_append(&changed, buf_text(text), at);
	if (below(2))
		buf_putc(&changed, TELLING[below(sizeof TELLING)]);
	else
		buf_append(&changed, buf_text(text) + from,
			   below(MIN(RUN_MAX, text->length - from) + 1));
	buf_append(&changed, buf_text(text) + resumes, text->length - resumes);
	buf_release(text);
	*text = changed;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		AUTO_BUF struct buf seed = { 0 };
		struct error why;

		REQUIRE(file_read(argv[i], &seed, MIB, &why) == 0);
		fprintf(stderr, "%s\n", argv[i]);
		for (int mutant = 0; mutant <= MUTANTS_PER_SEED; mutant++) {
			AUTO_BUF struct buf text = { 0 };

			buf_append(&text, buf_text(&seed), seed.length);
			for (size_t changes = mutant ? 1 + below(3) : 0; changes > 0; changes--)
				mutate(&text);
			LLVMFuzzerTestOneInput(buf_text(&text), text.length);
		}
	}
	return argc > 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
