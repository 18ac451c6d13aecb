/* Replies in the Chat Completions API, as its many servers really send them. */
#include "base/text.h"
#include "provider/chat.h"

#define THINK_OPEN_TAG "<think>"
#define THINK_CLOSE_TAG "</think>"
#define BLANKS " \t\r\n"

static void move_to_channel(struct reply *reply, enum channel channel, size_t length)
{
	struct think_tags *think = &reply->think;

	buf_append(&reply->channels[channel].text, think->raw.text.data + think->done, length);
	think->done += length;
}

/* Some servers leave the reasoning at the start of the text, in <think> tags. This adds each piece
 * to the channel that it belongs to. A NULL fragment says that the text has ended. */
static void think_add_fragment(struct reply *reply, const char *fragment)
{
	struct think_tags *think = &reply->think;
	const struct buf *raw = &think->raw.text;

	reply_add_fragment(reply, &think->raw, fragment);
	if (!fragment)
		json_join_fragment(&think->raw.text, &think->raw.cut_character, NULL);
	if (raw->length == 0)
		return;
	if (think->phase == THINK_BEFORE) {
		think->done += strspn(raw->data + think->done, BLANKS);
		if (text_after(raw->data + think->done, THINK_OPEN_TAG)) {
			think->done += strlen(THINK_OPEN_TAG);
			think->phase = THINK_INSIDE;
		} else if (!fragment || !text_after(THINK_OPEN_TAG, raw->data + think->done)) {
			think->done = 0;
			think->phase = THINK_ANSWER;
		}
	}
	if (think->phase == THINK_INSIDE) {
		const char *rest = raw->data + think->done, *end = strstr(rest, THINK_CLOSE_TAG);
		const char *tag = strrchr(rest, '<');
		bool may_close = fragment && tag && text_after(THINK_CLOSE_TAG, tag);
		const char *stop = may_close ? tag : raw->data + raw->length;

		move_to_channel(reply, CHANNEL_REASONING, (size_t)((end ?: stop) - rest));
		if (end) {
			think->done += strlen(THINK_CLOSE_TAG);
			think->phase = THINK_AFTER;
		}
	}
	if (think->phase == THINK_AFTER) {
		think->done += strspn(raw->data + think->done, BLANKS);
		think->opening_length = think->done;
		if (think->done < raw->length)
			think->phase = THINK_ANSWER;
	}
	if (think->phase == THINK_ANSWER)
		move_to_channel(reply, CHANNEL_TEXT, raw->length - think->done);
}

/* Servers send "" and null where they mean to send nothing. */
static const char *nonempty(const cJSON *object, const char *key)
{
	const char *string = json_get_string(object, key);

	return string && *string ? string : NULL;
}

static cJSON *field_object(cJSON *object, const char *key)
{
	return (cJSON *)json_get(object, key) ?: json_add_object(object, key);
}

static void decode_usage(struct usage *usage, const cJSON *from)
{
	const cJSON *input = json_get(from, "prompt_tokens_details");

	if (!json_is_number(json_get(from, "prompt_tokens")))
		return;
	*usage = (struct usage){
		.known = true,
		.tier = usage->tier,
		.output = usage_count(from, "completion_tokens"),
		.cache_read = usage_count(input, "cached_tokens")		   ?:
				      usage_count(from, "prompt_cache_hit_tokens") ?:
				      usage_count(from, "cached_tokens"),
		.cache_write = usage_count(input, "cache_write_tokens"),
		.reasoning = usage_count(json_get(from, "completion_tokens_details"),
					 "reasoning_tokens"),
	};
	usage_take_prompt(usage, from, "prompt_tokens");
	usage_take_total(usage, from, "total_tokens");
}

/* The index should say which call a delta belongs to. But some servers leave it out, some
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

static void decode_call(struct reply *reply, const cJSON *delta, const cJSON *function)
{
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
	reply_name_call(call, id, name);
	reply_add_fragment(reply, &call->arguments, printed ?: json_string(arguments));
	if (cJSON_IsObject(extra)) {
		json_release(&call->state);
		call->state = cJSON_CreateObject();
		json_add_copy(call->state, "extra_content", extra);
	}
}

static const char *detail_text_key(const cJSON *detail)
{
	const char *type = json_get_string(detail, "type");

	if (text_equal(type, "reasoning.summary"))
		return "summary";
	return text_equal(type, "reasoning.text") ? "text" : NULL;
}

/* OpenRouter streams each block in pieces, its signature last, and wants whole blocks back.
 * All may have the same index, so a block ends only at its signature or at another type. */
static void decode_detail(struct reply *reply, const cJSON *detail, bool is_shown)
{
	struct reply_part *part = reply->part_count ? &reply->parts[reply->part_count - 1] : NULL;
	const char *key = detail_text_key(detail), *text = key ? nonempty(detail, key) : NULL;
	int64_t index = json_get_integer(detail, "index", -1);

	if (!part || !text_equal(key, detail_text_key(part->fields)) || index != part->index ||
	    (text && nonempty(part->fields, "signature"))) {
		part = reply_add_part(reply, PART_OPAQUE, index);
		reply_keep(reply, part, detail, NULL);
	} else if (nonempty(detail, "signature")) {
		reply_keep(reply, part, detail, NULL);
	}
	if (is_shown)
		reply_add_fragment(reply, &part->text, text);
	else
		reply_add_text(reply, part, text);
}

static void decode_reasoning(struct reply *reply, const cJSON *delta)
{
	const char *text = nonempty(delta, "reasoning_content");

	/* A server that sends reasoning_content wants it back; other servers may refuse it. */
	if (text) {
		cJSON *fields = field_object(reply_state(reply), CHAT_STATE_MESSAGE);

		if (!json_get(fields, "reasoning_content"))
			json_add_string(fields, "reasoning_content", "");
	}
	text = text ?: nonempty(delta, "reasoning");
	reply_add_fragment(reply, &reply->channels[CHANNEL_REASONING], text);
	JSON_EACH(detail, json_get(delta, "reasoning_details"))
		if (cJSON_IsObject(detail) && reply->size <= REPLY_MAX)
			decode_detail(reply, detail, text != NULL);
}

static void decode_text(const struct model *model, struct reply *reply, const char *fragment)
{
	if (fragment && !cJSON_IsFalse(json_get(model->provider->settings, "think_tags")))
		think_add_fragment(reply, fragment);
	else
		reply_add_fragment(reply, &reply->channels[CHANNEL_TEXT], fragment);
}

static void decode_delta(const struct model *model, struct reply *reply, const cJSON *delta)
{
	const cJSON *content = json_get(delta, "content");

	decode_reasoning(reply, delta);
	decode_text(model, reply, json_string(content));
	JSON_EACH(part, content) {
		decode_text(model, reply, json_get_string(part, "text"));
		/* Mistral's form. */
		JSON_EACH(thought, json_get(part, "thinking"))
			reply_add_fragment(reply, &reply->channels[CHANNEL_REASONING],
					   json_get_string(thought, "text"));
	}
	JSON_EACH(call, json_get(delta, "tool_calls"))
		if (reply->size <= REPLY_MAX)
			decode_call(reply, call, json_get(call, "function"));
	/* The API's first form, which holds a single call. */
	if (cJSON_IsObject(json_get(delta, "function_call")))
		decode_call(reply, NULL, json_get(delta, "function_call"));
	buf_puts(&reply->blocked_reason, json_get_string_or(delta, "refusal", ""));
}

/* Returns false for a reason that tells of a failure. */
static bool decode_stop(struct reply *reply, const char *reason)
{
	static const struct stop_name reasons[] = {
		{ "stop", STOP_DONE },
		{ "tool_calls", STOP_DONE },
		{ "function_call", STOP_DONE },
		{ "end_turn", STOP_DONE },
		{ "tool_use", STOP_DONE },
		{ "stop_sequence", STOP_DONE },
		{ "eos", STOP_DONE },
		{ "eos_token", STOP_DONE },
		{ "length", STOP_CAP },
		{ "max_tokens", STOP_CAP },
		{ "model_length", STOP_CAP },
		{ "content_filter", STOP_BLOCKED },
		{ "refusal", STOP_BLOCKED },
		{ "safety", STOP_BLOCKED },
		{ 0 },
	};
	enum stop stop = reply_stop_by_name(reasons, reason);

	reply->stop = MAX(reply->stop, stop);
	reply->promises_calls |= text_after(reason, "tool_") || text_equal(reason, "function_call");
	return stop != STOP_NONE;
}

const cJSON *chat_decode(const struct model *model, struct reply *reply, const cJSON *event)
{
	const cJSON *choice = json_first(json_get(event, "choices"));
	const cJSON *groq = json_get(event, "x_groq"), *minimax = json_get(event, "base_resp");
	const cJSON *holders[] = { event, choice, groq };
	const char *reason = nonempty(choice, "finish_reason");

	for (size_t i = 0; i < COUNT_OF(holders); i++)
		decode_usage(&reply->usage, json_get(holders[i], "usage"));
	usage_take_tier(&reply->usage, json_get_string(event, "service_tier"));
	reply->is_from_ollama |= json_member_is(event, "system_fingerprint", "fp_ollama");
	for (size_t i = 0; i < COUNT_OF(holders); i++)
		if (reply_event_holds_error(holders[i]))
			return holders[i];
	if (json_get_integer(minimax, "status_code", 0) != 0)
		return minimax;
	if (json_member_is(event, "object", "error"))
		return event;
	decode_delta(model, reply, json_get(choice, "delta") ?: json_get(choice, "message"));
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

static void store_details(struct reply *reply)
{
	cJSON *fields = field_object(reply_state(reply), CHAT_STATE_MESSAGE);
	cJSON *details = json_add_array(fields, "reasoning_details");

	for (size_t i = 0; i < reply->part_count; i++) {
		struct reply_part *part = &reply->parts[i];
		const char *key = detail_text_key(part->fields);

		if (key && part->text.text.length > 0)
			reply_part_set(part, key, cJSON_CreateString(part->text.text.data));
		json_add(details, NULL, TAKE(part->fields));
	}
}

void chat_finish(struct reply *reply)
{
	cJSON *fields = (cJSON *)json_get(reply->state, CHAT_STATE_MESSAGE);
	struct think_tags *think = &reply->think;

	think_add_fragment(reply, NULL);
	buf_truncate(&think->raw.text, think->opening_length);
	if (think->opening_length > 0)
		json_add_buf(reply_state(reply), CHAT_STATE_OPENING, &think->raw.text);
	if (reply->part_count > 0)
		store_details(reply);
	if (reply->blocked_reason.length > 0)
		reply->stop = STOP_BLOCKED;
	/* Some servers end with [DONE] and never give a reason. */
	if (reply->stop == STOP_NONE && reply->closed && looks_whole(reply))
		reply->stop = STOP_DONE;
	if (fields) {
		json_remove(fields, "reasoning_content");
		json_add_string(fields, "reasoning_content",
				buf_text(&reply->channels[CHANNEL_REASONING].text));
	}
	for (size_t i = 0; i < reply->call_count; i++)
		if (reply->calls[i].state)
			json_add(field_object(reply_state(reply), CHAT_STATE_CALLS),
				 reply->calls[i].id, TAKE(reply->calls[i].state));
}
