/* The stream-json and json formats of MiniMax Code's `mcode exec`, which agent-exec prints too. */
#include "bridge/decoder.h"

static void on_tool(struct transcript *transcript, const cJSON *item, bool is_completed)
{
	const cJSON *call = json_get(item, "toolCall");
	const char *id = json_get_string(item, "id");
	const cJSON *error = json_get(call, "error");
	bool has_failed =
		(error && !cJSON_IsNull(error)) || json_member_is(call, "status", "failed");

	/* In earlier states, the call's input may be incomplete. */
	if (!is_completed)
		return;
	transcript_call(transcript, id, json_get_string(call, "name"), json_get(call, "input"));
	transcript_result(transcript, id,
			  json_member_is(call, "status", "denied") ? "denied" :
			  has_failed				   ? "error" :
								     "ok",
			  json_get(call, "output") ?: error);
}

static void on_item(struct transcript *transcript, const cJSON *item, bool is_completed)
{
	enum cli_text_kind kind =
		json_member_is(item, "type", "reasoning") ? CLI_REASONING : CLI_TEXT;

	if (json_member_is(item, "type", "tool_call")) {
		on_tool(transcript, item, is_completed);
	} else if (json_get_bool(item, "discarded")) {
		transcript_retry(transcript, 0, "the reply was discarded", 0);
	} else {
		transcript_delta(transcript, kind, json_get_string(item, "contentDelta"));
		transcript_replace(transcript, kind, json_get_string(item, "content"));
	}
}

static enum fault fault_of(const cJSON *result)
{
	if (json_member_is(result, "status", "limit_exceeded"))
		return FAULT_STEP_LIMIT;
	if (json_member_is(result, "status", "timeout"))
		return FAULT_TIMEOUT;
	return json_member_is(json_get(result, "error"), "category", "config") ? FAULT_BAD_CONFIG :
										 FAULT_AGENT_FAILED;
}

/* mcode's exit status may be 0 after a failure. */
static void on_result(struct transcript *transcript, const cJSON *result)
{
	const cJSON *output = json_get(result, "output");
	const char *error = decode_error_text(json_get(result, "error"));
	AUTO_FREE char *printed = output && !cJSON_IsString(output) ? json_print(output) : NULL;

	transcript_session(transcript, json_get_string(result, "sessionId"));
	transcript_model(transcript, json_get_string(json_get(result, "model"), "modelId"));
	if (json_member_is(result, "status", "succeeded") && !error) {
		transcript_replace(transcript, CLI_TEXT, printed ?: json_string(output));
		transcript_finish(transcript);
	} else {
		transcript_fail(transcript, fault_of(result), 0,
				error ?: json_get_string(result, "status"));
	}
	transcript_usage(transcript, decode_camel_usage(json_get(result, "usage")));
	transcript->totals->usage_incomplete |= json_get_bool(result, "usageIncomplete");
	transcript->is_closed = true;
}

void decode_mcode(struct transcript *transcript, const cJSON *event)
{
	const char *type = json_get_string_or(event, "type", "");

	if (text_after(type, "session."))
		transcript_session(transcript, json_get_string(event, "sessionId"));
	else if (text_after(type, "item."))
		on_item(transcript, json_get(event, "item"), text_equal(type, "item.completed"));
	else if (text_equal(type, "exec.completed"))
		on_result(transcript, json_get(event, "result"));
	else if (text_equal(type, "exec.result"))
		on_result(transcript, event);
}
