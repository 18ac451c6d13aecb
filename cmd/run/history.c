#include "run/history.h"

#include <stdlib.h>

#include "base/text.h"
#include "event/event.h"
#include "run/retained.h"

#define REMOVED_IMAGE \
	"[The provider refused an image, which was removed here. It may be too large or one of too " \
	"many, or you may be unable to see images. Do not guess what it shows.]"

/* What the JSON around them takes, and an image's tokens as bytes. */
enum { MESSAGE_OVERHEAD = 40, CALL_OVERHEAD = 160, IMAGE_SIZE = 5000 };
enum { FIRST_TASK_MAX = 4000 };

cJSON *history_new_message(const char *purpose, const char *text)
{
	cJSON *message = event_new("message");

	json_add_string(message, "role", text_equal(purpose, "system") ? "system" : "user");
	json_add_string(message, "origin", "agent-run");
	json_add_string(message, "purpose", purpose);
	json_add_string(message, "content", text);
	return message;
}

bool history_has_purpose(const struct message *message, const char *purpose)
{
	return message_is_ours(message) && json_member_is(message->event, "purpose", purpose);
}

static bool is_task(const struct message *message)
{
	return message->role == ROLE_USER && !message_is_ours(message);
}

const struct message *history_latest_task(const struct conversation *conversation)
{
	for (size_t i = conversation->count; i-- > 0;)
		if (is_task(&conversation->messages[i]))
			return &conversation->messages[i];
	return NULL;
}

/* What of the user's is never compacted: the latest prompt, which says what is wanted now, and the
 * very first message, which is the job, unless that is long. */
struct tasks {
	const struct message *first, *latest;
	const struct message *prompt_start;
};

static struct tasks find_tasks(const struct conversation *conversation)
{
	const struct message *start = conversation->messages,
			     *latest = history_latest_task(conversation);
	struct tasks tasks = { start, latest, latest };

	if (!latest)
		return tasks;
	while (!is_task(tasks.first))
		tasks.first++;
	if (history_message_size(tasks.first) > FIRST_TASK_MAX)
		tasks.first = NULL;
	while (tasks.prompt_start > start && tasks.prompt_start[-1].role != ROLE_ASSISTANT &&
	       tasks.prompt_start[-1].turn == latest->turn)
		tasks.prompt_start--;
	return tasks;
}

static bool is_fixed(const struct message *message, struct tasks tasks)
{
	if (is_task(message))
		return message == tasks.first || message >= tasks.prompt_start;
	if (history_has_purpose(message, "terms") || history_has_purpose(message, "steer"))
		return tasks.latest && message > tasks.latest;
	return message->role == ROLE_SYSTEM;
}

static size_t value_size(const cJSON *value)
{
	size_t size = value && value->valuestring ? strlen(value->valuestring) + 2 : 0;

	if (part_is_image(value))
		return IMAGE_SIZE;
	JSON_EACH(member, value)
		size += value_size(member) + (member->string ? strlen(member->string) + 4 : 1);
	return size;
}

size_t history_message_size(const struct message *message)
{
	size_t size = MESSAGE_OVERHEAD + value_size(message_content(message)) +
		      value_size(json_get(message->event, "provider_state"));

	for (size_t i = 0; i < message->call_count; i++)
		size += CALL_OVERHEAD + value_size(json_get(message->calls[i].event, "arguments")) +
			value_size(json_get(message->calls[i].result, "content")) +
			value_size(json_get(message->calls[i].result, "hint")) +
			value_size(json_get(message->calls[i].result, "instructions"));
	return size;
}

struct history_size history_measure(const struct conversation *conversation)
{
	struct tasks tasks = find_tasks(conversation);
	struct history_size size = { 0 };

	for (size_t i = 0; i < conversation->count; i++) {
		const struct message *message = &conversation->messages[i];

		if (!conversation_has_replaced(conversation, message))
			*(is_fixed(message, tasks) ? &size.fixed : &size.movable) +=
				history_message_size(message);
	}
	return size;
}

size_t history_last_steps(const struct conversation *conversation, size_t steps)
{
	const struct message *task = history_latest_task(conversation);

	for (size_t i = conversation->count; i-- > 0;) {
		const struct message *message = &conversation->messages[i];

		if (steps == 0 && message == task)
			return i;
		if (message->role != ROLE_ASSISTANT)
			continue;
		if (steps <= 1)
			return steps == 0 ? i + 1 : i;
		steps--;
	}
	return 0;
}

bool history_has_movable(const struct conversation *conversation, size_t cut)
{
	struct tasks tasks = find_tasks(conversation);

	for (size_t i = 0; i < cut; i++) {
		const struct message *message = &conversation->messages[i];

		if (!is_fixed(message, tasks) && !message_is_ours(message))
			return true;
	}
	return false;
}

/* Cuts the content of a result or a message to its head and tail; with no room, to a note. */
static bool shorten(cJSON *event, size_t room)
{
	const cJSON *content = json_get(event, "content");
	AUTO_BUF struct buf whole = { 0 }, kept = { 0 };

	if (value_size(content) <= room + 2 * sizeof HISTORY_DROPPED_OUTPUT)
		return false;
	content_append_text(&whole, content);
	if (whole.length > room && room > 0) {
		buf_append(&kept, whole.data, text_floor(whole.data, room / 2));
		buf_printf(&kept, "\n[The middle was cut to fit. Ask for less at a time.]\n%s",
			   text_tail(whole.data, room / 2));
	} else {
		buf_puts(&kept, HISTORY_DROPPED_OUTPUT);
		json_remove(event, "hint");
	}
	json_remove(event, "content");
	json_add_buf(event, "content", &kept);
	return true;
}

/* The newest skills are spared, as far as they fit in `retained`. A person's answer is never
 * dropped, since no tool can give it again. */
static bool shorten_outputs(struct conversation *conversation, size_t from, size_t to, size_t room,
			    size_t retained)
{
	bool changed = false;

	for (size_t i = to; i-- > from;) {
		const struct message *message = &conversation->messages[i];

		for (size_t j = message->call_count; j-- > 0;) {
			const struct call *call = &message->calls[j];
			size_t size = value_size(json_get(call->result, "content"));

			if (retained_is_skill(call) && size <= retained)
				retained -= size;
			else if (room > 0 || !json_member_is(call->event, "name", "ask_user"))
				changed |= shorten(call->result, room);
		}
		if (history_has_purpose(message, "hook") ||
		    (room > 0 && history_has_purpose(message, "fix")))
			changed |= shorten(message->event, room);
	}
	return changed;
}

/* Calls `visit` for each image in these messages and their results, and sums what it returns. */
static size_t visit_images(const struct conversation *conversation, size_t from, size_t to,
			   size_t (*visit)(cJSON *image))
{
	size_t sum = 0;

	for (size_t i = from; i < to; i++) {
		const struct message *message = &conversation->messages[i];

		for (size_t j = 0; j <= message->call_count; j++)
			JSON_EACH(part, json_get(j ? message->calls[j - 1].result : message->event,
						 "content"))
				sum += part_is_image(part) ? visit((cJSON *)part) : 0;
	}
	return sum;
}

static size_t measure_image(cJSON *image)
{
	return strlen(json_get_string(image, "data")) + 1;
}

static size_t replace_image(cJSON *image)
{
	cJSON_Delete(TAKE(image->child));
	json_add_string(image, "type", "text");
	json_add_string(image, "text", REMOVED_IMAGE);
	return 1;
}

size_t history_image_bytes(const struct conversation *conversation, size_t from, size_t to)
{
	return visit_images(conversation, from, to, measure_image);
}

size_t history_attached_images(const struct conversation *conversation)
{
	size_t count = 0;

	for (size_t i = 0; i < conversation->count; i++)
		JSON_EACH(part, message_content(&conversation->messages[i]))
			count += part_is_image(part);
	return count;
}

/* Puts one message in place of the movable ones before `cut`. Without a summary, the last one
 * stays, being the best account there is. */
static void fold(struct conversation *conversation, size_t cut, const char *summary,
		 size_t retained)
{
	struct conversation kept = { 0 }, dropped = { 0 };
	struct tasks tasks = find_tasks(conversation);
	cJSON *instructions = retained_new_message(conversation, cut, retained);
	AUTO_BUF struct buf text = { 0 };

	if (summary)
		buf_printf(&text, "Your earlier steps no longer fit. Your notes on them:\n%s",
			   summary);
	else
		buf_puts(&text, "Some of your earlier steps no longer fit, and were dropped.");
	for (size_t i = 0; i <= conversation->count; i++) {
		if (i == cut && instructions)
			*PUSH(kept.messages, kept.count) =
				(struct message){ .role = ROLE_USER, .event = instructions };
		if (i == cut)
			*PUSH(kept.messages, kept.count) = (struct message){
				.role = ROLE_USER,
				.event = history_new_message(summary ? "summary" : "notice",
							     text.data)
			};
		if (i == conversation->count)
			break;
		const struct message *message = &conversation->messages[i];
		bool stays = i >= cut || is_fixed(message, tasks) ||
			     (!summary && history_has_purpose(message, "summary"));
		struct conversation *to = stays ? &kept : &dropped;

		*PUSH(to->messages, to->count) = *message;
	}
	conversation_release(&dropped);
	free(conversation->messages);
	conversation->messages = kept.messages;
	conversation->count = kept.count;
}

bool history_compact(struct conversation *conversation, const cJSON *event)
{
	const char *method = json_get_string(event, "method");
	size_t kept_steps = (size_t)MAX(0, json_get_integer(event, "kept_steps", 0));
	size_t clip_bytes = (size_t)MAX(0, json_get_integer(event, "clip_bytes", 0));
	size_t retained = (size_t)MAX(0, json_get_integer(event, "retained_bytes", 0));
	size_t cut = history_last_steps(conversation, kept_steps);
	bool changed = cut > 0 && (text_equal(method, "summary") || text_equal(method, "drop"));

	/* No reply follows these images, so every reply keeps its prefix. */
	if (text_equal(method, "images"))
		return visit_images(conversation, cut, conversation->count, replace_image) > 0;
	if (changed)
		fold(conversation, cut, json_get_string(event, "summary"), retained);
	else if (text_equal(method, "old_images"))
		changed = visit_images(conversation, 0, cut, replace_image) > 0;
	else if (text_equal(method, "trim"))
		changed = shorten_outputs(conversation, 0, cut, 0, retained);
	else if (text_equal(method, "clip"))
		changed = shorten_outputs(conversation, cut, conversation->count, clip_bytes,
					  retained);
	for (size_t i = 0; changed && i < conversation->count; i++)
		conversation->messages[i].prefix_changed = true;
	return changed;
}

int history_add(struct conversation *conversation, cJSON **event, struct error *why)
{
	if (json_member_is(*event, "type", "compaction"))
		history_compact(conversation, *event);
	return conversation_add(conversation, event, why);
}
