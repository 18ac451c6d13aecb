/* Requests in the Chat Completions API. */
#include "base/text.h"
#include "provider/chat.h"
#include "provider/strict.h"

static void address(const struct model *model, struct buf *path, struct strings *headers)
{
	buf_puts(path, "/chat/completions");
	if (model->key)
		strings_addf(headers, "Authorization: Bearer %s", model->key);
}

static cJSON *add_message(cJSON *messages, const char *role)
{
	cJSON *message = json_add_object(messages, NULL);

	json_add_string(message, "role", role);
	return message;
}

static void add_members(cJSON *to, const cJSON *members)
{
	if (!cJSON_IsObject(members))
		return;
	JSON_EACH(member, members)
		if (!json_get(to, member->string))
			json_add_borrowed(to, member->string, member);
}

/* What the user says before the model next speaks. Many chat templates demand that roles
 * alternate and that content be a string, so it is one message, with parts only for images. */
struct user_turn {
	cJSON *parts; /* NULL until there is an image */
	struct buf text;
};

static void end_text_part(struct user_turn *turn)
{
	if (turn->text.length == 0)
		return;
	cJSON *part = json_add_object(turn->parts, NULL);

	json_add_string(part, "type", "text");
	json_add_buf(part, "text", &turn->text);
}

static void say_image(struct user_turn *turn, const cJSON *image)
{
	struct buf url = { 0 };

	if (!turn->parts)
		turn->parts = cJSON_CreateArray();
	end_text_part(turn);
	cJSON *part = json_add_object(turn->parts, NULL);

	buf_printf(&url, "data:%s;base64,", json_get_string(image, "media_type"));
	buf_puts(&url, json_get_string(image, "data"));
	json_add_string(part, "type", "image_url");
	json_add_buf(json_add_object(part, "image_url"), "url", &url);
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

static void add_call(cJSON *calls, const cJSON *event, const cJSON *state)
{
	cJSON *call = json_add_object(calls, NULL);
	const char *id = json_get_string(event, "id");
	struct buf arguments = { 0 };

	json_add_string(call, "id", id);
	json_add_string(call, "type", "function");
	cJSON *function = json_add_object(call, "function");

	json_write(&arguments, json_get(event, "arguments"));
	json_add_borrowed(function, "name", json_get(event, "name"));
	json_add_buf(function, "arguments", &arguments);
	add_members(call, json_get(json_get(state, CHAT_STATE_CALLS), id));
}

static void add_assistant(cJSON *messages, const struct message *from, const cJSON *state)
{
	cJSON *message = add_message(messages, "assistant");
	struct buf text = { 0 };

	content_append_paragraphs(&text, message_content(from));
	json_add_buf(message, "content", &text);
	cJSON *calls = from->call_count ? json_add_array(message, "tool_calls") : NULL;

	for (size_t i = 0; i < from->call_count; i++)
		add_call(calls, from->calls[i].event, state);
	add_members(message, json_get(state, CHAT_STATE_MESSAGE));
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

static void add_history(cJSON *messages, const struct model *model,
			const struct conversation *conversation)
{
	AUTO_BUF struct buf system = { 0 };
	struct user_turn turn = { 0 };

	conversation_append_system(&system, conversation);
	if (system.length > 0)
		json_add_buf(add_message(messages, "system"), "content", &system);
	for (size_t i = 0; i < conversation->count; i++) {
		const struct message *message = &conversation->messages[i];

		if (message->role == ROLE_USER)
			say(&turn, message_content(message));
		if (message->role != ROLE_ASSISTANT)
			continue;
		end_turn(messages, &turn);
		add_assistant(messages, message, message_state(message, model->provider->name));
		for (size_t j = 0; j < message->call_count; j++)
			add_result(messages, &message->calls[j], &turn);
	}
	end_turn(messages, &turn);
}

static void add_tools(cJSON *list, const cJSON *tools)
{
	JSON_EACH(from, tools) {
		cJSON *tool = json_add_object(list, NULL);

		json_add_string(tool, "type", "function");
		cJSON *function = json_add_object(tool, "function");

		json_add_borrowed(function, "name", json_get(from, "name"));
		json_add_borrowed(function, "description", json_get(from, "description"));
		json_add_borrowed(function, "parameters", json_get(from, "parameters"));
	}
}

static void add_schema(cJSON *format, const cJSON *schema)
{
	json_add_string(format, "type", "json_schema");
	cJSON *named = json_add_object(format, "json_schema");

	json_add_string(named, "name", "answer");
	json_add_bool(named, "strict", true);
	json_add_borrowed(named, "schema", schema);
}

static cJSON *encode(const struct model *model, const struct request *request)
{
	cJSON *body = cJSON_CreateObject();

	json_add_string(body, "model", model->name);
	json_add_bool(body, "stream", true);
	json_add_bool(json_add_object(body, "stream_options"), "include_usage", true);
	json_add_string(body, "reasoning_effort", model->effort);
	if (model->max_output_tokens)
		json_add_integer(body, "max_tokens", model->max_output_tokens);
	if (json_first(request->tools))
		add_tools(json_add_array(body, "tools"), request->tools);
	if (json_first(request->tools) && (request->schema || request->forbid_calls))
		json_add_string(body, "tool_choice", "none");
	if (request->schema)
		add_schema(json_add_object(body, "response_format"), request->schema);
	add_history(json_add_array(body, "messages"), model, request->conversation);
	return body;
}

const struct api chat_api = {
	.address = address,
	.encode = encode,
	.decode = chat_decode,
	.finish = chat_finish,
	.can_enforce = schema_fits_openai,
};
