/* How events make up a conversation, and how a compaction event makes it shorter. The same code
 * serves a live run and a stored one, so a resumed run sees just what the first one saw. */
#pragma once

#include "provider/conversation.h"

#define HISTORY_DROPPED_OUTPUT \
	"[This old output was dropped to save room. Call again if you need it.]"

/* As conversation_add, but a compaction event is applied too. */
int history_add(struct conversation *conversation, cJSON **event, struct error *why);
/* Returns whether that changed anything. */
bool history_compact(struct conversation *conversation, const cJSON *event);

/* A message in agent-run's own words. Its role is the user's, unless the purpose is "system". */
cJSON *history_new_message(const char *purpose, const char *text);
bool history_has_purpose(const struct message *message, const char *purpose);
/* The last message that the user wrote; NULL if there is none. */
const struct message *history_latest_task(const struct conversation *conversation);

/* Where the last `steps` steps begin. A step is a reply, with its calls and their results. */
size_t history_last_steps(const struct conversation *conversation, size_t steps);
/* Whether a summary would have anything of the model's or the user's to replace there. */
bool history_has_movable(const struct conversation *conversation, size_t cut);

/* Of the images in these messages and their results, as they are sent. */
size_t history_image_bytes(const struct conversation *conversation, size_t from, size_t to);
/* How many images the user's own messages hold. */
size_t history_attached_images(const struct conversation *conversation);

/* Sizes are roughly the bytes of a request. */
size_t history_message_size(const struct message *message);

struct history_size {
	size_t fixed;	/* the system prompt and the task, which no compaction touches */
	size_t movable; /* the rest */
};

struct history_size history_measure(const struct conversation *conversation);
