/* The events of `pi --mode json`. It exits with 0 whatever the model did. */
#include "bridge/decoder.h"

static struct usage usage_of(const cJSON *counts)
{
	const cJSON *cost = json_get(json_get(counts, "cost"), "total");

	return (struct usage){ .known = cJSON_IsObject(counts),
			       .input = usage_count(counts, "input"),
			       .output = usage_count(counts, "output"),
			       .cache_read = usage_count(counts, "cacheRead"),
			       .cache_write = usage_count(counts, "cacheWrite"),
			       .reasoning = usage_count(counts, "reasoning"),
			       .cost_known = json_is_number(cost),
			       .cost_usd = json_double(cost, 0) };
}

static void take_content(struct transcript *transcript, const cJSON *content)
{
	transcript_replace(transcript, CLI_TEXT, "");
	transcript_replace(transcript, CLI_REASONING, "");
	JSON_EACH(part, content) {
		transcript_append(transcript, CLI_TEXT, json_get_string(part, "text"));
		transcript_append(transcript, CLI_REASONING, json_get_string(part, "thinking"));
		if (json_member_is(part, "type", "toolCall"))
			transcript_call(transcript, json_get_string(part, "id"),
					json_get_string(part, "name"), json_get(part, "arguments"));
	}
}

static void on_reply(struct transcript *transcript, const cJSON *message)
{
	const char *reason = json_get_string(message, "stopReason");
	const char *error = json_get_string(message, "errorMessage");

	transcript_model(transcript, json_get_string(message, "model"));
	if (!error)
		take_content(transcript, json_get(message, "content"));
	transcript_usage(transcript, usage_of(json_get(message, "usage")));
	if (error)
		transcript_fail(transcript, FAULT_AGENT_FAILED, 0, error);
	else if (!text_equal(reason, "toolUse") && transcript->open_calls.count == 0)
		decode_stop_reason(transcript, reason);
}

static void on_piece(struct transcript *transcript, const cJSON *piece)
{
	if (json_member_is(piece, "type", "text_delta"))
		transcript_delta(transcript, CLI_TEXT, json_get_string(piece, "delta"));
	else if (json_member_is(piece, "type", "thinking_delta"))
		transcript_delta(transcript, CLI_REASONING, json_get_string(piece, "delta"));
}

void decode_pi(struct transcript *transcript, const cJSON *event)
{
	const char *type = json_get_string(event, "type");
	const cJSON *message = json_get(event, "message");

	if (text_equal(type, "session")) {
		transcript_session(transcript, json_get_string(event, "id"));
	} else if (text_equal(type, "turn_start")) {
		transcript_request(transcript);
	} else if (text_equal(type, "message_update")) {
		on_piece(transcript, json_get(event, "assistantMessageEvent"));
	} else if (text_equal(type, "message_end") &&
		   json_member_is(message, "role", "assistant")) {
		on_reply(transcript, message);
	} else if (text_equal(type, "message_end") &&
		   json_member_is(message, "role", "toolResult")) {
		transcript_result(transcript, json_get_string(message, "toolCallId"),
				  json_get_bool(message, "isError") ? "error" : "ok",
				  json_get(message, "content"));
	} else if (text_equal(type, "auto_retry_start")) {
		const char *reason = json_get_string(event, "errorMessage");

		transcript_retry(transcript, decode_status_in(reason), reason,
				 json_get_integer(event, "delayMs", 0));
	} else if (text_equal(type, "agent_end")) {
		transcript->is_closed = transcript->is_finished;
	} else if (text_equal(type, "agent_settled")) {
		if (json_get_bool(event, "aborted"))
			transcript_fail(transcript, FAULT_AGENT_FAILED, 0, "it was aborted");
		transcript->is_closed = true;
	}
}
