/* Anthropic's Messages API. */
#include <stdlib.h>

#include "base/text.h"
#include "provider/items.h"
#include "provider/strict.h"

/* The API demands a cap, and thinking counts toward it. Every current model allows this one. */
enum { CAP_DEFAULT = 64000 };

static void locate(const struct model *model, struct buf *path)
{
	(void)model;
	buf_puts(path, "/messages");
}

static void add_image(cJSON *blocks, const cJSON *image)
{
	cJSON *source = items_add_typed(items_add_typed(blocks, NULL, "image"), "source", "base64");

	json_add_borrowed(source, "media_type", json_get(image, "media_type"));
	json_add_borrowed(source, "data", json_get(image, "data"));
}

static void add_images(cJSON *blocks, const struct call *call)
{
	JSON_EACH(part, json_get(call->result, "content"))
		if (part_is_image(part))
			add_image(blocks, part);
}

/* A failed result may hold only text, so its images follow the last result of the turn. */
static void add_result(cJSON *blocks, struct item *item)
{
	const struct call *calls = item->message->calls, *end = calls + item->message->call_count;
	cJSON *block = items_add_typed(blocks, NULL, "tool_result");

	json_add_string(block, "tool_use_id", item->id);
	if (items_call_failed(item->call))
		json_add_bool(block, "is_error", true);
	if (items_call_failed(item->call) || !items_call_has_image(item->call)) {
		json_add_buf(block, "content", &item->text);
	} else {
		cJSON *content = json_add_array(block, "content");

		json_add_buf(items_add_typed(content, NULL, "text"), "text", &item->text);
		add_images(content, item->call);
	}
	for (const struct call *call = calls; item->call + 1 == end && call < end; call++)
		if (items_call_failed(call))
			add_images(blocks, call);
}

static void add_call(cJSON *block, const struct item *item)
{
	json_add_string(block, "id", item->id);
	json_add_string(block, "name", item->name);
	json_add_borrowed(block, "input", call_sent_arguments(item->call->event));
	items_add_missing_fields(block, item->fields);
}

static void add_item(cJSON *messages, struct item *item)
{
	/* A thinking block's signature covers all before it, and is void once that changes. */
	if (item->kind == ITEM_OPAQUE && item->message->prefix_changed &&
	    strstr(json_get_string_or(item->fields, "type", ""), "thinking"))
		return;
	cJSON *blocks = items_turn_parts(messages, item_is_from_user(item) ? "user" : "assistant",
					 "content");

	switch (item->kind) {
	case ITEM_USER_TEXT:
	case ITEM_TEXT:
		json_add_buf(items_add_typed(blocks, NULL, "text"), "text", &item->text);
		break;
	case ITEM_USER_IMAGE:
		add_image(blocks, item->image);
		break;
	case ITEM_RESULT:
		add_result(blocks, item);
		break;
	case ITEM_CALL:
		add_call(items_add_typed(blocks, NULL, "tool_use"), item);
		break;
	case ITEM_OPAQUE:
		json_add_borrowed(blocks, NULL, item->fields);
		break;
	}
}

/* From version 5 on, Claude thinks by default, and shows none of it unless asked to. */
static bool thinks_by_default(const struct model *model)
{
	const char *name = strstr(model->name, "claude-");

	return name && strtol(name + strcspn(name, "0123456789"), NULL, 10) >= 5;
}

static void add_output_settings(cJSON *body, const struct model *model,
				const struct request *request)
{
	AUTO_JSON cJSON *output = cJSON_CreateObject();
	const cJSON *schema = request->schema;
	int64_t budget = model_thinking_budget(model);

	json_add_integer(body, "max_tokens", model->max_output_tokens ?: CAP_DEFAULT);
	if (budget) {
		json_add_integer(items_add_typed(body, "thinking", "enabled"), "budget_tokens",
				 budget);
	} else if (model->effort || thinks_by_default(model)) {
		json_add_string(items_add_typed(body, "thinking", "adaptive"), "display",
				request_may_use(request, FEATURE_SUMMARIES) ? "summarized" : NULL);
		json_add_string(output, "effort", model->effort);
	}
	if (schema)
		json_add_borrowed(items_add_typed(output, "format", "json_schema"), "schema",
				  schema);
	if (json_first(output))
		json_add(body, "output_config", TAKE(output));
}

/* The system prompt has a cache mark of its own, so that it and the tools stay cached for other
 * runs, and after a compaction. */
static void add_system(cJSON *body, const struct request *request)
{
	AUTO_BUF struct buf text = { 0 };

	conversation_append_system(&text, request->conversation);
	if (text_is_blank(buf_text(&text)))
		return;
	cJSON *block = items_add_typed(json_add_array(body, "system"), NULL, "text");

	json_add_buf(block, "text", &text);
	items_mark_for_cache(block, request);
}

static cJSON *encode(const struct model *model, const struct request *request)
{
	cJSON *body = cJSON_CreateObject();

	json_add_string(body, "model", model->name);
	json_add_bool(body, "stream", true);
	add_output_settings(body, model, request);
	cJSON *tools = json_first(request->tools) ? json_add_array(body, "tools") : NULL;

	JSON_EACH(tool, request->tools)
		items_describe_tool(json_add_object(tools, NULL), tool, "input_schema");
	if (request_forbids_calls(request))
		items_add_typed(body, "tool_choice", "none");
	add_system(body, request);
	cJSON *messages = json_add_array(body, "messages");

	items_encode(messages, model, request, add_item);
	/* Only a block can have a mark, and a turn should keep its form once the mark moves on. */
	if (!strstr(model->name, "claude"))
		items_simplify_user_turns(messages);
	items_mark_last_turns(messages, request);
	return body;
}

/* Each count is a running total, and an event may leave any of them out. */
static void decode_usage(struct usage *usage, const cJSON *from)
{
	usage->known = usage->known || json_is_number(json_get(from, "input_tokens"));
	usage_update(&usage->input, from, "input_tokens");
	usage_update(&usage->output, from, "output_tokens");
	usage_update(&usage->cache_read, from, "cache_read_input_tokens");
	usage_update(&usage->cache_write, from, "cache_creation_input_tokens");
	usage_update(&usage->cache_write_hour, json_get(from, "cache_creation"),
		     "ephemeral_1h_input_tokens");
	/* Its service_tier is capacity that was bought in advance, and changes no price. */
	usage_take_tier(usage, json_get_string(from, "speed"));
	usage_update(&usage->reasoning, json_get(from, "output_tokens_details"), "thinking_tokens");
}

static void open_block(struct reply *reply, int64_t index, const cJSON *block)
{
	const char *type = json_get_string(block, "type");

	if (text_equal(type, "text")) {
		reply_add_text(reply, reply_add_part(reply, PART_TEXT, index),
			       json_get_string(block, "text"));
	} else if (text_equal(type, "tool_use")) {
		struct reply_part *part = reply_add_part(reply, PART_CALL, index);

		reply_name_call(&reply->calls[part->call], json_get_string(block, "id"),
				json_get_string(block, "name"));
		reply_keep(reply, part, block, (const char *[]){ "type", "id", "name", NULL });
	} else if (type) {
		struct reply_part *part = reply_add_part(reply, PART_OPAQUE, index);

		reply_keep(reply, part, block, NULL);
		reply_add_text(reply, part, json_get_string(block, "thinking"));
	}
}

static void decode_delta(struct reply *reply, int64_t index, const cJSON *delta)
{
	struct reply_part *part = reply_find_part(reply, index);
	const char *text = json_get_string(delta, "text");

	if (text && (!part || part->kind != PART_TEXT))
		part = reply_add_part(reply, PART_TEXT, index);
	if (!part)
		return;
	if (part->kind == PART_TEXT) {
		reply_add_text(reply, part, text);
		return;
	}
	reply_add_fragment(
		reply, part->kind == PART_CALL ? &reply->calls[part->call].arguments : &part->text,
		json_get_string(delta, "partial_json"));
	if (part->kind == PART_CALL)
		return;
	reply_add_text(reply, part, json_get_string(delta, "thinking"));
	if (json_get_string(delta, "signature"))
		reply_keep(reply, part, delta, (const char *[]){ "type", NULL });
}

static const cJSON *decode_stop(struct reply *reply, const cJSON *from)
{
	static const struct stop_name reasons[] = {
		{ "end_turn", STOP_DONE },
		{ "tool_use", STOP_DONE },
		{ "stop_sequence", STOP_DONE },
		{ "pause_turn", STOP_DONE },
		{ "max_tokens", STOP_CAP },
		{ "refusal", STOP_BLOCKED },
		{ 0 },
	};
	const char *reason = json_get_string(from, "stop_reason");

	if (!reason)
		return NULL;
	reply->announced = reply_stop_by_name(reasons, reason);
	if (reply->announced == STOP_NONE)
		return reply_fail(reply, 0, reason, NULL);
	reply->promises_calls = text_equal(reason, "tool_use");
	if (text_equal(reason, "pause_turn") && !json_get(reply->state, "paused"))
		json_add_bool(reply_state(reply), "paused", true);
	const cJSON *details = json_get(from, "stop_details");
	const char *category = json_get_string_or(details, "category", "");
	const char *explanation = json_get_string_or(details, "explanation", "");

	buf_printf(&reply->blocked_reason, "%s%s%s", category,
		   *category && *explanation ? ": " : "", explanation);
	return NULL;
}

static const cJSON *decode_message(struct reply *reply, const cJSON *message)
{
	int64_t index = 0;

	decode_usage(&reply->usage, json_get(message, "usage"));
	JSON_EACH(block, json_get(message, "content"))
		if (reply->size <= REPLY_MAX)
			open_block(reply, index++, block);
	return decode_stop(reply, message);
}

static const cJSON *decode(const struct model *model, struct reply *reply, const cJSON *event)
{
	const char *type = json_get_string(event, "type");
	int64_t index = json_get_integer(event, "index", -1);

	(void)model;
	if (reply_event_holds_error(event))
		return event;
	if (text_equal(type, "message_start"))
		return decode_message(reply, json_get(event, "message"));
	if (text_equal(type, "message"))
		return decode_message(reply, event);
	if (text_equal(type, "message_delta")) {
		decode_usage(&reply->usage, json_get(event, "usage"));
		return decode_stop(reply, json_get(event, "delta"));
	}
	if (text_equal(type, "content_block_start"))
		open_block(reply, index, json_get(event, "content_block"));
	else if (text_equal(type, "content_block_delta"))
		decode_delta(reply, index, json_get(event, "delta"));
	else if (text_equal(type, "message_stop"))
		reply->closed = true;
	return NULL;
}

static void close_block(struct reply *reply, struct reply_part *part)
{
	const char *text = buf_text(&part->text.text);
	struct error ignored;

	if (part->kind == PART_CALL) {
		struct buf *arguments = &reply->calls[part->call].arguments.text;
		AUTO_JSON cJSON *opening = json_take(part->fields, "input");

		/* Some servers give all the arguments at the start, and no delta. */
		if (opening && text_is_blank(buf_text(arguments)))
			json_write(arguments, opening);
	} else if (json_get(part->fields, "thinking")) {
		reply_part_set(part, "thinking", cJSON_CreateString(text));
	} else if (part->kind == PART_OPAQUE && *text) {
		reply_part_set(part, "input",
			       json_parse(text, strlen(text), JSON_STRICT, &ignored));
	}
}

static void finish(struct reply *reply)
{
	if (reply->closed)
		reply->stop = reply->announced;
	for (size_t i = 0; i < reply->part_count; i++)
		close_block(reply, &reply->parts[i]);
	reply_store_parts(reply, anthropic_api.name);
}

const struct api anthropic_api = {
	.name = "anthropic",
	.key_header = "x-api-key",
	/* Gateways may not know a later API version. */
	.version_header = "anthropic-version: 2023-06-01",
	.efforts = (const char *const[]){ "low", "medium", "high", "xhigh", "max", NULL },
	.default_cap = CAP_DEFAULT,
	.locate = locate,
	.encode = encode,
	.decode = decode,
	.finish = finish,
	.can_enforce = strict_fits_anthropic,
};
