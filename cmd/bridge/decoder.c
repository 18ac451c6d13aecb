/* What the families have in common. */
#include "bridge/decoder.h"

#include <ctype.h>
#include <stdlib.h>

const char *decode_error_text(const cJSON *error)
{
	return json_string(error) ?: json_get_string(error, "message");
}

void decode_stop_reason(struct transcript *transcript, const char *reason)
{
	static const struct {
		const char *reason;
		enum fault fault;
	} unfinished[] = {
		{ "length", FAULT_OUTPUT_TRUNCATED },	  { "max_tokens", FAULT_OUTPUT_TRUNCATED },
		{ "max-tokens", FAULT_OUTPUT_TRUNCATED }, { "refusal", FAULT_REFUSED },
		{ "content-filter", FAULT_REFUSED },
	};
	enum fault fault = FAULT_AGENT_FAILED;

	if (text_equal(reason, "stop") || text_equal(reason, "end_turn") ||
	    text_equal(reason, "stop_sequence") || text_equal(reason, "completed")) {
		transcript_finish(transcript);
		return;
	}
	for (size_t i = 0; i < COUNT_OF(unfinished); i++)
		if (text_equal(reason, unfinished[i].reason))
			fault = unfinished[i].fault;
	AUTO_FREE char *text = xasprintf("the model stopped early (%s)", reason ?: "no reason");

	transcript_fail(transcript, fault, 0, text);
}

struct usage decode_camel_usage(const cJSON *counts)
{
	return (struct usage){ .known = json_is_number(json_get(counts, "inputTokens")),
			       .input = usage_count(counts, "inputTokens"),
			       .output = usage_count(counts, "outputTokens"),
			       .cache_read = usage_count(counts, "cacheReadTokens"),
			       .cache_write = usage_count(counts, "cacheWriteTokens"),
			       .reasoning = usage_count(counts, "reasoningTokens") };
}

int64_t decode_status_in(const char *text)
{
	for (const char *at = text; at && *at; at++) {
		/* Not a line number, a port or a duration. */
		if (!isdigit((unsigned char)*at) || (at > text && !strchr(" (\n", at[-1])))
			continue;
		char *end;
		long status = strtol(at, &end, 10);
		bool is_usual = (status >= 400 && status <= 404) || status == 429 ||
				(status >= 500 && status <= 504) || status == 529;

		if (is_usual && strchr(" :),\n", *end))
			return status;
	}
	return 0;
}

/* The one object that a program of the user's may print in place of plain text. It does not close
 * the run, since a line of the program's log might look the same. */
void decode_summary(struct transcript *transcript, const cJSON *event)
{
	const cJSON *counts = json_get(event, "tokens");
	const char *text = json_get_string(event, "text");
	const char *error = decode_error_text(json_get(event, "error"));

	if (!text && !error)
		return;
	transcript_session(transcript, json_get_string(event, "sessionID"));
	transcript_replace(transcript, CLI_TEXT, text);
	transcript_usage(transcript, (struct usage){ .known = cJSON_IsObject(counts),
						     .input = usage_count(counts, "input"),
						     .output = usage_count(counts, "output") });
	if (error && error[0])
		transcript_fail(transcript, FAULT_AGENT_FAILED, 0, error);
	else
		transcript_finish(transcript);
}
