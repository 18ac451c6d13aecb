/* Claude Code's stream-json, which Qwen Code prints too. */
#include "bridge/decoder.h"

/* Qwen Code asks this often for the rest of a cut reply. Then it reports success, whether or not
 * the last part was cut too. */
enum { QWEN_CONTINUATIONS_MAX = 3 };

static void on_system(struct transcript *transcript, const cJSON *event)
{
	transcript->continuations += json_get_bool(json_get(event, "data"), "preserveText");
	if (json_member_is(event, "subtype", "init"))
		transcript_model(transcript, json_get_string(event, "model"));
	else if (json_member_is(event, "subtype", "api_retry") ||
		 json_member_is(event, "subtype", "retry"))
		transcript_retry(
			transcript, json_get_integer(event, "error_status", 0),
			json_get_string_or(event, "error", "the request failed"),
			(int64_t)MIN(json_double(json_get(event, "retry_delay_ms"), 0), 1e9));
}

static void on_piece(struct transcript *transcript, const cJSON *piece)
{
	const cJSON *delta = json_get(piece, "delta");

	if (json_member_is(piece, "type", "message_start"))
		transcript->continuations = 0;
	if (json_member_is(json_get(piece, "content_block"), "type", "text"))
		transcript_remark(transcript);
	transcript_delta(transcript, CLI_TEXT, json_get_string(delta, "text"));
	transcript_delta(transcript, CLI_REASONING, json_get_string(delta, "thinking"));
	/* The CLI asks for the rest of a cut reply, and its result holds only that rest. */
	if (json_member_is(delta, "stop_reason", "max_tokens"))
		transcript_continue(transcript);
}

static void on_assistant(struct transcript *transcript, const cJSON *event)
{
	const cJSON *message = json_get(event, "message");

	/* This message looks like an answer, but is an error or an incomplete reply. */
	if (json_member_is(message, "model", "<synthetic>") || json_get_bool(event, "aborted"))
		return;
	JSON_EACH(block, json_get(message, "content")) {
		if (json_member_is(block, "type", "text")) {
			if (transcript->reply[CLI_TEXT].shown == 0)
				transcript_remark(transcript);
			transcript_replace(transcript, CLI_TEXT, json_get_string(block, "text"));
		} else if (json_member_is(block, "type", "thinking")) {
			transcript_replace(transcript, CLI_REASONING,
					   json_get_string(block, "thinking"));
		} else if (json_member_is(block, "type", "tool_use")) {
			transcript_call(transcript, json_get_string(block, "id"),
					json_get_string(block, "name"), json_get(block, "input"));
		}
	}
}

static const char *status_of(const cJSON *event, const cJSON *block)
{
	if (!json_get_bool(block, "is_error"))
		return "ok";
	JSON_EACH(meta, json_get(event, "tool_result_meta"))
		if (json_member_is(meta, "id", json_get_string(block, "tool_use_id")) &&
		    json_member_is(json_get(meta, "permission_decision"), "decision", "reject"))
			return "denied";
	return "error";
}

static void on_user(struct transcript *transcript, const cJSON *event)
{
	JSON_EACH(block, json_get(json_get(event, "message"), "content"))
		if (json_member_is(block, "type", "tool_result"))
			transcript_result(transcript, json_get_string(block, "tool_use_id"),
					  status_of(event, block), json_get(block, "content"));
}

static struct usage usage_of(const struct transcript *transcript, const cJSON *result)
{
	const cJSON *counts = json_get(result, "usage");
	const cJSON *recent = json_get(result, "model_usage_since_last_result");
	struct usage usage = {
		.known = cJSON_IsObject(counts),
		.input = usage_count(counts, "input_tokens"),
		.output = usage_count(counts, "output_tokens"),
		.cache_read = usage_count(counts, "cache_read_input_tokens"),
		.cache_write = usage_count(counts, "cache_creation_input_tokens"),
		.reasoning =
			usage_count(json_get(counts, "output_tokens_details"), "thinking_tokens"),
		.cost_known = json_is_number(json_get(result, "total_cost_usd")),
	};

	/* total_cost_usd is that of the whole session. */
	JSON_EACH(model, recent)
		usage.cost_usd += json_double(json_get(model, "costUSD"), 0);
	if (!recent)
		usage.cost_usd = json_double(json_get(result, "total_cost_usd"), 0) -
				 (transcript->is_resumed ? transcript->totals->usage.cost_usd : 0);
	/* Qwen Code counts as OpenAI does, with the cached tokens among the input. */
	if (usage.cache_read > 0 &&
	    usage_count(counts, "total_tokens") == usage.input + usage.output)
		usage.input = MAX(usage.input - usage.cache_read, 0);
	return usage;
}

static void on_result(struct transcript *transcript, const cJSON *result)
{
	const char *text = json_get_string(result, "result");
	int64_t denials = cJSON_GetArraySize(json_get(result, "permission_denials"));

	transcript->totals->denials = MAX(transcript->totals->denials, denials);
	/* After an error of the API, the subtype is still "success". */
	if (json_get_bool(result, "is_error") || !json_member_is(result, "subtype", "success")) {
		text = text ?: decode_error_text(json_get(result, "error"));
		text = text ?: json_string(json_first(json_get(result, "errors")));
		transcript_fail(transcript,
				json_member_is(result, "subtype", "error_max_turns") ?
					FAULT_STEP_LIMIT :
					FAULT_AGENT_FAILED,
				json_get_integer(result, "api_error_status", 0),
				text ?: json_get_string(result, "subtype"));
	} else if (transcript->continuations >= QWEN_CONTINUATIONS_MAX) {
		transcript_fail(transcript, FAULT_OUTPUT_TRUNCATED, 0,
				"the answer was cut again and again, and may still lack its end");
	} else {
		transcript_replace(transcript, CLI_TEXT, text);
		decode_stop_reason(transcript, json_get_string_or(result, "stop_reason", "stop"));
	}
	transcript_usage(transcript, usage_of(transcript, result));
	transcript->is_closed = true;
}

void decode_claude(struct transcript *transcript, const cJSON *event)
{
	/* What a subagent does is part of the call that started it. */
	if (json_get_string(event, "parent_tool_use_id") || !json_get(event, "type"))
		return;
	/* A CLI that fails to start reports an id for a session that does not exist. */
	if (!json_get(event, "startup_failure_reason"))
		transcript_session(transcript, json_get_string(event, "session_id"));
	if (json_member_is(event, "type", "system"))
		on_system(transcript, event);
	else if (json_member_is(event, "type", "stream_event"))
		on_piece(transcript, json_get(event, "event"));
	else if (json_member_is(event, "type", "assistant"))
		on_assistant(transcript, event);
	else if (json_member_is(event, "type", "user"))
		on_user(transcript, event);
	else if (json_member_is(event, "type", "result"))
		on_result(transcript, event);
}

/* ZCode's stream-json. Its maker documents only the last line, which a failed run lacks. Some
 * builds are said to print Claude Code's events instead. */
void decode_zcode(struct transcript *transcript, const cJSON *event)
{
	const char *response = json_get_string(event, "response");

	if (!json_member_is(event, "type", "result") || !response) {
		decode_claude(transcript, event);
		return;
	}
	transcript_session(transcript, json_get_string(event, "sessionId"));
	transcript_replace(transcript, CLI_TEXT, response);
	transcript_usage(transcript, decode_camel_usage(json_get(event, "usage")));
	transcript_finish(transcript);
	transcript->is_closed = true;
}
