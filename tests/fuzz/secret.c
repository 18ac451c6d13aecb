/* The input is a secret file of each format. Every value is one line, and masking the file gives
 * the same text however it is cut into pieces. */
#include "fuzz.h"
#include "secret/parse.h"
#include "secret/set.h"

static void add(void *set, const char *prefix, const char *value)
{
	REQUIRE(value[0] && !strpbrk(value, "\r\n"));
	secret_set_add(set, prefix, value);
}

static void mask_in_pieces(const struct secret_set *set, struct buf *out, struct span text,
			   size_t piece)
{
	AUTO_BUF struct buf pending = { 0 };

	for (size_t at = 0; at < text.length; at += piece) {
		buf_append(&pending, text.bytes + at, MIN(piece, text.length - at));
		buf_drop_front(&pending,
			       secret_set_mask(set, out, pending.data, pending.length, true));
	}
	secret_set_mask(set, out, buf_text(&pending), pending.length, false);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
	AUTO(secret_set_release) struct secret_set set = { 0 };
	AUTO_BUF struct buf whole = { 0 }, in_pieces = { 0 };
	AUTO_STRINGS struct strings includes = { 0 };
	AUTO_FREE char *text = xstrndup(bytes, length);
	const struct secret_sink sink = { add, &set };

	for (enum secret_format format = SECRET_FORMAT_ENV; format <= SECRET_FORMAT_KEY; format++)
		secret_parse(format, bytes, length, &sink);
	secret_parse_variable(text, &sink);
	secret_list_includes(text, &includes);
	secret_set_mask(&set, &whole, bytes, length, false);
	mask_in_pieces(&set, &in_pieces, (struct span){ bytes, length }, 7);
	REQUIRE(whole.length == in_pieces.length &&
		memcmp(whole.data, in_pieces.data, whole.length) == 0);
	return 0;
}
