/* The one object that a program of the user's may print in place of plain text. It does not close
 * the run, since a line of its log might look the same. */
#include "bridge/decoder.h"

void decode_summary(struct transcript *transcript, const cJSON *event)
{
	const cJSON *counts = json_get(event, "tokens");
	const char *text = json_get_string(event, "text");
	const char *error = decode_error_text(json_get(event, "error"));

	if (!text && !error)
		return;
	transcript_session(transcript, json_get_string(event, "sessionID"));
	transcript_replace(transcript, PROSE_TEXT, text);
	transcript_usage(transcript, (struct usage){ .known = cJSON_IsObject(counts),
						     .input = usage_count(counts, "input"),
						     .output = usage_count(counts, "output") });
	if (error && error[0])
		transcript_fail(transcript, FAULT_AGENT_FAILED, 0, error);
	else
		transcript_finish(transcript);
}
