/* The first line names a family of events, and the rest is a CLI's output. However that is cut into
 * pieces, it gives the same events and verdict, and each result answers a call. */
#include "bridge/reader.h"
#include "fuzz.h"

struct retelling {
	struct buf lines;
	cJSON *called; /* by id */
};

static int note(void *context, cJSON *taken, struct error *why)
{
	struct retelling *retelling = context;
	AUTO_JSON cJSON *event = taken;
	AUTO_FREE char *line = json_print(event);
	const char *id = json_get_string(event, "id");

	(void)why;
	require_writable(event);
	if (json_member_is(event, "type", "tool_call") && !json_get(retelling->called, id))
		json_add_bool(retelling->called, id, true);
	REQUIRE(!json_member_is(event, "type", "tool_result") || json_get(retelling->called, id));
	buf_printf(&retelling->lines, "%s\n", line);
	return 0;
}

static char *retell(const char *family, struct span output, size_t piece)
{
	AUTO_JSON cJSON *called = cJSON_CreateObject();
	AUTO(totals_release) struct totals totals = { 0 };
	struct retelling retelling = { .called = called };
	const struct strings secrets = { 0 };
	AUTO(transcript_release)
	struct transcript transcript = { note, &retelling, &totals, &secrets };
	AUTO(reader_release) struct reader reader = reader_open(&transcript, family);
	struct error why;

	for (size_t at = 0; at < output.length; at += piece)
		reader_feed(&reader, output.bytes + at, MIN(piece, output.length - at));
	reader_finish(&reader, true);
	buf_printf(&retelling.lines, "%d %d\n", transcript.is_finished, transcript.has_failed);
	if (transcript.is_finished && !transcript.has_failed)
		free(transcript_take_answer(&transcript, &why));
	return buf_detach(&retelling.lines);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
	struct span output = { bytes, length }, line;

	if (!next_line(&output, &line))
		return 0;
	AUTO_FREE char *family = xstrndup(line.bytes, line.length);
	AUTO_FREE char *whole = retell(family, output, length);
	AUTO_FREE char *in_pieces = retell(family, output, 3);

	REQUIRE(text_equal(whole, in_pieces));
	return 0;
}
