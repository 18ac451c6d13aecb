/* The first line names a family of events, and the rest is a CLI's output. However that is cut into
 * pieces, it gives the same events and outcome, and each result answers a call. */
#include "bridge/reader.h"
#include "fuzz.h"

struct translation {
	struct buf lines;
	cJSON *called; /* by id */
};

static int note(void *context, cJSON *taken, struct error *why)
{
	struct translation *translation = context;
	AUTO_JSON cJSON *event = taken;
	AUTO_FREE char *line = json_print(event);
	const char *id = json_get_string(event, "id");

	(void)why;
	require_writable(event);
	if (json_member_is(event, "type", "tool_call") && !json_get(translation->called, id))
		json_add_bool(translation->called, id, true);
	REQUIRE(!json_member_is(event, "type", "tool_result") || json_get(translation->called, id));
	buf_printf(&translation->lines, "%s\n", line);
	return 0;
}

static char *translate(const char *family, struct span output, size_t piece)
{
	AUTO_JSON cJSON *called = cJSON_CreateObject();
	AUTO(cli_totals_release) struct cli_totals totals = { 0 };
	struct translation translation = { .called = called };
	const struct bridge_mask mask = { 0 };
	AUTO(transcript_release)
	struct transcript transcript = { note, &translation, &totals, &mask };
	AUTO(cli_reader_release) struct cli_reader reader = cli_reader_open(&transcript, family);
	struct error why;

	for (size_t at = 0; at < output.length; at += piece)
		cli_reader_feed(&reader, output.bytes + at, MIN(piece, output.length - at));
	cli_reader_finish(&reader, true);
	buf_printf(&translation.lines, "%d %d\n", transcript.is_finished, transcript.has_failed);
	if (transcript.is_finished && !transcript.has_failed)
		free(transcript_take_answer(&transcript, &why));
	return buf_detach(&translation.lines);
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t length)
{
	struct span output = { bytes, length }, line;

	if (!next_line(&output, &line))
		return 0;
	AUTO_FREE char *family = xstrndup(line.bytes, line.length);
	AUTO_FREE char *whole = translate(family, output, length);
	AUTO_FREE char *in_pieces = translate(family, output, 3);

	REQUIRE(text_equal(whole, in_pieces));
	return 0;
}
