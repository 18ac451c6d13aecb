/* The events of `codex exec --json`. */
#include "bridge/decoder.h"

/* An item holds a call and its outcome side by side. */
static void on_tool(struct transcript *transcript, const cJSON *item, bool is_completed)
{
	static const char *const inputs[] = { "command", "changes",   "query", "server",
					      "tool",	 "arguments", "prompt" };
	const char *id = json_get_string(item, "id");
	AUTO_JSON cJSON *arguments = cJSON_CreateObject();
	const cJSON *output = json_get(item, "aggregated_output");

	for (size_t i = 0; i < COUNT_OF(inputs); i++)
		json_add_copy(arguments, inputs[i], json_get(item, inputs[i]));
	if (!json_first(arguments))
		return;
	transcript_call(transcript, id, json_get_string(item, "type"), arguments);
	if (!is_completed)
		return;
	output = output ?: json_get(json_get(item, "result"), "content");
	transcript_result(transcript, id,
			  json_member_is(item, "status", "declined") ? "denied" :
			  json_member_is(item, "status", "failed")   ? "error" :
								       "ok",
			  output ?: json_get(json_get(item, "error"), "message"));
}

static void on_item(struct transcript *transcript, const cJSON *item, bool is_completed)
{
	const char *text = is_completed ? json_get_string(item, "text") : NULL;

	if (json_member_is(item, "type", "reasoning")) {
		transcript_append(transcript, CLI_REASONING, text);
	} else if (!json_member_is(item, "type", "agent_message")) {
		on_tool(transcript, item, is_completed);
	} else if (text) {
		transcript_remark(transcript);
		transcript_append(transcript, CLI_TEXT, text);
	}
}

/* The counts are those of the whole thread. */
static struct usage usage_of(const struct transcript *transcript, const cJSON *counts)
{
	struct usage before =
		transcript->is_resumed ? transcript->totals->usage : (struct usage){ 0 };
	struct usage total = { .cache_read = usage_count(counts, "cached_input_tokens"),
			       .cache_write = usage_count(counts, "cache_write_input_tokens") };

	usage_take_prompt(&total, counts, "input_tokens");
	return (struct usage){
		.known = cJSON_IsObject(counts),
		.input = MAX(total.input - before.input, 0),
		.output = MAX(usage_count(counts, "output_tokens") - before.output, 0),
		.cache_read = MAX(total.cache_read - before.cache_read, 0),
		.cache_write = MAX(total.cache_write - before.cache_write, 0),
		.reasoning =
			MAX(usage_count(counts, "reasoning_output_tokens") - before.reasoning, 0),
	};
}

void decode_codex(struct transcript *transcript, const cJSON *event)
{
	const char *type = json_get_string_or(event, "type", "");
	const char *message = json_get_string_or(event, "message", "");

	if (text_equal(type, "thread.started")) {
		transcript_session(transcript, json_get_string(event, "thread_id"));
	} else if (text_equal(type, "item.started") || text_equal(type, "item.completed")) {
		on_item(transcript, json_get(event, "item"), text_equal(type, "item.completed"));
	} else if (text_equal(type, "error") && text_after(message, "Reconnecting")) {
		transcript_retry(transcript, decode_status_in(message), message, 0);
	} else if (text_equal(type, "error") && !transcript->is_closed) {
		transcript_fail(transcript, FAULT_AGENT_FAILED, 0, message);
	} else if (text_equal(type, "turn.failed")) {
		transcript_fail(transcript, FAULT_AGENT_FAILED, 0,
				decode_error_text(json_get(event, "error")));
		transcript->is_closed = true;
	} else if (text_equal(type, "turn.completed")) {
		transcript_usage(transcript, usage_of(transcript, json_get(event, "usage")));
		transcript_finish(transcript);
		transcript->is_closed = true;
	}
}
