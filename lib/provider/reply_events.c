#include "provider/reply_events.h"

#include "event/event.h"
#include "provider/conversation.h"

static cJSON *message_event(const struct reply *reply)
{
	cJSON *message = event_new("message");
	const struct buf *reasoning = &reply->channels[CHANNEL_REASONING].text;

	json_add_string(message, "role", "assistant");
	json_add_string(message, "content", buf_text(&reply->channels[CHANNEL_TEXT].text));
	if (reasoning->length > 0)
		json_add_string(message, "reasoning", reasoning->data);
	cJSON *ids = reply->call_count > 0 ? json_add_array(message, "call_ids") : NULL;

	for (size_t i = 0; i < reply->call_count; i++)
		json_add_string(ids, NULL, reply->calls[i].id);
	json_add_copy(message, "provider_state", reply->state);
	return message;
}

static cJSON *call_event(const struct reply_call *call)
{
	cJSON *event = event_new("tool_call");
	struct error ignored;

	json_add_string(event, "id", call->id);
	json_add_string(event, "name", call->name);
	if (!json_add(event, "arguments", reply_call_arguments(call, &ignored))) {
		json_add_object(event, "arguments");
		json_add_string(event, "invalid_arguments", call->arguments.text.data);
	}
	return event;
}

cJSON *reply_to_events(const struct reply *reply)
{
	cJSON *events = cJSON_CreateArray();

	json_add(events, NULL, message_event(reply));
	for (size_t i = 0; i < reply->call_count; i++)
		json_add(events, NULL, call_event(&reply->calls[i]));
	return events;
}

static void add_call(struct reply *reply, const cJSON *event)
{
	struct reply_call *call = reply_add_call(reply, -1);
	const char *invalid = json_get_string(event, "invalid_arguments");

	call->id = xstrdup(json_get_string_or(event, "id", ""));
	call->name = xstrdup(json_get_string_or(event, "name", ""));
	if (invalid)
		buf_puts(&call->arguments.text, invalid);
	else if (json_get(event, "arguments"))
		json_write(&call->arguments.text, call_sent_arguments(event));
}

void reply_add_event(struct reply *reply, const cJSON *event)
{
	reply->stop = STOP_DONE;
	if (json_member_is(event, "type", "tool_call")) {
		add_call(reply, event);
		return;
	}
	content_append_text(&reply->channels[CHANNEL_TEXT].text, json_get(event, "content"));
	buf_puts(&reply->channels[CHANNEL_REASONING].text,
		 json_get_string_or(event, "reasoning", ""));
	json_release(&reply->state);
	reply->state = cJSON_Duplicate(json_get(event, "provider_state"), true);
}
