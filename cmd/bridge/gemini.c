/* Gemini CLI's stream-json, and the one document of its json format. */
#include "bridge/decoder.h"

static void on_tool_result(struct transcript *transcript, const cJSON *event)
{
	const cJSON *error = json_get(event, "error");

	transcript_result(transcript, json_get_string(event, "tool_id"),
			  json_member_is(event, "status", "success")	    ? "ok" :
			  json_member_is(error, "type", "policy_violation") ? "denied" :
									      "error",
			  json_get(event, "output") ?: json_get(error, "message"));
}

/* The output is the rest of the total, since output_tokens leaves out the thoughts. */
static struct usage usage_of(const cJSON *counts, const char *prompt, const char *output,
			     const char *total)
{
	struct usage usage = { .known = json_is_number(json_get(counts, prompt)),
			       .cache_read = usage_count(counts, "cached") };

	usage_take_prompt(&usage, counts, prompt);
	usage.output = MAX(usage_count(counts, output),
			   usage_count(counts, total) - usage_count(counts, prompt));
	usage.reasoning = usage.output - usage_count(counts, output);
	return usage;
}

static void finish(struct transcript *transcript, const cJSON *event, bool has_succeeded)
{
	const char *text = decode_error_text(json_get(event, "error"));

	if (text || (!has_succeeded && !transcript->has_failed))
		transcript_fail(transcript, FAULT_AGENT_FAILED,
				json_get_integer(json_get(event, "error"), "code", 0), text);
	else if (!transcript->has_failed)
		transcript_finish(transcript);
	transcript->is_closed = true;
}

static void on_document(struct transcript *transcript, const cJSON *document)
{
	struct usage sum = { 0 };

	JSON_EACH(model, json_get(json_get(document, "stats"), "models")) {
		struct usage part =
			usage_of(json_get(model, "tokens"), "prompt", "candidates", "total");

		usage_add(&sum, &part);
	}
	transcript_session(transcript, json_get_string(document, "session_id"));
	transcript_replace(transcript, CLI_TEXT, json_get_string(document, "response"));
	transcript_usage(transcript, sum);
	finish(transcript, document, !json_get(document, "error"));
}

void decode_gemini(struct transcript *transcript, const cJSON *event)
{
	const char *type = json_get_string(event, "type");
	const char *message = json_get_string_or(event, "message", "");

	if (text_equal(type, "init")) {
		transcript_session(transcript, json_get_string(event, "session_id"));
		transcript_model(transcript, json_get_string(event, "model"));
	} else if (text_equal(type, "message") && json_member_is(event, "role", "assistant")) {
		transcript_delta(transcript, CLI_TEXT, json_get_string(event, "content"));
	} else if (text_equal(type, "tool_use")) {
		transcript_call(transcript, json_get_string(event, "tool_id"),
				json_get_string(event, "tool_name"), json_get(event, "parameters"));
	} else if (text_equal(type, "tool_result")) {
		on_tool_result(transcript, event);
	} else if (text_equal(type, "error") && text_after(message, "Loop detected")) {
		/* Only a warning, and the result will say "success". */
		transcript_fail(transcript, FAULT_LOOP_DETECTED, 0, message);
	} else if (text_equal(type, "error") && json_member_is(event, "severity", "error")) {
		transcript_fail(transcript, FAULT_AGENT_FAILED, 0, message);
	} else if (text_equal(type, "result")) {
		transcript_usage(transcript, usage_of(json_get(event, "stats"), "input_tokens",
						      "output_tokens", "total_tokens"));
		finish(transcript, event, json_member_is(event, "status", "success"));
	} else if (!type && json_get(event, "response") && json_get(event, "stats")) {
		on_document(transcript, event);
	}
}
