#include "acp/mcode.h"

#include "acp/turns.h"
#include "base/text.h"

#define QUEUED "queued"

/* The request's `text` as a list of parts. Without one, refuses the request and returns NULL. */
static cJSON *read_text(struct acp_session *session, const cJSON *request)
{
	const char *text = json_string(editor_param(request, "text"));

	if (!text || text_is_blank(text)) {
		editor_refuse(session->editor, request, RPC_INVALID_PARAMS,
			      "\"text\" must be a string that is not empty");
		return NULL;
	}
	cJSON *parts = cJSON_CreateArray();

	json_add_string(json_add(parts, NULL, event_new("text")), "text", text);
	return parts;
}

static struct queued_turn **find_item(struct acp_session *session, const cJSON *request)
{
	return turns_find(session, json_string(editor_param(request, "itemId")));
}

static cJSON *describe_item(const struct acp_session *session, const struct queued_turn *turn)
{
	cJSON *item = editor_session_params(session->id);
	struct buf content = { 0 };

	buf_puts(&content, turn->parts ? "" : "/compact");
	JSON_EACH(part, turn->parts)
		if (json_member_is(part, "type", "text"))
			buf_printf(&content, "%s%s", content.length ? "\n" : "",
				   json_get_string_or(part, "text", ""));
	json_add_string(item, "itemId", turn->id.text);
	json_add_string(item, "status", QUEUED);
	json_add_buf(item, "content", &content);
	return item;
}

/* `turn` is NULL for one that has started or was never there, which is no error. */
static void reply_with_item(struct acp_session *session, const cJSON *request,
			    const struct queued_turn *turn)
{
	cJSON *result = cJSON_CreateObject();

	json_add(result, "item", turn ? describe_item(session, turn) : cJSON_CreateNull());
	editor_reply(session->editor, request, result);
}

void mcode_steer(struct acp_session *session, const cJSON *request)
{
	AUTO_JSON cJSON *parts = read_text(session, request);

	if (!parts || !turns_send_steer(session, request, parts))
		return;
	cJSON *result = cJSON_CreateObject();

	json_add_string(result, "turnId", session->running->id.text);
	json_add_string(result, "mode", "steered");
	editor_reply(session->editor, request, result);
}

void mcode_queue_list(struct acp_session *session, const cJSON *request)
{
	cJSON *result = cJSON_CreateObject(), *items = json_add_array(result, "items");

	for (const struct queued_turn *turn = session->queue; turn; turn = turn->next)
		json_add(items, NULL, describe_item(session, turn));
	editor_reply(session->editor, request, result);
}

void mcode_queue_enqueue(struct acp_session *session, const cJSON *request)
{
	cJSON *parts = read_text(session, request);
	const struct queued_turn *turn = parts ? turns_enqueue(session, request, parts) : NULL;
	int64_t position = 1;

	if (!turn)
		return;
	for (const struct queued_turn *ahead = session->queue; ahead != turn; ahead = ahead->next)
		position++;
	cJSON *result = cJSON_CreateObject();

	json_add_string(result, "itemId", turn->id.text);
	json_add_string(result, "status", QUEUED);
	json_add_integer(result, "position", position);
	editor_reply(session->editor, request, result);
	acp_session_advance(session);
}

void mcode_queue_update(struct acp_session *session, const cJSON *request)
{
	AUTO_JSON cJSON *parts = read_text(session, request);
	struct queued_turn *turn = *find_item(session, request);

	if (!parts)
		return;
	if (turn) {
		/* Only the text is replaced, and what was attached stays. */
		JSON_EACH(part, turn->parts)
			if (!json_member_is(part, "type", "text"))
				json_add_copy(parts, NULL, part);
		json_release(&turn->parts);
		turn->parts = TAKE(parts);
	}
	reply_with_item(session, request, turn);
}

void mcode_queue_delete(struct acp_session *session, const cJSON *request)
{
	struct queued_turn **place = find_item(session, request);

	reply_with_item(session, request, *place);
	if (*place)
		turns_remove(session, place);
}

void mcode_queue_steer(struct acp_session *session, const cJSON *request)
{
	struct queued_turn **place = find_item(session, request);

	if (!*place || !(*place)->parts) {
		editor_refuse(session->editor, request, ACP_NOT_FOUND,
			      "no prompt with that \"itemId\" is waiting");
		return;
	}
	if (!turns_send_steer(session, request, (*place)->parts))
		return;
	cJSON *result = cJSON_CreateObject();

	json_add_string(result, "queueItemId", (*place)->id.text);
	json_add_string(result, "turnId", session->running->id.text);
	editor_reply(session->editor, request, result);
	turns_remove(session, place);
}
