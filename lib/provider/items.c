#include "provider/items.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/table.h"
#include "base/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
enum { NAME_LENGTH_MAX = 64 };

struct item_encoder {
	cJSON *list;
	void (*add)(cJSON *, struct item *);
	const cJSON *tools;
	struct strings ids; /* of every call so far */
	struct table taken;
};

static void put(struct item_encoder *encoder, struct item item)
{
	encoder->add(encoder->list, &item);
	buf_release(&item.text);
}

static void put_user_text(struct item_encoder *encoder, const struct message *message,
			  struct buf text)
{
	if (text_is_blank(buf_text(&text)))
		buf_release(&text);
	else
		put(encoder, (struct item){ ITEM_USER_TEXT, message, text });
}

static void put_user(struct item_encoder *encoder, const struct message *message)
{
	const cJSON *content = message_content(message);
	struct buf text = { 0 };

	buf_puts(&text, json_string(content) ?: "");
	JSON_EACH(part, content) {
		if (!part_is_image(part)) {
			part_append_paragraph(&text, part);
			continue;
		}
		put_user_text(encoder, message, text);
		text = (struct buf){ 0 };
		put(encoder, (struct item){ ITEM_USER_IMAGE, message, .image = part });
	}
	put_user_text(encoder, message, text);
}

static char *portable(const char *name)
{
	char *copy = *name ? xstrndup(name, NAME_LENGTH_MAX) : xstrdup("_");

	for (char *at = copy; *(at += strspn(at, NAME_CHARACTERS));)
		*at = '_';
	return copy;
}

/* Other servers make ids such as "functions.grep:0", and use them again in every reply. */
static void choose_id(struct item_encoder *encoder, const struct call *call)
{
	AUTO_FREE char *id = portable(json_get_string(call->event, "id"));

	for (size_t n = encoder->ids.count; table_get(&encoder->taken, id); n++) {
		free(id);
		id = xasprintf("call_again_%zu", n);
	}
	strings_add(&encoder->ids, id);
	table_put(&encoder->taken, encoder->ids.items[encoder->ids.count - 1], call);
}

char *items_call_name(const struct call *call, const cJSON *tools)
{
	const char *name = json_get_string(call->event, "name");

	JSON_EACH(tool, tools)
		if (json_member_is(tool, "name", name))
			return xstrdup(name);
	return portable(name);
}

/* A message of the model's, and how much of it has been encoded. */
struct outgoing_reply {
	const struct message *message;
	struct buf text;
	size_t text_done, calls_done;
	char *const *ids;
	const cJSON **call_fields;
};

static void put_text(struct item_encoder *encoder, struct outgoing_reply *reply, int64_t end,
		     const cJSON *fields)
{
	size_t from = reply->text_done, length = reply->text.length;
	struct buf text = { 0 };

	/* Someone may have edited the stream since the offset was taken. */
	if (end >= 0 && (size_t)end < length)
		length = MAX(from, text_floor(reply->text.data, (size_t)end));
	buf_append(&text, buf_text(&reply->text) + from, length - from);
	reply->text_done = length;
	if (fields || !text_is_blank(text.data))
		put(encoder, (struct item){ ITEM_TEXT, reply->message, text, .fields = fields });
	else
		buf_release(&text);
}

static void put_call(struct item_encoder *encoder, const struct outgoing_reply *reply,
		     enum item_kind kind, size_t i)
{
	const struct call *call = &reply->message->calls[i];
	AUTO_FREE char *name = items_call_name(call, encoder->tools);
	struct item item = { kind,	   reply->message,
			     .call = call, .id = reply->ids[i],
			     .name = name, .fields = reply->call_fields[i] };

	if (kind == ITEM_RESULT)
		call_append_result(&item.text, call);
	put(encoder, item);
}

static void put_part(struct item_encoder *encoder, struct outgoing_reply *reply, const cJSON *part)
{
	const char *kind = json_get_string(part, "kind");
	const cJSON *fields = json_get(part, "members");

	if (!cJSON_IsObject(fields))
		fields = NULL;
	if (text_equal(kind, "text")) {
		put_text(encoder, reply, json_get_integer(part, "end", -1), fields);
	} else if (text_equal(kind, "opaque") && fields) {
		put(encoder, (struct item){ ITEM_OPAQUE, reply->message, .fields = fields });
	} else if (text_equal(kind, "call") && reply->calls_done < reply->message->call_count) {
		reply->call_fields[reply->calls_done] = fields;
		put_call(encoder, reply, ITEM_CALL, reply->calls_done++);
	}
}

static void put_assistant(struct item_encoder *encoder, const struct message *message,
			  const cJSON *state)
{
	AUTO_FREE const cJSON **call_fields = xcalloc(message->call_count + 1, sizeof(void *));
	struct outgoing_reply reply = { .message = message, .call_fields = call_fields };

	if (!json_first(encoder->list)) {
		struct buf opening = { 0 };

		buf_puts(&opening, "(no text)");
		put_user_text(encoder, message, opening);
	}
	for (size_t i = 0; i < message->call_count; i++)
		choose_id(encoder, &message->calls[i]);
	if (message->call_count > 0)
		reply.ids = encoder->ids.items + encoder->ids.count - message->call_count;
	content_append_paragraphs(&reply.text, message_content(message));
	JSON_EACH(part, json_get(state, "parts"))
		put_part(encoder, &reply, part);
	/* Adds what provider_state does not cover, which is all of another provider's message. */
	put_text(encoder, &reply, -1, NULL);
	while (reply.calls_done < message->call_count)
		put_call(encoder, &reply, ITEM_CALL, reply.calls_done++);
	for (size_t i = 0; i < message->call_count; i++)
		put_call(encoder, &reply, ITEM_RESULT, i);
	buf_release(&reply.text);
}

void items_encode(cJSON *list, const struct model *model, const struct request *request,
		  void (*add)(cJSON *, struct item *))
{
	const struct provider *provider = model->provider;
	struct item_encoder encoder = { .list = list, .add = add, .tools = request->tools };

	for (size_t i = 0; i < request->conversation->count; i++) {
		const struct message *message = &request->conversation->messages[i];
		const cJSON *state = message_state(message, provider->name);

		if (!json_member_is(state, "api", provider->api->name))
			state = NULL;
		if (message->role == ROLE_USER)
			put_user(&encoder, message);
		else if (message->role == ROLE_ASSISTANT &&
			 (!message_is_empty(message) || (state && message_is_paused(message))))
			put_assistant(&encoder, message, state);
	}
	table_release(&encoder.taken);
	strings_release(&encoder.ids);
}

cJSON *items_turn_parts(cJSON *list, const char *role, const char *key)
{
	cJSON *last = list->child ? list->child->prev : NULL;

	if (json_member_is(last, "role", role))
		return (cJSON *)json_get(last, key);
	last = json_add_object(list, NULL);
	json_add_string(last, "role", role);
	return json_add_array(last, key);
}

void items_simplify_user_turns(cJSON *list)
{
	for (cJSON *turn = list->child; turn; turn = turn->next) {
		const cJSON *part = json_first(json_get(turn, "content"));

		if (!json_member_is(turn, "role", "user") || !json_get(part, "text") || part->next)
			continue;
		AUTO_JSON cJSON *parts = json_take(turn, "content");

		json_add(turn, "content", json_take(parts->child, "text"));
	}
}

cJSON *items_add_typed(cJSON *to, const char *key, const char *type)
{
	cJSON *object = json_add_object(to, key);

	json_add_string(object, "type", type);
	return object;
}

void items_add_missing_fields(cJSON *to, const cJSON *fields)
{
	if (!cJSON_IsObject(fields))
		return;
	JSON_EACH(field, fields)
		if (!json_get(to, field->string))
			json_add_borrowed(to, field->string, field);
}

void items_add_data_url(cJSON *to, const char *key, const cJSON *image)
{
	struct buf url = { 0 };

	buf_printf(&url, "data:%s;base64,", json_get_string(image, "media_type"));
	buf_puts(&url, json_get_string(image, "data"));
	json_add_buf(to, key, &url);
}

void items_mark_for_cache(const cJSON *block, const struct request *request)
{
	if (!block || !request_may_use(request, FEATURE_CACHE_MARKS))
		return;
	cJSON *mark = items_add_typed((cJSON *)block, "cache_control", "ephemeral");

	if (request->wants_hour_cache && request_may_use(request, FEATURE_HOUR_CACHE))
		json_add_string(mark, "ttl", "1h");
}

void items_mark_last_turns(const cJSON *list, const struct request *request)
{
	const cJSON *ends[2] = { 0 };

	JSON_EACH(turn, list) {
		if (json_member_is(turn, "role", "assistant") ||
		    json_member_is(turn, "role", "system") ||
		    (turn->next && !json_member_is(turn->next, "role", "assistant")))
			continue;
		ends[0] = ends[1];
		ends[1] = json_first(json_get(turn, "content"));
	}
	for (size_t i = 0; i < COUNT_OF(ends); i++)
		items_mark_for_cache(ends[i] ? ends[i]->prev : NULL, request);
}

/* The key is a hash of the task, so it is the same for every step, and on another day. */
void items_add_task_key(cJSON *to, const char *key, const struct conversation *conversation)
{
	AUTO_BUF struct buf task = { 0 };

	for (size_t i = 0; i < conversation->count && task.length == 0; i++)
		if (conversation->messages[i].role == ROLE_USER)
			content_append_paragraphs(&task,
						  message_content(&conversation->messages[i]));
	AUTO_FREE char *name = xasprintf("agentpipe-%016" PRIx64, hash_text(0, buf_text(&task)));

	json_add_string(to, key, name);
}

void items_describe_tool(cJSON *to, const cJSON *tool, const char *key)
{
	json_add_borrowed(to, "name", json_get(tool, "name"));
	json_add_borrowed(to, "description", json_get(tool, "description"));
	json_add_borrowed(to, key, json_get(tool, "parameters"));
}

bool items_call_failed(const struct call *call)
{
	return !call->result || !text_equal(json_get_string_or(call->result, "status", "ok"), "ok");
}

bool items_call_has_image(const struct call *call)
{
	JSON_EACH(part, json_get(call->result, "content"))
		if (part_is_image(part))
			return true;
	return false;
}
