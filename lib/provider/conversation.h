/* The history that a model is shown, made of the stream's own events. A call and its result belong
 * to the message that made the call, so that nothing can part them. */
#pragma once

#include "json/json.h"

/* In provider_state: the part of the message's text that is its answer, if that is not all. */
#define STATE_ANSWER "answer"

enum role { ROLE_SYSTEM, ROLE_USER, ROLE_ASSISTANT };

struct call {
	cJSON *event;  /* tool_call */
	cJSON *result; /* tool_result, or NULL while there is none */
};

struct message {
	enum role role;
	cJSON *event;
	struct call *calls;
	size_t call_count;
	size_t turn; /* the messages of one prompt share it */
	/* What comes before it is no longer what the model saw when it wrote it. An API that binds
	 * reasoning to its prefix then leaves the reasoning out. */
	bool prefix_changed;
};

/* Starts as { 0 }. */
struct conversation {
	struct message *messages;
	size_t count;
	size_t turn; /* rises at each run_start */
	/* How many messages the user and the model have written, whatever compaction took out. */
	size_t tasks, replies;
};

/* Takes over a message, tool_call or tool_result event, setting *event to NULL, and ignores other
 * types. FAULT_BAD_INPUT if it is malformed or out of place. */
int conversation_add(struct conversation *conversation, cJSON **event, struct error *why);
/* NULL if there is none. Valid until the next message is added. */
struct message *conversation_last(const struct conversation *conversation);
void conversation_release(struct conversation *conversation);

/* The latest system message of agent-run's own, which replaces any before it; or NULL. */
const struct message *conversation_our_system_prompt(const struct conversation *conversation);
/* Whether it is a system message that is no longer sent. Those of the user's are replaced by a
 * later prompt that has any. */
bool conversation_has_replaced(const struct conversation *conversation,
			       const struct message *message);
/* Appends the text of our system message, and then of the user's, but for those replaced. */
void conversation_append_system(struct buf *out, const struct conversation *conversation);

/* Whether it is a message that the user wrote. */
bool event_is_task(const cJSON *event);

const cJSON *message_content(const struct message *message);
/* Whether agent-run wrote it, and not the user or the model. */
bool message_is_ours(const struct message *message);
/* Its provider_state if that provider made it; else NULL. */
const cJSON *message_state(const struct message *message, const char *provider);
/* Whether it has neither calls nor any text but blanks. */
bool message_is_empty(const struct message *message);
/* Whether the provider broke off in mid-turn: it is no answer, and a new request continues it. */
bool message_is_paused(const struct message *message);
/* Appends the text that answers the task, which leaves out any commentary. */
void message_append_answer(struct buf *out, const struct message *message);
/* Removes every provider_state, and returns whether there was any. */
bool conversation_drop_state(struct conversation *conversation);

/* A tool_call's arguments as the model wrote them, before they were normalised. */
static inline const cJSON *call_sent_arguments(const cJSON *event)
{
	const cJSON *sent = json_get(event, "sent_arguments");

	return cJSON_IsObject(sent) ? sent : json_get(event, "arguments");
}

bool part_is_image(const cJSON *part);

/* These append what a model is shown, with a blank line after any text that is there already. */

/* For a text or file part. */
void part_append_paragraph(struct buf *out, const cJSON *part);
/* For all of a content but its images. */
void content_append_paragraphs(struct buf *out, const cJSON *content);
/* For a call's result, even if it has none. */
void call_append_result(struct buf *out, const struct call *call);
