/* The events of DeepSeek Harness under `--profile headless --json`. */
#include "bridge/decoder.h"

static void on_turn_end(struct transcript *transcript, const cJSON *reason)
{
	const cJSON *error = json_get(reason, "error");

	if (error)
		transcript_fail(transcript, FAULT_AGENT_FAILED,
				json_get_integer(error, "status", 0), decode_error_text(error));
	else
		decode_stop_reason(transcript, json_get_string(reason, "kind"));
}

/* A failed turn ends in this event too. Earlier text may have been cut; this event has all of it.
 */
static void on_final(struct transcript *transcript, const cJSON *event)
{
	bool was_completed = transcript->is_finished;

	transcript_replace(transcript, CLI_TEXT, json_get_string(event, "text"));
	if (json_get(event, "reason"))
		on_turn_end(transcript, json_get(event, "reason"));
	else if (was_completed)
		transcript_finish(transcript);
	transcript->is_closed = true;
}

void decode_dsh(struct transcript *transcript, const cJSON *event)
{
	const char *type = json_get_string(event, "type");
	const char *phase = text_equal(type, "status") ? json_get_string(event, "phase") : NULL;

	if (text_equal(type, "session"))
		transcript_session(transcript, json_get_string(event, "sessionId"));
	else if (text_equal(phase, "step_start"))
		transcript_request(transcript);
	else if (text_equal(phase, "step_end"))
		transcript_usage(transcript, decode_camel_usage(json_get(event, "usage")));
	else if (text_equal(phase, "turn_end"))
		on_turn_end(transcript, json_get(event, "reason"));
	else if (text_equal(type, "text") || text_equal(type, "thinking"))
		transcript_append(transcript, text_equal(type, "text") ? CLI_TEXT : CLI_REASONING,
				  json_get_string(event, "text"));
	else if (text_equal(type, "tool_call"))
		transcript_call(transcript, json_get_string(event, "callId"),
				json_get_string(event, "tool"), json_get(event, "input"));
	else if (text_equal(type, "tool_result"))
		transcript_result(transcript, json_get_string(event, "callId"),
				  json_member_is(event, "status", "completed") ? "ok" : "error",
				  json_get(event, "result"));
	else if (text_equal(type, "error"))
		transcript_fail(transcript, FAULT_AGENT_FAILED, 0, decode_error_text(event));
	else if (text_equal(type, "final"))
		on_final(transcript, event);
}
