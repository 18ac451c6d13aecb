/* Kimi Code's stream-json: messages as in Chat Completions. Its errors go to stderr alone. */
#include "bridge/decoder.h"

static void on_assistant(struct transcript *transcript, const cJSON *message)
{
	AUTO_BUF struct buf text = { 0 };

	content_append_text(&text, json_get(message, "content"));
	transcript_request(transcript);
	transcript_append(transcript, CLI_TEXT, text.data);
	JSON_EACH(call, json_get(message, "tool_calls")) {
		const cJSON *function = json_get(call, "function");

		transcript_call(transcript, json_get_string(call, "id"),
				json_get_string(function, "name"), json_get(function, "arguments"));
	}
}

void decode_kimi(struct transcript *transcript, const cJSON *event)
{
	if (json_member_is(event, "role", "assistant")) {
		on_assistant(transcript, event);
	} else if (json_member_is(event, "role", "tool")) {
		transcript_result(transcript, json_get_string(event, "tool_call_id"), "ok",
				  json_get(event, "content"));
	} else if (json_member_is(event, "type", "turn.step.retrying")) {
		transcript_retry(transcript, json_get_integer(event, "status_code", 0),
				 json_get_string(event, "error_message"),
				 (int64_t)MIN(json_double(json_get(event, "delay_ms"), 0), 1e9));
	} else if (json_member_is(event, "type", "session.resume_hint")) {
		/* Only a run that has not failed prints this event. */
		transcript_session(transcript, json_get_string(event, "session_id"));
		transcript_finish(transcript);
		transcript->is_closed = true;
	}
}
