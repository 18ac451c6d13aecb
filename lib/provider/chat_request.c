/* Requests in the Chat Completions API. */
#include <ctype.h>

#include "base/digest.h"
#include "base/text.h"
#include "provider/chat.h"
#include "provider/items.h"
#include "provider/strict.h"

enum { SHORT_ID_LENGTH = 9 };

static void locate(const struct model *model, struct buf *path)
{
	(void)model;
	buf_puts(path, "/chat/completions");
}

static bool lacks(const struct model *model, const char *feature)
{
	JSON_EACH(name, json_get(model->provider->settings, "lacks"))
		if (text_equal(json_string(name), feature))
			return true;
	return false;
}

static cJSON *add_message(cJSON *messages, const char *role)
{
	cJSON *message = json_add_object(messages, NULL);

	json_add_string(message, "role", role);
	return message;
}

/* What the user says before the model next speaks. Many chat templates demand that roles
 * alternate and that content be a string, so it is one message, with parts only for images. */
struct user_turn {
	cJSON *parts; /* NULL until there is an image */
	struct buf text;
};

static void end_text_part(struct user_turn *turn)
{
	if (turn->text.length > 0)
		json_add_buf(items_add_typed(turn->parts, NULL, "text"), "text", &turn->text);
}

static void say_image(struct user_turn *turn, const cJSON *image)
{
	if (!turn->parts)
		turn->parts = cJSON_CreateArray();
	end_text_part(turn);
	items_add_data_url(
		json_add_object(items_add_typed(turn->parts, NULL, "image_url"), "image_url"),
		"url", image);
}

static void say(struct user_turn *turn, const cJSON *content)
{
	if (cJSON_IsString(content))
		content_append_paragraphs(&turn->text, content);
	JSON_EACH(part, content) {
		if (part_is_image(part))
			say_image(turn, part);
		else
			part_append_paragraph(&turn->text, part);
	}
}

static void end_turn(cJSON *messages, struct user_turn *turn)
{
	if (turn->parts) {
		end_text_part(turn);
		json_add(add_message(messages, "user"), "content", TAKE(turn->parts));
	} else if (turn->text.length > 0) {
		json_add_buf(add_message(messages, "user"), "content", &turn->text);
	}
	buf_release(&turn->text);
}

static void add_call(cJSON *calls, const struct call *from, const cJSON *tools, const cJSON *state)
{
	cJSON *call = json_add_object(calls, NULL);
	const char *id = json_get_string(from->event, "id");
	AUTO_FREE char *name = items_call_name(from, tools);
	struct buf arguments = { 0 };

	json_add_string(call, "id", id);
	json_add_string(call, "type", "function");
	cJSON *function = json_add_object(call, "function");

	json_write(&arguments, call_sent_arguments(from->event));
	json_add_string(function, "name", name);
	json_add_buf(function, "arguments", &arguments);
	items_add_missing_fields(call, json_get(json_get(state, CHAT_STATE_CALLS), id));
}

/* Claude's signatures cover everything before them, behind a gateway too. */
static bool is_bound_to_prefix(const cJSON *fields)
{
	const cJSON *detail = json_first(json_get(fields, "reasoning_details"));

	return text_after(json_get_string_or(detail, "format", ""), "anthropic") != NULL;
}

static void add_assistant(cJSON *messages, const struct provider *provider, const cJSON *tools,
			  const struct message *from)
{
	const cJSON *state = message_state(from, provider->name);
	const cJSON *fields = json_get(state, CHAT_STATE_MESSAGE);
	cJSON *message = add_message(messages, "assistant");
	AUTO_BUF struct buf text = { 0 }, content = { 0 };

	content_append_paragraphs(&text, message_content(from));
	buf_puts(&content, json_get_string_or(state, CHAT_STATE_OPENING, ""));
	buf_puts(&content, buf_text(&text));
	json_add_buf(message, "content", &content);
	cJSON *calls = from->call_count ? json_add_array(message, "tool_calls") : NULL;

	for (size_t i = 0; i < from->call_count; i++)
		add_call(calls, &from->calls[i], tools, state);
	if (!from->prefix_changed || !is_bound_to_prefix(fields))
		items_add_missing_fields(message, fields);
	if (json_get_bool(provider->settings, "reasoning_required") &&
	    !json_get(message, "reasoning_content"))
		json_add_string(message, "reasoning_content", "(none)");
}

/* A result cannot hold an image in this API, so the user shows it afterwards. */
static void add_result(cJSON *messages, const struct call *call, struct user_turn *next_turn)
{
	cJSON *message = add_message(messages, "tool");
	struct buf text = { 0 };

	call_append_result(&text, call);
	json_add_borrowed(message, "tool_call_id", json_get(call->event, "id"));
	json_add_buf(message, "content", &text);
	JSON_EACH(part, json_get(call->result, "content")) {
		if (!part_is_image(part))
			continue;
		buf_printf(&next_turn->text,
			   "The image from %s:", json_get_string(call->event, "id"));
		say_image(next_turn, part);
	}
}

static void add_history(cJSON *messages, const struct model *model, const struct request *request)
{
	const struct conversation *conversation = request->conversation;
	AUTO_BUF struct buf system = { 0 };
	struct user_turn turn = { 0 };

	conversation_append_system(&system, conversation);
	if (system.length > 0)
		json_add_buf(add_message(messages, "system"), "content", &system);
	for (size_t i = 0; i < conversation->count; i++) {
		const struct message *message = &conversation->messages[i];

		if (message->role == ROLE_USER)
			say(&turn, message_content(message));
		if (message->role != ROLE_ASSISTANT || message_is_empty(message))
			continue;
		end_turn(messages, &turn);
		add_assistant(messages, model->provider, request->tools, message);
		for (size_t j = 0; j < message->call_count; j++)
			add_result(messages, &message->calls[j], &turn);
	}
	end_turn(messages, &turn);
}

/* Mistral's models, and chat templates like theirs, want the model to speak after a result. */
static void separate_user_from_tools(cJSON *messages)
{
	AUTO_JSON cJSON *old = cJSON_CreateArray();
	bool follows_tool = false;

	old->child = TAKE(messages->child);
	while (old->child) {
		cJSON *message = cJSON_DetachItemFromArray(old, 0);

		if (follows_tool && json_member_is(message, "role", "user"))
			json_add_string(add_message(messages, "assistant"), "content",
					"I have read the results.");
		follows_tool = json_member_is(message, "role", "tool");
		json_add(messages, NULL, message);
	}
}

static void shorten_id(const cJSON *holder, const char *key)
{
	const char *id = json_get_string(holder, key);
	size_t length = 0;

	while (id && isalnum((unsigned char)id[length]))
		length++;
	if (!id || (length == SHORT_ID_LENGTH && !id[length]))
		return;
	struct digest digest = digest_of(id, strlen(id));

	digest.text[SHORT_ID_LENGTH] = '\0';
	json_set((cJSON *)holder, key, cJSON_CreateString(digest.text));
}

/* They also take only ids like their own, which another model's calls do not have. */
static void shorten_ids(const cJSON *messages)
{
	JSON_EACH(message, messages) {
		shorten_id(message, "tool_call_id");
		JSON_EACH(call, json_get(message, "tool_calls"))
			shorten_id(call, "id");
	}
}

/* Only a part can have a mark, and a message should keep its form once the mark moves on. */
static void mark_for_cache(cJSON *messages, const struct request *request)
{
	for (cJSON *message = messages->child; message; message = message->next) {
		if (json_member_is(message, "role", "assistant") ||
		    !json_get_string(message, "content"))
			continue;
		cJSON *text = json_take(message, "content");
		cJSON *part = items_add_typed(json_add_array(message, "content"), NULL, "text");

		json_add(part, "text", text);
		if (json_member_is(message, "role", "system"))
			items_mark_for_cache(part, request);
	}
	items_mark_last_turns(messages, request);
}

static void add_tools(cJSON *body, const struct model *model, const struct request *request)
{
	bool forbidden = request_forbids_calls(request);

	if (!json_first(request->tools) || (forbidden && lacks(model, "tool_choice")))
		return;
	cJSON *list = json_add_array(body, "tools");

	JSON_EACH(tool, request->tools)
		items_describe_tool(
			json_add_object(items_add_typed(list, NULL, "function"), "function"), tool,
			"parameters");
	if (forbidden)
		json_add_string(body, "tool_choice", "none");
}

static void add_schema(cJSON *body, const struct model *model, const cJSON *schema)
{
	if (lacks(model, "json_schema")) {
		items_add_typed(body, "response_format", "json_object");
		return;
	}
	cJSON *named = json_add_object(items_add_typed(body, "response_format", "json_schema"),
				       "json_schema");

	json_add_string(named, "name", "answer");
	json_add_bool(named, "strict", true);
	json_add_borrowed(named, "schema", schema);
}

static cJSON *encode(const struct model *model, const struct request *request)
{
	const cJSON *settings = model->provider->settings;
	const char *marked = json_get_string(settings, "cache_mark_prefix");
	cJSON *body = cJSON_CreateObject();

	json_add_string(body, "model", model->name);
	json_add_bool(body, "stream", true);
	if (!lacks(model, "stream_options") && request_may_use(request, FEATURE_STREAM_OPTIONS))
		json_add_bool(json_add_object(body, "stream_options"), "include_usage", true);
	json_add_string(body, "reasoning_effort", model->effort);
	if (model->max_output_tokens)
		json_add_integer(body, json_get_string_or(settings, "cap_field", "max_tokens"),
				 model->max_output_tokens);
	/* It keeps a run on one of OpenRouter's hosts, and so on that host's cache. */
	if (text_equal(model->provider->name, "openrouter"))
		items_add_task_key(body, "session_id", request->conversation);
	add_tools(body, model, request);
	if (request->schema)
		add_schema(body, model, request->schema);
	cJSON *messages = json_add_array(body, "messages");

	add_history(messages, model, request);
	if (lacks(model, "user_after_tool") || !request_may_use(request, FEATURE_USER_AFTER_TOOL))
		separate_user_from_tools(messages);
	if (lacks(model, "long_call_ids") || !request_may_use(request, FEATURE_ANY_CALL_ID))
		shorten_ids(messages);
	if (marked && text_after(model->name, marked))
		mark_for_cache(messages, request);
	return body;
}

const struct api chat_api = {
	.name = "chat",
	.efforts = (const char *const[]){ "none", "minimal", "low", "medium", "high", "xhigh",
					  "max", NULL },
	.locate = locate,
	.encode = encode,
	.decode = chat_decode,
	.finish = chat_finish,
	.can_enforce = strict_fits_openai,
};
