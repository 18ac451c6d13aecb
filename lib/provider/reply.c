#include "provider/reply.h"

#include <stdlib.h>

#include "base/text.h"

static void pieced_release(struct pieced *pieced)
{
	buf_release(&pieced->text);
	buf_release(&pieced->cut_character);
}

void reply_release(struct reply *reply)
{
	for (size_t i = 0; i < COUNT_OF(reply->channels); i++)
		pieced_release(&reply->channels[i]);
	for (size_t i = 0; i < reply->call_count; i++) {
		free(reply->calls[i].id);
		free(reply->calls[i].name);
		pieced_release(&reply->calls[i].arguments);
		json_release(&reply->calls[i].state);
	}
	free(reply->calls);
	buf_release(&reply->blocked_reason);
	json_release(&reply->state);
	*reply = (struct reply){ 0 };
}

void reply_add_fragment(struct reply *reply, struct pieced *to, const char *fragment)
{
	if (!fragment)
		return;
	reply->size += strlen(fragment);
	json_join_fragment(&to->text, &to->cut_character, fragment);
}

struct reply_call *reply_add_call(struct reply *reply, int64_t index)
{
	struct reply_call *call = PUSH(reply->calls, reply->call_count);

	call->index = index;
	reply->size += REPLY_MAX / REPLY_CALLS_MAX;
	return call;
}

cJSON *reply_state(struct reply *reply)
{
	if (!reply->state)
		reply->state = cJSON_CreateObject();
	return reply->state;
}

static void pieced_flush(struct pieced *pieced)
{
	json_join_fragment(&pieced->text, &pieced->cut_character, NULL);
}

static bool id_is_taken(const struct reply *reply, size_t position)
{
	for (size_t i = 0; i < position; i++)
		if (text_equal(reply->calls[i].id, reply->calls[position].id))
			return true;
	return false;
}

/* Gives an id or a name the form that it will have after a trip through the stream. */
static void make_valid(char **name)
{
	AUTO_FREE char *raw = *name;
	AUTO_JSON cJSON *string = json_from_bytes(raw, strlen(raw));

	*name = xstrdup(json_string(string));
}

void reply_complete(struct reply *reply, size_t ordinal)
{
	for (size_t i = 0; i < COUNT_OF(reply->channels); i++)
		pieced_flush(&reply->channels[i]);
	for (size_t i = 0; i < reply->call_count; i++) {
		struct reply_call *call = &reply->calls[i];

		pieced_flush(&call->arguments);
		if (!call->name)
			call->name = xstrdup("unnamed");
		if (!call->id || id_is_taken(reply, i)) {
			free(call->id);
			call->id = xasprintf("call_%zu_%zu", ordinal, i + 1);
		}
		make_valid(&call->id);
		make_valid(&call->name);
	}
}

cJSON *reply_call_arguments(const struct reply_call *call, struct error *why)
{
	const char *text = buf_text(&call->arguments.text);

	if (text_is_blank(text))
		return cJSON_CreateObject();
	AUTO_JSON cJSON *arguments = json_parse(text, strlen(text), JSON_STRICT, why);

	if (cJSON_IsObject(arguments))
		return TAKE(arguments);
	if (arguments)
		error_set(why, FAULT_BAD_INPUT, "they are JSON, but not an object");
	return NULL;
}
