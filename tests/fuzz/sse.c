/* A stream of server-sent events means the same wherever it is cut. */
#include "http/sse.h"

#include "fuzz.h"

static int note_event(void *context, const char *name, const struct buf *data, struct error *why)
{
	(void)why;
	buf_printf(context, "%zu:%s%zu:", strlen(name), name, data->length);
	buf_append(context, buf_text(data), data->length);
	return 0;
}

static void read_in_pieces(const char *bytes, size_t length, size_t piece, struct buf *notes)
{
	struct sse sse = { .on_event = note_event, .context = notes };
	struct error why;

	for (size_t at = 0; at < length; at += piece)
		REQUIRE(sse_feed(&sse, bytes + at, MIN(piece, length - at), &why) == 0);
	REQUIRE(sse_finish(&sse, &why) == 0);
	buf_printf(notes, "%s %lld", buf_text(&sse.last_id), (long long)sse.retry_ms);
	sse_release(&sse);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
	AUTO_BUF struct buf whole = { 0 };

	read_in_pieces(bytes, length, length, &whole);
	for (size_t piece = 1; piece < 10; piece += 3) {
		AUTO_BUF struct buf cut = { 0 };

		read_in_pieces(bytes, length, piece, &cut);
		REQUIRE(cut.length == whole.length &&
			memcmp(cut.data, whole.data, cut.length) == 0);
	}
	return 0;
}
