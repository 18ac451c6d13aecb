#include "provider/conversation.h"

#include <stdlib.h>

#include "base/text.h"
#include "event/event.h"

struct message *conversation_last(const struct conversation *conversation)
{
	return conversation->count ? &conversation->messages[conversation->count - 1] : NULL;
}

static bool event_is_ours(const cJSON *event)
{
	return json_member_is(event, "origin", "agent-run");
}

bool event_is_task(const cJSON *event)
{
	return json_member_is(event, "type", "message") && json_member_is(event, "role", "user") &&
	       !event_is_ours(event);
}

static int add_message(struct conversation *conversation, cJSON **event, struct error *why)
{
	static const char *const roles[] = { "system", "user", "assistant" };
	size_t role = 0;

	while (role < COUNT_OF(roles) && !json_member_is(*event, "role", roles[role]))
		role++;
	if (role == COUNT_OF(roles))
		return error_set(why, FAULT_BAD_INPUT,
				 "a message's \"role\" must be system, user or assistant");
	if (content_check(json_get(*event, "content"), why) < 0)
		return -1;
	for (size_t i = 0; role == ROLE_SYSTEM && i < conversation->count; i++)
		conversation->messages[i].prefix_changed = true;
	conversation->tasks += event_is_task(*event);
	conversation->replies += role == ROLE_ASSISTANT;
	*PUSH(conversation->messages, conversation->count) = (struct message){
		.role = (enum role)role, .event = TAKE(*event), .turn = conversation->turn
	};
	return 0;
}

static int add_call(struct conversation *conversation, cJSON **event, struct error *why)
{
	struct message *message = conversation_last(conversation);

	if (!json_get_string(*event, "id") || !json_get_string(*event, "name") ||
	    !cJSON_IsObject(json_get(*event, "arguments")))
		return error_set(
			why, FAULT_BAD_INPUT,
			"a tool_call needs an \"id\", a \"name\" and an object of \"arguments\"");
	/* A stream written by hand may leave out a message that has no text. */
	if (!message || message->role != ROLE_ASSISTANT) {
		conversation->replies++;
		message = PUSH(conversation->messages, conversation->count);
		*message =
			(struct message){ .role = ROLE_ASSISTANT, .event = event_new("message") };
		json_add_string(message->event, "content", "");
	}
	PUSH(message->calls, message->call_count)->event = TAKE(*event);
	return 0;
}

static int add_result(struct conversation *conversation, cJSON **event, struct error *why)
{
	struct message *message = conversation_last(conversation);
	const char *id = json_get_string_or(*event, "id", "");

	if (content_check(json_get(*event, "content"), why) < 0)
		return -1;
	for (size_t i = 0; message && i < message->call_count; i++) {
		struct call *call = &message->calls[i];

		if (!call->result && json_member_is(call->event, "id", id)) {
			call->result = TAKE(*event);
			return 0;
		}
	}
	return error_set(why, FAULT_BAD_INPUT, "the tool_result \"%s\" answers no open tool_call",
			 id);
}

int conversation_add(struct conversation *conversation, cJSON **event, struct error *why)
{
	const char *type = json_get_string(*event, "type");

	conversation->turn += text_equal(type, "run_start");
	if (text_equal(type, "message"))
		return add_message(conversation, event, why);
	if (text_equal(type, "tool_call"))
		return add_call(conversation, event, why);
	if (text_equal(type, "tool_result"))
		return add_result(conversation, event, why);
	return 0;
}

void conversation_release(struct conversation *conversation)
{
	for (size_t i = 0; i < conversation->count; i++) {
		struct message *message = &conversation->messages[i];

		for (size_t j = 0; j < message->call_count; j++) {
			json_release(&message->calls[j].event);
			json_release(&message->calls[j].result);
		}
		free(message->calls);
		json_release(&message->event);
	}
	free(conversation->messages);
	*conversation = (struct conversation){ 0 };
}

const cJSON *message_content(const struct message *message)
{
	return json_get(message->event, "content");
}

bool message_is_ours(const struct message *message)
{
	return event_is_ours(message->event);
}

const cJSON *message_state(const struct message *message, const char *provider)
{
	const cJSON *state = json_get(message->event, "provider_state");

	return json_member_is(state, "provider", provider) ? state : NULL;
}

bool message_is_empty(const struct message *message)
{
	return message->call_count == 0 && content_is_blank(message_content(message));
}

bool message_is_paused(const struct message *message)
{
	return json_get_bool(json_get(message->event, "provider_state"), "paused");
}

void message_append_answer(struct buf *out, const struct message *message)
{
	const cJSON *answer = json_get(json_get(message->event, "provider_state"), STATE_ANSWER);

	content_append_text(out, cJSON_IsString(answer) ? answer : message_content(message));
}

bool conversation_drop_state(struct conversation *conversation)
{
	bool dropped = false;

	for (size_t i = 0; i < conversation->count; i++) {
		AUTO_JSON cJSON *state =
			json_take(conversation->messages[i].event, "provider_state");

		dropped = dropped || state;
	}
	return dropped;
}

bool part_is_image(const cJSON *part)
{
	return json_member_is(part, "type", "image");
}

static void append_paragraph(struct buf *out, const char *text)
{
	buf_puts(out, out->length > 0 ? "\n\n" : "");
	buf_puts(out, text);
}

void part_append_paragraph(struct buf *out, const cJSON *part)
{
	if (!json_member_is(part, "type", "file")) {
		append_paragraph(out, json_get_string(part, "text"));
		return;
	}
	append_paragraph(out, "<file name=");
	json_write(out, json_get(part, "name"));
	buf_puts(out, ">\n");
	buf_puts(out, json_get_string(part, "text"));
	buf_puts(out, out->data[out->length - 1] == '\n' ? "</file>" : "\n</file>");
}

void content_append_paragraphs(struct buf *out, const cJSON *content)
{
	if (cJSON_IsString(content))
		append_paragraph(out, json_string(content));
	JSON_EACH(part, content)
		if (!part_is_image(part))
			part_append_paragraph(out, part);
}

const struct message *conversation_our_system_prompt(const struct conversation *conversation)
{
	for (size_t i = conversation->count; i-- > 0;) {
		const struct message *message = &conversation->messages[i];

		if (message->role == ROLE_SYSTEM && message_is_ours(message))
			return message;
	}
	return NULL;
}

bool conversation_has_replaced(const struct conversation *conversation,
			       const struct message *message)
{
	if (message->role != ROLE_SYSTEM)
		return false;
	bool is_ours = message_is_ours(message);

	for (const struct message *later = message + 1; later <= conversation_last(conversation);
	     later++)
		if (later->role == ROLE_SYSTEM && message_is_ours(later) == is_ours &&
		    (is_ours || later->turn != message->turn))
			return true;
	return false;
}

void conversation_append_system(struct buf *out, const struct conversation *conversation)
{
	const struct message *ours = conversation_our_system_prompt(conversation);

	if (ours)
		content_append_paragraphs(out, message_content(ours));
	for (size_t i = 0; i < conversation->count; i++) {
		const struct message *message = &conversation->messages[i];

		if (message->role == ROLE_SYSTEM && !message_is_ours(message) &&
		    !conversation_has_replaced(conversation, message))
			content_append_paragraphs(out, message_content(message));
	}
}

void call_append_result(struct buf *out, const struct call *call)
{
	const char *hint = json_get_string_or(call->result, "hint", "");

	content_append_paragraphs(out, json_get(call->result, "content"));
	if (*hint && out->length > 0 && out->data[out->length - 1] != '\n')
		buf_putc(out, '\n');
	buf_puts(out, hint);
	JSON_EACH(file, json_get(call->result, "instructions"))
		buf_printf(out, "\n\nThe workspace's own instructions, from %s:\n%s",
			   json_get_string_or(file, "path", "AGENTS.md"),
			   json_get_string_or(file, "text", ""));
	if (!call->result)
		buf_puts(out, "The call was interrupted. It may or may not have taken effect.");
	else if (text_is_blank(buf_text(out)))
		buf_puts(out, "(no text)");
}
