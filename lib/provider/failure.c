#include "provider/failure.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "provider/api.h"

enum { EXCERPT_MAX = 400 };

/* Providers agree on no code for these, so we look for their words anywhere in the error. */
static const char *const overflow_signs[] = {
	"context_length_exceeded",
	"exceeds the context window",
	"prompt is too long",
	"request_too_large",
	"model_context_window_exceeded",
	"input token count",
	"exceed_context_size_error",
	"context size has been exceeded",
	"context length",
	"prompt too long",
	"input is too long",
	"maximum prompt length",
	"maximum allowed input length",
	"exceed context limit",
	"exceeds the available context size",
	"longer than the maximum model length",
	"reduce the length of the messages",
	"context window exceeds limit",
	"exceeded model token limit",
	"input token length too long",
	NULL,
};
static const char *const quota_signs[] = {
	"insufficient_quota",
	"credit_balance_exhausted",
	"credit balance is too low",
	"spend_limit",
	"spend limit",
	"usage_limit_exceeded",
	"API usage limits",
	"exceeded_current_quota_error",
	"PerDay",
	"insufficient balance",
	"billing_error",
	NULL,
};
static const char *const rate_signs[] = {
	"rate_limit",	      "rate limit",	     "too_many_requests",
	"RESOURCE_EXHAUSTED", "throttlingException", NULL,
};
static const char *const overload_signs[] = {
	"overloaded", "service_unavailable", "serviceUnavailable", "slow_down", "high demand", NULL,
};
static const char *const key_signs[] = {
	"invalid_api_key", "authentication_error", "permission_error", "API_KEY_INVALID", NULL,
};
static const char *const request_signs[] = {
	"invalid_request", "invalid_prompt", "invalid_image", "not_found_error", NULL,
};
static const char *const filter_signs[] = { "content_filter", "policy_violation", "moderation",
					    "bio_policy", NULL };
/* Reasoning from another model or account, or from before a change to the tools or the prompt. */
static const char *const state_signs[] = {
	"bound to a different conversation",
	"in `thinking` block",
	"in thinking block",
	"`redacted_thinking` block",
	"invalid_encrypted_content",
	"encrypted content",
	"Items are not persisted",
	"required 'reasoning' item",
	"required following item",
	"thought signature",
	"thought_signature",
	NULL,
};

static const char *const image_signs[] = {
	"image", "multimodal", "multi-modal", "support vision", "content must be a string", NULL
};
static const char *const image_count_signs[] = {
	"many-image",
	"too many images",
	"too much media",
	"image(s) may be",
	"number of images",
	"images per",
	NULL,
};
/* Local servers answer these faults of a request with a 500, where no retry helps. */
static const char *const misfiled_signs[] = { "image input", "roles must alternate", NULL };

static const struct {
	enum feature feature;
	const char *const *signs;
} feature_signs[] = {
	{ FEATURE_SUMMARIES,
	  (const char *const[]){ "reasoning.summary", "reasoning summar", "'reasoning'",
				 "include_thoughts", "includeThoughts", "thinking is not supported",
				 "thinking.adaptive.display", "thinking.display", NULL } },
	{ FEATURE_HOUR_CACHE, (const char *const[]){ ".ttl", "ttl=", "'ttl'", NULL } },
	{ FEATURE_CACHE_MARKS, (const char *const[]){ "cache_control", "prompt caching", NULL } },
	{ FEATURE_USER_AFTER_TOOL,
	  (const char *const[]){ "after role 'tool'", "roles must alternate", NULL } },
	{ FEATURE_ANY_CALL_ID,
	  (const char *const[]){ "with a length of 9", "alphanumeric strings with length 9",
				 NULL } },
	{ FEATURE_STREAM_OPTIONS, (const char *const[]){ "stream_options", NULL } },
};

static bool mentions(const char *body, const char *const *signs)
{
	for (; *signs; signs++)
		if (strcasestr(body, *signs))
			return true;
	return false;
}

static const cJSON *error_object(const cJSON *document)
{
	if (cJSON_IsArray(document))
		document = json_first(document);
	return json_get(document, "error") ?: document;
}

/* The server's own words, on one short line. */
static char *excerpt(const cJSON *error, const char *body)
{
	/* OpenRouter's own message is generic, and the upstream's error is a string inside it. */
	const char *raw = json_get_string_or(json_get(error, "metadata"), "raw", "");
	struct error ignored;
	AUTO_JSON cJSON *upstream = json_parse(raw, strlen(raw), JSON_FRAGMENTS, &ignored);

	if (*raw) {
		error = error_object(upstream);
		body = raw;
	}
	const char *words = json_string(error)				 ?:
				    json_get_string(error, "message")	 ?:
				    json_get_string(error, "detail")	 ?:
				    json_get_string(error, "status_msg") ?:
									   body;
	struct buf line = { 0 };

	words += strspn(words, " \t\r\n");
	size_t length = text_floor(words, strnlen(words, EXCERPT_MAX));

	while (length > 0 && strchr(" \t\r\n.", words[length - 1]))
		length--;
	text_append_visible(&line, words, length, TEXT_ONE_LINE);
	if (length == 0)
		buf_puts(&line, "no reason given");
	return line.data;
}

/* An error inside a stream has no status of its own, though it may name one. */
static long implied_status(const cJSON *error, const char *body)
{
	const char *quoted = json_get_string(error, "code");
	int64_t code = quoted ? strtol(quoted, NULL, 10) : json_get_integer(error, "code", 0);

	if (code >= 400 && code <= 599)
		return (long)code;
	/* MiniMax has numbers of its own. */
	switch (json_get_integer(error, "status_code", 0)) {
	case 1002:
		return 429;
	case 1004:
		return 401;
	case 1008:
		return 402;
	default:
		break;
	}
	if (mentions(body, rate_signs))
		return 429;
	return mentions(body, request_signs) ? 400 : 500;
}

struct diagnosis {
	enum fault fault;
	const char *cause, *hint;
	bool retryable;
};

static struct diagnosis diagnose(long status, const char *body, const char *key_hint)
{
	/* One request that is larger than the limit for a minute can never pass. */
	if (status == 413 || (status == 429 ? strcasestr(body, "request too large") != NULL :
					      mentions(body, overflow_signs)))
		return (struct diagnosis){
			FAULT_CONTEXT_OVERFLOW, "the conversation is too long",
			"shorten the task, lower --max-output-tokens, or use a model with a larger window"
		};
	if (status == 402 || mentions(body, quota_signs))
		return (struct diagnosis){ FAULT_QUOTA_EXHAUSTED, "the quota is spent",
					   "add credit, or try later" };
	if (status == 429)
		return (struct diagnosis){ FAULT_RATE_LIMITED, "the server limits the rate",
					   "try later, or set --fallback-model", true };
	if (status == 503 || status == 529 || (status >= 500 && mentions(body, overload_signs)))
		return (struct diagnosis){ FAULT_RATE_LIMITED, "the server is overloaded",
					   "try later, or set --fallback-model", true };
	if (strstr(body, "tool_use_failed"))
		return (struct diagnosis){ FAULT_PROVIDER_ERROR, "the model wrote a malformed call",
					   "try again, or use another model", true };
	if (status != 401 && mentions(body, filter_signs))
		return (struct diagnosis){ FAULT_REFUSED,
					   "the provider's filter blocked the request",
					   "reword the task, or set --fallback-model" };
	if (status == 401 || status == 403 || mentions(body, key_signs))
		return (struct diagnosis){ FAULT_AUTH_FAILED, "the server rejected the key",
					   key_hint };
	if (status == 408 || status == 409 || (status >= 500 && !mentions(body, misfiled_signs)))
		return (struct diagnosis){ FAULT_PROVIDER_ERROR, "the server failed",
					   "try later, or raise --retries", true };
	if (status < 400)
		return (struct diagnosis){ FAULT_PROVIDER_ERROR, "the server redirects",
					   "give the final address as the base URL" };
	if (status == 404 || status == 405)
		return (struct diagnosis){
			FAULT_PROVIDER_ERROR, "the server has no such model or path",
			"check the model, and that the base URL ends at the API's version"
		};
	return (struct diagnosis){ FAULT_PROVIDER_ERROR, "the server refused the request",
				   "--trace shows what was sent" };
}

/* Reads "12.4s", "1m30s", "250ms" or "20 seconds" at the start of a text; -1 for anything else. */
static int64_t read_delay_ms(const char *text)
{
	static const struct {
		const char *start;
		int64_t ms;
	} units[] = { { "ms", 1 },
		      { "milli", 1 },
		      { "s", SECOND_MS },
		      { "m", MINUTE_MS },
		      { "h", HOUR_MS } };
	double total = -1;

	while (isdigit((unsigned char)*text)) {
		char *unit;
		double amount = strtod(text, &unit);
		size_t i = 0;

		unit += *unit == ' ';
		while (i < COUNT_OF(units) && !text_after(unit, units[i].start))
			i++;
		if (i == COUNT_OF(units))
			break;
		total = MAX(total, 0) + amount * (double)units[i].ms;
		text = unit + strlen(units[i].start);
	}
	return total < 0 ? -1 : (int64_t)(MIN(total, 1e12) + 0.5);
}

/* Google has a field for it. An error inside a stream has no headers, and says it in words. */
static int64_t named_delay_ms(const cJSON *error, const char *body)
{
	static const char *const leads[] = { "try again in ", "retry in ", "retry after ",
					     "try again after " };

	JSON_EACH(detail, json_get(error, "details"))
		if (json_get_string(detail, "retryDelay"))
			return read_delay_ms(json_get_string(detail, "retryDelay"));
	for (size_t i = 0; i < COUNT_OF(leads); i++) {
		const char *lead = strcasestr(body, leads[i]);

		if (lead)
			return read_delay_ms(lead + strlen(leads[i]));
	}
	return -1;
}

static void find_blame(struct failure *failure, const char *body)
{
	if (mentions(body, state_signs))
		failure->blame = BLAME_STATE;
	else if (mentions(body, image_count_signs))
		failure->blame = BLAME_IMAGE_COUNT;
	else if (mentions(body, image_signs))
		failure->blame = BLAME_IMAGE;
	for (size_t i = 0; i < COUNT_OF(feature_signs); i++)
		if (mentions(body, feature_signs[i].signs))
			failure->features |= feature_signs[i].feature;
}

/* Some servers quote the prompt or the model's words, in which any of our signs may occur. */
static void drop_quotations(cJSON *value)
{
	static const char *const keys[] = { "input", "flagged_input", "failed_generation" };

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		json_remove(value, keys[i]);
	for (cJSON *field = value ? value->child : NULL; field; field = field->next)
		drop_quotations(field);
}

struct failure failure_explain(long status, const char *reply, const char *key_hint,
			       struct error *why)
{
	struct error ignored;
	AUTO_JSON cJSON *document = json_parse(reply, strlen(reply), JSON_FRAGMENTS, &ignored);

	drop_quotations(document);
	AUTO_FREE char *body = document ? json_print(document) : xstrdup(reply);
	const cJSON *error = error_object(document);
	AUTO_FREE char *words = excerpt(error, body);
	AUTO_FREE char *place =
		status == 200 ? xstrdup("inside the reply") : xasprintf("HTTP %ld", status);
	struct diagnosis diagnosis =
		diagnose(status == 200 ? implied_status(error, body) : status, body, key_hint);

	error_set(why, diagnosis.fault, "%s (%s: %s)", diagnosis.cause, place, words);
	error_hint(why, "%s", diagnosis.hint);
	why->retryable = diagnosis.retryable;
	struct failure failure = { .retry_after_ms = named_delay_ms(error, body) };

	if (diagnosis.fault == FAULT_PROVIDER_ERROR && !diagnosis.retryable)
		find_blame(&failure, body);
	else if (status == 413 || strstr(body, "request_too_large"))
		failure.blame = BLAME_BYTES;
	return failure;
}
