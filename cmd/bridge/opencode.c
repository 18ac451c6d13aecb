/* The events of `opencode run --format json`, and of MiMo Code. No event closes a run. */
#include "bridge/decoder.h"

/* When a stream is cut, opencode repeats the request at once, without any limit. */
enum { CUT_STREAMS_MAX = 5 };

static void on_tool(struct transcript *transcript, const cJSON *part)
{
	const char *id = json_get_string(part, "callID");
	const cJSON *state = json_get(part, "state");
	const char *error = json_get_string_or(state, "error", "");
	bool is_denied = strstr(error, "rejected permission") || strstr(error, "specified a rule");

	transcript_call(transcript, id, json_get_string(part, "tool"), json_get(state, "input"));
	transcript_result(transcript, id,
			  json_member_is(state, "status", "completed") ? "ok" :
			  is_denied				       ? "denied" :
									 "error",
			  json_get(state, "output") ?: json_get(state, "error"));
}

static struct usage usage_of(const cJSON *part)
{
	const cJSON *counts = json_get(part, "tokens");

	return (struct usage){
		.known = cJSON_IsObject(counts),
		.input = usage_count(counts, "input"),
		.output = usage_count(counts, "output") + usage_count(counts, "reasoning"),
		.cache_read = usage_count(json_get(counts, "cache"), "read"),
		.cache_write = usage_count(json_get(counts, "cache"), "write"),
		.reasoning = usage_count(counts, "reasoning"),
		.cost_known = json_is_number(json_get(part, "cost")),
		.cost_usd = json_double(json_get(part, "cost"), 0),
	};
}

static void on_step_finish(struct transcript *transcript, const cJSON *part)
{
	const char *reason = json_get_string(part, "reason");

	transcript_usage(transcript, usage_of(part));
	/* After calls opencode goes on, even if the provider said "stop". */
	if (transcript->has_called || transcript->has_failed || text_equal(reason, "tool-calls"))
		return;
	if (text_equal(reason, "unknown")) {
		transcript_retry(transcript, 0, "the model's reply was cut off", 0);
		if (transcript->retries >= CUT_STREAMS_MAX)
			transcript->has_failed = transcript->is_abandoned = true;
		return;
	}
	decode_stop_reason(transcript, reason);
	transcript->is_closed = true;
}

static void on_error(struct transcript *transcript, const cJSON *error)
{
	const cJSON *data = json_get(error, "data");
	const char *text = decode_error_text(data) ?: decode_error_text(error);

	transcript_fail(transcript,
			json_member_is(error, "name", "ProviderAuthError") ? FAULT_AUTH_FAILED :
									     FAULT_AGENT_FAILED,
			json_get_integer(data, "statusCode", 0),
			text ?: json_get_string(error, "name"));
	/* opencode recovers from this error, by compacting the conversation. */
	transcript->is_closed = !json_member_is(error, "name", "ContextOverflowError");
}

void decode_opencode(struct transcript *transcript, const cJSON *event)
{
	const char *type = json_get_string(event, "type");
	const cJSON *part = json_get(event, "part");

	transcript_session(transcript, type ? json_get_string(event, "sessionID") : NULL);
	if (text_equal(type, "step_start"))
		transcript_request(transcript);
	else if (text_equal(type, "text"))
		transcript_append(transcript, CLI_TEXT, json_get_string(part, "text"));
	else if (text_equal(type, "reasoning"))
		transcript_append(transcript, CLI_REASONING, json_get_string(part, "text"));
	else if (text_equal(type, "tool_use"))
		on_tool(transcript, part);
	else if (text_equal(type, "step_finish"))
		on_step_finish(transcript, part);
	else if (text_equal(type, "error"))
		on_error(transcript, json_get(event, "error"));
}
