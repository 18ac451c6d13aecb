#include "run/retained.h"

#include "base/text.h"
#include "event/event.h"
#include "run/history.h"

/* The message's field that has its parts, for the next compaction. Each is {path, text} or {skill,
 * text}, and has no text once that was dropped. */
#define PARTS "retained"

bool retained_is_skill(const struct call *call)
{
	return json_member_is(call->event, "name", "skill") &&
	       json_member_is(call->result, "status", "ok");
}

static void add_part(cJSON *parts, const cJSON *part)
{
	for (cJSON *earlier = parts->child; earlier; earlier = earlier->next) {
		if (json_member_is(earlier, "path", json_get_string(part, "path")) ||
		    json_member_is(earlier, "skill", json_get_string(part, "skill"))) {
			cJSON_Delete(cJSON_DetachItemViaPointer(parts, earlier));
			break;
		}
	}
	json_add_copy(parts, NULL, part);
}

static void add_skill(cJSON *parts, const struct call *call)
{
	AUTO_JSON cJSON *part = cJSON_CreateObject();
	AUTO_BUF struct buf text = { 0 };

	json_add_string(part, "skill",
			json_get_string_or(json_get(call->event, "arguments"), "name", ""));
	content_append_text(&text, json_get(call->result, "content"));
	if (!text_equal(text.data, HISTORY_DROPPED_OUTPUT))
		json_add_buf(part, "text", &text);
	add_part(parts, part);
}

/* The oldest first. */
static cJSON *collect(const struct conversation *conversation, size_t count)
{
	cJSON *parts = cJSON_CreateArray();

	for (size_t i = 0; i < count; i++) {
		const struct message *message = &conversation->messages[i];

		JSON_EACH(part, json_get(message->event, PARTS))
			add_part(parts, part);
		for (size_t j = 0; j < message->call_count; j++) {
			JSON_EACH(file, json_get(message->calls[j].result, "instructions"))
				add_part(parts, file);
			if (retained_is_skill(&message->calls[j]))
				add_skill(parts, &message->calls[j]);
		}
	}
	return parts;
}

cJSON *retained_new_message(const struct conversation *conversation, size_t count, size_t room)
{
	AUTO_JSON cJSON *parts = collect(conversation, count);
	AUTO_BUF struct buf text = { 0 };

	if (!parts->child || room == 0)
		return NULL;
	for (int i = cJSON_GetArraySize(parts); i-- > 0;) {
		cJSON *part = cJSON_GetArrayItem(parts, i);
		size_t size = strlen(json_get_string_or(part, "text", ""));

		if (size > room)
			json_remove(part, "text");
		else
			room -= size;
	}
	buf_puts(&text, "These instructions from your earlier steps still hold.\n");
	JSON_EACH(part, parts) {
		const char *skill = json_get_string(part, "skill");

		buf_printf(&text, "\nFrom %s%s:\n%s\n", skill ? "the skill " : "",
			   skill ?: json_get_string_or(part, "path", ""),
			   json_get_string_or(
				   part, "text",
				   "[No room is left for them. Get them again if needed.]"));
	}
	cJSON *message = history_new_message("notice", text.data);

	json_add(message, PARTS, TAKE(parts));
	return message;
}

cJSON *retained_list_paths(const struct conversation *conversation)
{
	AUTO_JSON cJSON *parts = collect(conversation, conversation->count);
	cJSON *paths = cJSON_CreateArray();

	JSON_EACH(part, parts)
		json_add_string(paths, NULL, json_get_string(part, "path"));
	return paths;
}
