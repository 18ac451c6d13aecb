/* ZCode's stream-json. Its maker documents only the last line, which a failed run lacks. Some
 * builds are said to print Claude Code's events instead. */
#include "bridge/decoder.h"

void decode_zcode(struct transcript *transcript, const cJSON *event)
{
	const char *response = json_get_string(event, "response");

	if (!json_member_is(event, "type", "result") || !response) {
		decode_claude(transcript, event);
		return;
	}
	transcript_session(transcript, json_get_string(event, "sessionId"));
	transcript_replace(transcript, PROSE_TEXT, response);
	transcript_usage(transcript, decode_camel_usage(json_get(event, "usage")));
	transcript_finish(transcript);
	transcript->is_closed = true;
}
