/* OpenAI's Responses API, with nothing stored on the server. */
#include "base/text.h"
#include "provider/items.h"
#include "provider/strict.h"

static void locate(const struct model *model, struct buf *path)
{
	(void)model;
	buf_puts(path, "/responses");
}

static void add_image(cJSON *parts, const cJSON *image)
{
	cJSON *part = items_add_typed(parts, NULL, "input_image");

	json_add_string(part, "detail", "auto");
	items_add_data_url(part, "image_url", image);
}

static void add_result(cJSON *result, struct item *item)
{
	json_add_string(result, "call_id", item->id);
	if (!items_call_has_image(item->call)) {
		json_add_buf(result, "output", &item->text);
		return;
	}
	cJSON *output = json_add_array(result, "output");

	json_add_buf(items_add_typed(output, NULL, "input_text"), "text", &item->text);
	JSON_EACH(part, json_get(item->call->result, "content"))
		if (part_is_image(part))
			add_image(output, part);
}

static void add_text(cJSON *message, struct item *item)
{
	json_add_string(message, "role", "assistant");
	items_add_missing_fields(message, item->fields);
	/* The form with parts is for the server's own messages, which have an id. */
	if (!json_get(message, "id")) {
		json_add_buf(message, "content", &item->text);
		return;
	}
	cJSON *part = items_add_typed(json_add_array(message, "content"), NULL, "output_text");

	json_add_buf(part, "text", &item->text);
	json_add_array(part, "annotations");
}

/* The arguments as we print them; NULL if the text is no JSON. */
static char *reprint(const char *text)
{
	struct error ignored;
	AUTO_JSON cJSON *value = json_parse(text, strlen(text), JSON_STRICT, &ignored);

	return value ? json_print(value) : NULL;
}

/* The server drops the reasoning that follows any change to the history. So the arguments go back
 * as the bytes that came, unless the call has been edited since. */
static void add_call(cJSON *call, const struct item *item)
{
	const char *original = json_get_string(item->fields, "arguments");
	AUTO_FREE char *printed = json_print(call_sent_arguments(item->call->event));
	AUTO_FREE char *meant = original ? reprint(original) : NULL;

	json_add_string(call, "call_id", item->id);
	json_add_string(call, "name", item->name);
	json_add_string(call, "arguments", text_equal(meant, printed) ? original : printed);
	items_add_missing_fields(call, item->fields);
}

static void add_item(cJSON *input, struct item *item)
{
	switch (item->kind) {
	case ITEM_USER_TEXT:
		json_add_buf(items_add_typed(items_turn_parts(input, "user", "content"), NULL,
					     "input_text"),
			     "text", &item->text);
		break;
	case ITEM_USER_IMAGE:
		add_image(items_turn_parts(input, "user", "content"), item->image);
		break;
	case ITEM_RESULT:
		add_result(items_add_typed(input, NULL, "function_call_output"), item);
		break;
	case ITEM_TEXT:
		add_text(items_add_typed(input, NULL, "message"), item);
		break;
	case ITEM_CALL:
		add_call(items_add_typed(input, NULL, "function_call"), item);
		break;
	case ITEM_OPAQUE:
		json_add_borrowed(input, NULL, item->fields);
		break;
	}
}

static void add_reasoning(cJSON *body, const struct model *model, const struct request *request)
{
	const cJSON *efforts = json_get(model->facts, "efforts");
	AUTO_JSON cJSON *reasoning = cJSON_CreateObject();

	if (efforts && !json_first(efforts))
		return;
	/* Older servers omit encrypted reasoning unless asked, and reject the request if the
	 * model has no reasoning. */
	json_add_string(json_add_array(body, "include"), NULL, "reasoning.encrypted_content");
	json_add_string(reasoning, "effort", model->effort);
	/* Summaries also keep a long thought from looking like a dead connection. */
	if ((model->effort ? !text_equal(model->effort, "none") :
			     strstr(model->name, "gpt-") != NULL) &&
	    request_may_use(request, FEATURE_SUMMARIES))
		json_add_string(reasoning, "summary", "auto");
	if (json_first(reasoning))
		json_add(body, "reasoning", TAKE(reasoning));
}

static void add_tools(cJSON *list, const cJSON *tools)
{
	JSON_EACH(from, tools) {
		cJSON *tool = items_add_typed(list, NULL, "function");

		items_describe_tool(tool, from, "parameters");
		/* In strict mode the server makes every optional argument required. */
		json_add_bool(tool, "strict", false);
	}
}

static void add_schema(cJSON *format, const cJSON *schema)
{
	json_add_string(format, "name", "answer");
	json_add_bool(format, "strict", true);
	json_add_borrowed(format, "schema", schema);
}

static cJSON *encode(const struct model *model, const struct request *request)
{
	cJSON *body = cJSON_CreateObject();
	AUTO_BUF struct buf system = { 0 };

	json_add_string(body, "model", model->name);
	json_add_bool(body, "stream", true);
	json_add_bool(body, "store", false);
	add_reasoning(body, model, request);
	items_add_task_key(body, "prompt_cache_key", request->conversation);
	if (model->max_output_tokens)
		json_add_integer(body, "max_output_tokens", model->max_output_tokens);
	if (json_first(request->tools))
		add_tools(json_add_array(body, "tools"), request->tools);
	if (request_forbids_calls(request))
		json_add_string(body, "tool_choice", "none");
	if (request->schema)
		add_schema(items_add_typed(json_add_object(body, "text"), "format", "json_schema"),
			   request->schema);
	conversation_append_system(&system, request->conversation);
	if (system.length > 0)
		json_add_buf(body, "instructions", &system);
	cJSON *input = json_add_array(body, "input");

	items_encode(input, model, request, add_item);
	items_simplify_user_turns(input);
	return body;
}

static void decode_usage(struct usage *usage, const cJSON *from)
{
	const cJSON *input = json_get(from, "input_tokens_details");

	if (!json_is_number(json_get(from, "input_tokens")))
		return;
	*usage = (struct usage){
		.known = true,
		.output = usage_count(from, "output_tokens"),
		.cache_read = usage_count(input, "cached_tokens"),
		.cache_write = usage_count(input, "cache_write_tokens"),
		.reasoning =
			usage_count(json_get(from, "output_tokens_details"), "reasoning_tokens"),
	};
	usage_take_prompt(usage, from, "input_tokens");
	usage_take_total(usage, from, "total_tokens");
}

/* Not every server numbers its items; one that does not sends those of a kind in order. */
static struct reply_part *find_part(struct reply *reply, enum part_kind kind, int64_t index)
{
	for (size_t i = 0; i < reply->part_count; i++) {
		struct reply_part *part = &reply->parts[i];

		if (part->kind == kind && (index < 0 ? !part->fields : part->index == index))
			return part;
	}
	return reply_add_part(reply, kind, index);
}

/* An item repeats all of its deltas, so only what they have not brought is new. */
static void add_rest(struct reply *reply, struct reply_part *part, const cJSON *paragraphs)
{
	size_t seen = part->received;

	JSON_EACH(paragraph, paragraphs) {
		const char *text = json_get_string_or(paragraph, "text", "");
		size_t length = strlen(text);

		if (length > seen)
			reply_add_text(reply, part, text + seen);
		seen -= MIN(seen, length);
		buf_puts(&reply->blocked_reason, json_get_string_or(paragraph, "refusal", ""));
	}
}

static void decode_item(struct reply *reply, int64_t index, const cJSON *item)
{
	const char *type = json_get_string(item, "type");
	enum part_kind kind = text_equal(type, "message")	? PART_TEXT :
			      text_equal(type, "function_call") ? PART_CALL :
								  PART_OPAQUE;

	if (!type)
		return;
	struct reply_part *part = find_part(reply, kind, index);

	if (part->fields)
		return;
	if (kind == PART_TEXT) {
		add_rest(reply, part, json_get(item, "content"));
		reply_keep(reply, part, item, (const char *[]){ "type", "role", "content", NULL });
	} else if (kind == PART_CALL) {
		struct reply_call *call = &reply->calls[part->call];

		reply_name_call(call, json_get_string(item, "call_id"),
				json_get_string(item, "name"));
		if (json_get_string(item, "arguments"))
			streamed_text_release(&call->arguments);
		reply_add_fragment(reply, &call->arguments, json_get_string(item, "arguments"));
		reply_keep(reply, part, item,
			   (const char *[]){ "type", "call_id", "name", "arguments", NULL });
	} else {
		if (part->received == 0)
			add_rest(reply, part, json_get(item, "summary"));
		reply_keep(reply, part, item, NULL);
	}
}

static bool has_whole_item(const struct reply *reply)
{
	for (size_t i = 0; i < reply->part_count; i++)
		if (reply->parts[i].fields)
			return true;
	return false;
}

/* Azure may give an item's encrypted reasoning only in the last event. */
static void take_late_reasoning(struct reply *reply, const cJSON *item)
{
	static const char *const others[] = { "id", "type", "summary", "content", "status", NULL };

	for (size_t i = 0; i < reply->part_count && json_get_string(item, "encrypted_content");
	     i++) {
		struct reply_part *part = &reply->parts[i];

		if (json_member_is(part->fields, "id", json_get_string(item, "id")) &&
		    !*json_get_string_or(part->fields, "encrypted_content", ""))
			reply_keep(reply, part, item, others);
	}
}

static const cJSON *decode_response(struct reply *reply, const cJSON *response, const char *status)
{
	static const struct stop_name reasons[] = {
		{ "completed", STOP_DONE },
		{ "max_output_tokens", STOP_CAP },
		{ "content_filter", STOP_BLOCKED },
		{ 0 },
	};
	const char *reason = json_get_string(json_get(response, "incomplete_details"), "reason") ?:
				     json_get_string_or(response, "status", status);
	bool items_were_streamed = has_whole_item(reply);

	decode_usage(&reply->usage, json_get(response, "usage"));
	usage_take_tier(&reply->usage, json_get_string(response, "service_tier"));
	if (reply_event_holds_error(response))
		return response;
	JSON_EACH(item, json_get(response, "output")) {
		if (items_were_streamed)
			take_late_reasoning(reply, item);
		else if (reply->size <= REPLY_MAX)
			decode_item(reply, -1, item);
	}
	reply->stop = reply_stop_by_name(reasons, reason);
	reply->closed = true;
	return reply->stop == STOP_NONE ? reply_fail(reply, 0, reason, NULL) : NULL;
}

static void decode_progress(struct reply *reply, const char *type, const cJSON *event)
{
	int64_t index = json_get_integer(event, "output_index", -1);
	const char *delta = json_get_string(event, "delta");

	if (text_equal(type, "output_item.done")) {
		decode_item(reply, index, json_get(event, "item"));
	} else if (text_equal(type, "output_text.delta")) {
		reply_add_text(reply, find_part(reply, PART_TEXT, index), delta);
	} else if (text_equal(type, "reasoning_summary_text.delta") ||
		   text_equal(type, "reasoning_text.delta")) {
		reply_add_text(reply, find_part(reply, PART_OPAQUE, index), delta);
	} else if (text_equal(type, "reasoning_summary_part.added")) {
		if (reply->channels[CHANNEL_REASONING].text.length > 0)
			reply_add_fragment(reply, &reply->channels[CHANNEL_REASONING], "\n\n");
	} else if (text_equal(type, "function_call_arguments.delta")) {
		size_t call = find_part(reply, PART_CALL, index)->call;

		reply_add_fragment(reply, &reply->calls[call].arguments, delta);
	}
}

static const cJSON *decode(const struct model *model, struct reply *reply, const cJSON *event)
{
	const char *type = text_after(json_get_string_or(event, "type", ""), "response.");

	(void)model;
	if (json_member_is(event, "object", "response"))
		return decode_response(reply, event, "no status");
	if (reply_event_holds_error(event) || json_member_is(event, "type", "error"))
		return event;
	if (text_equal(type, "completed") || text_equal(type, "incomplete") ||
	    text_equal(type, "failed"))
		return decode_response(reply, json_get(event, "response"), type);
	decode_progress(reply, type, event);
	return NULL;
}

static void keep_argument_bytes(struct reply *reply, struct reply_part *part)
{
	const char *text = buf_text(&reply->calls[part->call].arguments.text);
	AUTO_FREE char *printed = reprint(text);

	if (printed && !text_equal(printed, text))
		reply_part_set(part, "arguments", cJSON_CreateString(text));
}

/* Commentary is the model's talk about its work. It is shown and sent back, but is no answer. */
static void separate_answer(struct reply *reply)
{
	AUTO_BUF struct buf answer = { 0 };
	bool has_commentary = false;

	for (size_t i = 0; i < reply->part_count; i++) {
		const struct reply_part *part = &reply->parts[i];

		if (json_member_is(part->fields, "phase", "commentary"))
			has_commentary = true;
		else if (part->kind == PART_TEXT)
			buf_puts(&answer, buf_text(&part->text.text));
	}
	if (has_commentary && reply->call_count == 0)
		json_add_string(reply_state(reply), STATE_ANSWER, buf_text(&answer));
}

static void finish(struct reply *reply)
{
	if (reply->blocked_reason.length > 0)
		reply->stop = STOP_BLOCKED;
	for (size_t i = 0; i < reply->part_count; i++) {
		struct reply_part *part = &reply->parts[i];

		if (part->kind == PART_CALL && part->fields)
			keep_argument_bytes(reply, part);
		/* A call that never became a whole item was cut, whatever the last event says. */
		else if (part->kind == PART_CALL && reply->stop == STOP_DONE)
			reply->stop = STOP_NONE;
	}
	separate_answer(reply);
	reply_store_parts(reply, responses_api.name);
}

const struct api responses_api = {
	.name = "responses",
	.efforts = (const char *const[]){ "none", "minimal", "low", "medium", "high", "xhigh",
					  "max", NULL },
	.locate = locate,
	.encode = encode,
	.decode = decode,
	.finish = finish,
	.can_enforce = strict_fits_openai,
};
