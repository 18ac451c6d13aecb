#include "provider/reply.h"

#include <stdlib.h>

#include "base/text.h"

/* What a part, and each event that adds to one, counts against REPLY_MAX at the least. */
enum { PART_OVERHEAD = 4096, MEMBER_OVERHEAD = 256 };

void streamed_text_release(struct streamed_text *streamed)
{
	buf_release(&streamed->text);
	buf_release(&streamed->cut_character);
}

void reply_release(struct reply *reply)
{
	for (size_t i = 0; i < COUNT_OF(reply->channels); i++)
		streamed_text_release(&reply->channels[i]);
	for (size_t i = 0; i < reply->call_count; i++) {
		free(reply->calls[i].id);
		free(reply->calls[i].name);
		streamed_text_release(&reply->calls[i].arguments);
		json_release(&reply->calls[i].state);
	}
	free(reply->calls);
	for (size_t i = 0; i < reply->part_count; i++) {
		streamed_text_release(&reply->parts[i].text);
		json_release(&reply->parts[i].fields);
	}
	free(reply->parts);
	streamed_text_release(&reply->think.raw);
	json_release(&reply->failure);
	buf_release(&reply->blocked_reason);
	json_release(&reply->state);
	free(reply->request_id);
	free(reply->continuation);
	*reply = (struct reply){ 0 };
}

int reply_name_request(const struct reply *reply, struct error *why)
{
	return reply->request_id ? error_prefix(why, "request %s", reply->request_id) : -1;
}

void reply_add_fragment(struct reply *reply, struct streamed_text *to, const char *fragment)
{
	if (!fragment)
		return;
	if (*fragment)
		reply->blank_fragments = text_is_blank(fragment) ? reply->blank_fragments + 1 : 0;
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

void reply_name_call(struct reply_call *call, const char *id, const char *name)
{
	if (id && *id && !call->id)
		call->id = xstrdup(id);
	if (name && *name && !call->name)
		call->name = xstrdup(name);
}

cJSON *reply_state(struct reply *reply)
{
	if (!reply->state)
		reply->state = cJSON_CreateObject();
	return reply->state;
}

struct reply_part *reply_add_part(struct reply *reply, enum part_kind kind, int64_t index)
{
	struct reply_part *part = PUSH(reply->parts, reply->part_count);

	*part = (struct reply_part){ .kind = kind, .index = index, .call = reply->call_count };
	if (kind == PART_CALL)
		reply_add_call(reply, index);
	else
		reply->size += PART_OVERHEAD;
	return part;
}

struct reply_part *reply_find_part(const struct reply *reply, int64_t index)
{
	for (size_t i = reply->part_count; i-- > 0;)
		if (reply->parts[i].index == index)
			return &reply->parts[i];
	return NULL;
}

void reply_add_text(struct reply *reply, struct reply_part *part, const char *fragment)
{
	struct streamed_text *channel =
		&reply->channels[part->kind == PART_TEXT ? CHANNEL_TEXT : CHANNEL_REASONING];
	size_t before = channel->text.length;

	reply_add_fragment(reply, channel, fragment);
	part->received += channel->text.length - before;
	part->end = channel->text.length;
	if (fragment)
		json_join_fragment(&part->text.text, &part->text.cut_character, fragment);
}

void reply_part_set(struct reply_part *part, const char *key, cJSON *value)
{
	if (value && !cJSON_ReplaceItemInObjectCaseSensitive(part->fields, key, value))
		json_add(part->fields, key, value);
}

static bool is_listed(const char *key, const char *const *list)
{
	while (list && *list && !text_equal(key, *list))
		list++;
	return list && *list;
}

void reply_keep(struct reply *reply, struct reply_part *part, const cJSON *from,
		const char *const *except)
{
	if (!part->fields)
		part->fields = cJSON_CreateObject();
	JSON_EACH(field, cJSON_IsObject(from) ? from : NULL) {
		AUTO_BUF struct buf text = { 0 };
		struct error ignored;

		if (is_listed(field->string, except) || reply->size > REPLY_MAX)
			continue;
		/* Read again, so that the stream gets no repeated key and no half of a character.
		 */
		json_write(&text, field);
		reply->size += text.length + MEMBER_OVERHEAD;
		reply_part_set(part, field->string,
			       json_parse(text.data, text.length, JSON_STRICT, &ignored));
	}
}

void reply_store_parts(struct reply *reply, const char *api)
{
	static const char *const kinds[] = { "text", "call", "opaque" };
	AUTO_JSON cJSON *list = cJSON_CreateArray();
	bool is_plain = !reply->state;

	for (size_t i = 0; i < reply->part_count; i++) {
		struct reply_part *part = &reply->parts[i];
		cJSON *entry = json_add_object(list, NULL);

		is_plain = is_plain && !json_first(part->fields) &&
			   (i == 0 || part->kind == PART_CALL);
		json_add_string(entry, "kind", kinds[part->kind]);
		if (part->kind == PART_TEXT)
			json_add_integer(entry, "end", (int64_t)part->end);
		if (json_first(part->fields))
			json_add(entry, "members", TAKE(part->fields));
	}
	if (is_plain)
		return;
	json_add_string(reply_state(reply), "api", api);
	json_add(reply->state, "parts", TAKE(list));
}

enum stop reply_stop_by_name(const struct stop_name *table, const char *reason)
{
	while (table->name && strcasecmp(table->name, reason) != 0)
		table++;
	return table->stop;
}

bool reply_event_holds_error(const cJSON *event)
{
	return json_first(json_get(event, "error")) || *json_get_string_or(event, "error", "");
}

const cJSON *reply_fail(struct reply *reply, int status, const char *reason, const char *message)
{
	AUTO_FREE char *text =
		xasprintf("it ended with %s%s%s", reason, message ? ": " : "", message ?: "");

	/* The reason comes with the final usage, so none of that is missing. */
	reply->closed = true;
	json_release(&reply->failure);
	reply->failure = cJSON_CreateObject();
	json_add_integer(reply->failure, "code", status);
	json_add_string(reply->failure, "message", text);
	return reply->failure;
}

static void streamed_text_flush(struct streamed_text *streamed)
{
	json_join_fragment(&streamed->text, &streamed->cut_character, NULL);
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
		streamed_text_flush(&reply->channels[i]);
	for (size_t i = 0; i < reply->part_count; i++)
		streamed_text_flush(&reply->parts[i].text);
	for (size_t i = 0; i < reply->call_count; i++) {
		struct reply_call *call = &reply->calls[i];

		streamed_text_flush(&call->arguments);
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
