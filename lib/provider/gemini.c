/* Google's generateContent API. */
#include <ctype.h>

#include "base/text.h"
#include "base/url.h"
#include "provider/items.h"
#include "provider/strict.h"

/* What Google says to put on a call that none of its models made. */
#define FOREIGN_SIGNATURE "skip_thought_signature_validator"

/* The name is encoded, or a stream that names the model could choose any path on the server. */
static void locate(const struct model *model, struct buf *path)
{
	const char *name = text_after(model->name, "models/") ?: model->name;

	buf_puts(path, "/models/");
	url_append_encoded(path, name, strlen(name), "");
	buf_puts(path, ":streamGenerateContent?alt=sse");
}

static void add_image(cJSON *part, const cJSON *image)
{
	cJSON *data = json_add_object(part, "inlineData");

	json_add_borrowed(data, "mimeType", json_get(image, "media_type"));
	json_add_borrowed(data, "data", json_get(image, "data"));
}

/* An id goes back only if the server gave one. Else order matches a result to its call. */
static cJSON *add_function(cJSON *part, const char *key, const struct item *item)
{
	cJSON *function = json_add_object(part, key);

	json_add_borrowed(function, "id", json_get(json_get(item->fields, "functionCall"), "id"));
	json_add_string(function, "name", item->name);
	return function;
}

static void add_result(cJSON *part, struct item *item)
{
	cJSON *result = add_function(part, "functionResponse", item);

	json_add_buf(json_add_object(result, "response"),
		     items_call_failed(item->call) ? "error" : "output", &item->text);
	cJSON *images = items_call_has_image(item->call) ? json_add_array(result, "parts") : NULL;

	JSON_EACH(image, json_get(item->call->result, "content"))
		if (part_is_image(image))
			add_image(json_add_object(images, NULL), image);
}

static void add_call(cJSON *part, const struct item *item)
{
	json_add_borrowed(add_function(part, "functionCall", item), "args",
			  call_sent_arguments(item->call->event));
	if (!item->fields && item->call == item->message->calls)
		json_add_string(part, "thoughtSignature", FOREIGN_SIGNATURE);
}

/* A content that holds results may hold nothing else. */
static cJSON *find_parts(cJSON *contents, const struct item *item)
{
	cJSON *parts =
		items_turn_parts(contents, item_is_from_user(item) ? "user" : "model", "parts");

	if (item->kind == ITEM_RESULT || !json_get(json_first(parts), "functionResponse"))
		return parts;
	cJSON *content = json_add_object(contents, NULL);

	json_add_string(content, "role", "user");
	return json_add_array(content, "parts");
}

static void add_item(cJSON *contents, struct item *item)
{
	cJSON *part = json_add_object(find_parts(contents, item), NULL);

	switch (item->kind) {
	case ITEM_USER_TEXT:
	case ITEM_TEXT:
		json_add_buf(part, "text", &item->text);
		break;
	case ITEM_USER_IMAGE:
		add_image(part, item->image);
		break;
	case ITEM_RESULT:
		add_result(part, item);
		return;
	case ITEM_CALL:
		add_call(part, item);
		break;
	case ITEM_OPAQUE:
		break;
	}
	items_add_missing_fields(part, item->fields);
}

static void add_effort(cJSON *thinking, const struct model *model)
{
	AUTO_FREE char *level = xstrdup(model->effort);
	int64_t budget = model_thinking_budget(model);

	for (char *at = level; *at; at++)
		*at = (char)toupper((unsigned char)*at);
	if (budget)
		json_add_integer(thinking, "thinkingBudget", budget);
	else
		json_add_string(thinking, "thinkingLevel", level);
}

static bool thinks_by_default(const struct model *model)
{
	const cJSON *efforts = json_get(model->facts, "efforts");

	return strstr(model->name, "gemini-") && (!efforts || json_first(efforts)) &&
	       !json_get_bool(model->facts, "thinking_budget");
}

static void add_generation(cJSON *config, const struct model *model, const struct request *request)
{
	AUTO_JSON cJSON *thinking = cJSON_CreateObject();
	const cJSON *schema = request->schema;

	if (model->max_output_tokens)
		json_add_integer(config, "maxOutputTokens", model->max_output_tokens);
	if (model->effort)
		add_effort(thinking, model);
	if ((model->effort || thinks_by_default(model)) &&
	    request_may_use(request, FEATURE_SUMMARIES))
		json_add_bool(thinking, "includeThoughts", true);
	if (json_first(thinking))
		json_add(config, "thinkingConfig", TAKE(thinking));
	if (schema)
		json_add_string(config, "responseMimeType", "application/json");
	json_add_borrowed(config, "responseJsonSchema", schema);
}

static void add_tools(cJSON *body, const struct request *request)
{
	cJSON *group = json_add_object(json_add_array(body, "tools"), NULL);
	cJSON *list = json_add_array(group, "functionDeclarations");

	JSON_EACH(tool, request->tools)
		items_describe_tool(json_add_object(list, NULL), tool, "parametersJsonSchema");
	if (request_forbids_calls(request))
		json_add_string(json_add_object(json_add_object(body, "toolConfig"),
						"functionCallingConfig"),
				"mode", "NONE");
}

static cJSON *encode(const struct model *model, const struct request *request)
{
	cJSON *body = cJSON_CreateObject();
	AUTO_BUF struct buf system = { 0 };

	add_generation(json_add_object(body, "generationConfig"), model, request);
	json_add_string(body, "continuationToken", request->continuation);
	/* Gemini 2 refuses a schema beside tools, even if none may be called. */
	if (json_first(request->tools) && !(request->schema && strstr(model->name, "gemini-2")))
		add_tools(body, request);
	conversation_append_system(&system, request->conversation);
	if (system.length > 0) {
		cJSON *parts = json_add_array(json_add_object(body, "systemInstruction"), "parts");

		json_add_buf(json_add_object(parts, NULL), "text", &system);
	}
	items_encode(json_add_array(body, "contents"), model, request, add_item);
	return body;
}

static void decode_usage(struct usage *usage, const cJSON *from)
{
	int64_t thoughts = usage_count(from, "thoughtsTokenCount");

	if (!json_is_number(json_get(from, "promptTokenCount")))
		return;
	*usage = (struct usage){ .known = true,
				 .output = usage_count(from, "candidatesTokenCount") + thoughts,
				 .cache_read = usage_count(from, "cachedContentTokenCount"),
				 .reasoning = thoughts };
	usage_take_prompt(usage, from, "promptTokenCount");
	usage->input += usage_count(from, "toolUsePromptTokenCount");
	usage_take_tier(usage, json_get_string(from, "serviceTier"));
	usage_take_tier(usage, json_get_string(from, "trafficType"));
}

static void decode_call(struct reply *reply, const cJSON *from)
{
	const cJSON *function = json_get(from, "functionCall"), *args = json_get(function, "args");
	struct reply_part *part = reply_add_part(reply, PART_CALL, -1);
	struct reply_call *call = &reply->calls[part->call];
	AUTO_FREE char *arguments = args && !cJSON_IsNull(args) ? json_print(args) : NULL;

	reply_name_call(call, json_get_string(function, "id"), json_get_string(function, "name"));
	reply_add_fragment(reply, &call->arguments, arguments);
	reply_keep(reply, part, from, (const char *[]){ "functionCall", NULL });
	json_add_string(json_add_object(part->fields, "functionCall"), "id", call->id);
}

/* Pieces of text are joined, but a signature must stay on the very part that brought it. */
static void decode_part(struct reply *reply, const cJSON *from)
{
	const char *text = json_get_string(from, "text");
	bool is_signed = json_get_string(from, "thoughtSignature") != NULL;
	struct reply_part *part = reply->part_count ? &reply->parts[reply->part_count - 1] : NULL;

	if (cJSON_IsObject(json_get(from, "functionCall"))) {
		decode_call(reply, from);
	} else if (!text || json_get_bool(from, "thought")) {
		reply_add_fragment(reply, &reply->channels[CHANNEL_REASONING], text);
		if (is_signed)
			reply_keep(reply, reply_add_part(reply, PART_OPAQUE, -1), from, NULL);
	} else if (*text || is_signed) {
		if (is_signed || !part || part->kind != PART_TEXT || part->fields)
			part = reply_add_part(reply, PART_TEXT, -1);
		reply_add_text(reply, part, text);
		if (is_signed)
			reply_keep(reply, part, from, (const char *[]){ "text", NULL });
	}
}

static const cJSON *decode_stop(struct reply *reply, const char *reason, const char *message)
{
	static const struct stop_name reasons[] = {
		{ "STOP", STOP_DONE },
		{ "MAX_TOKENS", STOP_CAP },
		{ "CONTINUATION", STOP_CAP },
		{ "SAFETY", STOP_BLOCKED },
		{ "RECITATION", STOP_BLOCKED },
		{ "LANGUAGE", STOP_BLOCKED },
		{ "BLOCKLIST", STOP_BLOCKED },
		{ "PROHIBITED_CONTENT", STOP_BLOCKED },
		{ "SPII", STOP_BLOCKED },
		{ "IMAGE_SAFETY", STOP_BLOCKED },
		{ "IMAGE_PROHIBITED_CONTENT", STOP_BLOCKED },
		{ "IMAGE_RECITATION", STOP_BLOCKED },
		{ "ESCALATION", STOP_BLOCKED },
		{ "PUP_LIMITED_DISABLED", STOP_BLOCKED },
		{ "MODEL_ARMOR", STOP_BLOCKED },
		{ 0 },
	};
	enum stop stop = reply_stop_by_name(reasons, reason);

	/* Other reasons, such as a malformed call, are worth a retry. */
	if (stop == STOP_NONE)
		return reply_fail(reply, text_equal(reason, "MISSING_THOUGHT_SIGNATURE") ? 400 : 0,
				  reason, message);
	if (stop == STOP_BLOCKED)
		buf_puts(&reply->blocked_reason, reason);
	reply->stop = MAX(reply->stop, stop);
	return NULL;
}

static const cJSON *decode(const struct model *model, struct reply *reply, const cJSON *event)
{
	const cJSON *candidate = json_first(json_get(event, "candidates"));
	const char *blocked = json_get_string(json_get(event, "promptFeedback"), "blockReason");
	const char *reason = json_get_string(candidate, "finishReason");
	const char *token = json_get_string_or(candidate, "continuationToken", "");

	(void)model;
	if (reply_event_holds_error(event))
		return event;
	decode_usage(&reply->usage, json_get(event, "usageMetadata"));
	if (blocked) {
		reply->stop = STOP_BLOCKED;
		buf_puts(&reply->blocked_reason, blocked);
	}
	JSON_EACH(part, json_get(json_get(candidate, "content"), "parts"))
		if (reply->size <= REPLY_MAX)
			decode_part(reply, part);
	if (!reason || !*reason || text_equal(reason, "FINISH_REASON_UNSPECIFIED"))
		return NULL;
	if (text_equal(reason, "CONTINUATION") && *token && !reply->continuation)
		reply->continuation = xstrdup(token);
	return decode_stop(reply, reason, json_get_string(candidate, "finishMessage"));
}

static void finish(struct reply *reply)
{
	reply_store_parts(reply, gemini_api.name);
}

const struct api gemini_api = {
	.name = "gemini",
	.key_header = "x-goog-api-key",
	.efforts = (const char *const[]){ "minimal", "low", "medium", "high", "xhigh", NULL },
	.locate = locate,
	.encode = encode,
	.decode = decode,
	.finish = finish,
	.can_enforce = strict_fits_gemini,
};
