/* Replies in the Chat Completions API, as its many servers really send them. */
#include <stdlib.h>

#include "base/text.h"
#include "provider/chat.h"

/* Servers send "" and null where they mean to send nothing. */
static const char *nonempty(const cJSON *object, const char *key)
{
	const char *string = json_get_string(object, key);

	return string && *string ? string : NULL;
}

static cJSON *member_object(cJSON *object, const char *key)
{
	return (cJSON *)json_get(object, key) ?: json_add_object(object, key);
}

static void decode_usage(struct usage *usage, const cJSON *from)
{
	const cJSON *input = json_get(from, "prompt_tokens_details");
	double cost = json_double(json_get(from, "cost"), -1);

	if (!json_is_number(json_get(from, "prompt_tokens")))
		return;
	*usage = (struct usage){
		.known = true,
		.output = usage_count(from, "completion_tokens"),
		.cache_read = usage_count(input, "cached_tokens") ?:
				      usage_count(from, "prompt_cache_hit_tokens"),
		.cache_write = usage_count(input, "cache_write_tokens"),
		.reasoning = usage_count(json_get(from, "completion_tokens_details"),
					 "reasoning_tokens"),
		.cost_known = cost >= 0 && cost < 1e9,
	};
	usage->input =
		MAX(0, usage_count(from, "prompt_tokens") - usage->cache_read - usage->cache_write);
	usage->cost_usd = usage->cost_known ? cost : 0;
}

/* By the book the index says which call a delta belongs to. But some servers leave it out, some
 * give every call the same one, and some repeat the id or the name on every delta. */
static struct reply_call *find_call(struct reply *reply, int64_t index, const char *id,
				    const char *name)
{
	for (size_t i = reply->call_count; i-- > 0;) {
		struct reply_call *call = &reply->calls[i];
		bool same_index = index < 0 || call->index < 0 || index == call->index;

		if (id && text_equal(id, call->id) && (same_index || !name))
			return call;
		if (id && !call->id && index >= 0 && index == call->index)
			return call;
		if (!id && same_index) {
			bool opens =
				name && call->name && (index < 0 || !text_equal(name, call->name));

			return opens ? NULL : call;
		}
	}
	return NULL;
}

static void decode_call(struct reply *reply, const cJSON *delta)
{
	const cJSON *function = json_get(delta, "function");
	const cJSON *arguments = json_get(function, "arguments");
	const cJSON *extra = json_get(delta, "extra_content");
	const char *id = nonempty(delta, "id"), *name = nonempty(function, "name");
	int64_t index = json_get_integer(delta, "index", -1);
	AUTO_FREE char *printed = cJSON_IsObject(arguments) ? json_print(arguments) : NULL;
	struct reply_call *call = find_call(reply, index, id, name);

	if (!call && !id && !name && !printed && !nonempty(function, "arguments"))
		return;
	if (!call)
		call = reply_add_call(reply, index);
	if (id && !call->id)
		call->id = xstrdup(id);
	if (name && !call->name)
		call->name = xstrdup(name);
	reply_add_fragment(reply, &call->arguments, printed ?: json_string(arguments));
	if (cJSON_IsObject(extra)) {
		json_release(&call->state);
		call->state = cJSON_CreateObject();
		json_add_copy(call->state, "extra_content", extra);
	}
}

static void decode_reasoning(struct reply *reply, const cJSON *delta)
{
	const char *text = nonempty(delta, "reasoning_content");

	/* A server that uses this name wants it back, and one that does not may refuse it. */
	if (text) {
		cJSON *members = member_object(reply_state(reply), CHAT_STATE_MESSAGE);

		if (!json_get(members, "reasoning_content"))
			json_add_string(members, "reasoning_content", "");
	}
	reply_add_fragment(reply, &reply->channels[CHANNEL_REASONING],
			   text ?: nonempty(delta, "reasoning"));
}

static void decode_delta(struct reply *reply, const cJSON *delta)
{
	const cJSON *content = json_get(delta, "content");
	struct pieced *text = &reply->channels[CHANNEL_TEXT];

	decode_reasoning(reply, delta);
	reply_add_fragment(reply, text, json_string(content));
	JSON_EACH(part, content)
		reply_add_fragment(reply, text, json_get_string(part, "text"));
	JSON_EACH(call, json_get(delta, "tool_calls"))
		if (reply->size <= REPLY_MAX)
			decode_call(reply, call);
	buf_puts(&reply->blocked_reason, json_get_string_or(delta, "refusal", ""));
}

/* Returns false for a reason that tells of a failure. */
static bool decode_stop(struct reply *reply, const char *reason)
{
	static const struct {
		const char *reason;
		enum stop stop;
	} reasons[] = {
		{ "stop", STOP_DONE },		{ "tool_calls", STOP_DONE },
		{ "function_call", STOP_DONE }, { "end_turn", STOP_DONE },
		{ "tool_use", STOP_DONE },	{ "stop_sequence", STOP_DONE },
		{ "eos", STOP_DONE },		{ "eos_token", STOP_DONE },
		{ "length", STOP_CAP },		{ "max_tokens", STOP_CAP },
		{ "model_length", STOP_CAP },	{ "content_filter", STOP_BLOCKED },
		{ "refusal", STOP_BLOCKED },	{ "safety", STOP_BLOCKED },
	};

	for (size_t i = 0; i < COUNT_OF(reasons); i++) {
		if (strcasecmp(reason, reasons[i].reason) == 0) {
			reply->stop = MAX(reply->stop, reasons[i].stop);
			return true;
		}
	}
	return false;
}

const cJSON *chat_decode(struct reply *reply, const cJSON *event)
{
	const cJSON *choice = json_first(json_get(event, "choices"));
	const cJSON *groq = json_get(event, "x_groq"), *minimax = json_get(event, "base_resp");
	const cJSON *holders[] = { event, choice, groq };
	const char *reason = nonempty(choice, "finish_reason");

	for (size_t i = 0; i < COUNT_OF(holders); i++)
		decode_usage(&reply->usage, json_get(holders[i], "usage"));
	for (size_t i = 0; i < COUNT_OF(holders); i++)
		if (json_first(json_get(holders[i], "error")) || nonempty(holders[i], "error"))
			return holders[i];
	if (json_get_integer(minimax, "status_code", 0) != 0)
		return minimax;
	if (text_equal(json_get_string(event, "object"), "error"))
		return event;
	decode_delta(reply, json_get(choice, "delta") ?: json_get(choice, "message"));
	/* A reason that we do not know ("error", "abort"...) is no evidence of a whole answer. */
	return reason && !decode_stop(reply, reason) ? choice : NULL;
}

static bool looks_whole(const struct reply *reply)
{
	for (size_t i = 0; i < reply->call_count; i++) {
		struct error ignored;
		AUTO_JSON cJSON *arguments = reply_call_arguments(&reply->calls[i], &ignored);

		if (!arguments)
			return false;
	}
	return reply->call_count > 0 || reply->channels[CHANNEL_TEXT].text.length > 0;
}

void chat_finish(struct reply *reply)
{
	cJSON *members = (cJSON *)json_get(reply->state, CHAT_STATE_MESSAGE);

	if (reply->blocked_reason.length > 0)
		reply->stop = STOP_BLOCKED;
	/* Some servers end with [DONE] and never give a reason. */
	if (reply->stop == STOP_NONE && reply->closed && looks_whole(reply))
		reply->stop = STOP_DONE;
	if (members) {
		cJSON_Delete(json_take(members, "reasoning_content"));
		json_add_string(members, "reasoning_content",
				buf_text(&reply->channels[CHANNEL_REASONING].text));
	}
	for (size_t i = 0; i < reply->call_count; i++)
		if (reply->calls[i].state)
			json_add(member_object(reply_state(reply), CHAT_STATE_CALLS),
				 reply->calls[i].id, TAKE(reply->calls[i].state));
}
