/* A session's prompts, slash commands, steering, and queue of turns. */
#pragma once

#include "acp/session.h"

struct queued_turn {
	struct queued_turn *next;
	struct random_id id;
	cJSON *request; /* the session/prompt to answer; NULL if queue/add made the turn */
	cJSON *parts;	/* NULL for /compact */
	bool is_cancelled;
};

extern const struct error turns_cancelled_error;

session_handler turns_prompt, turns_cancel, turns_steer, turns_queue_add, turns_queue_list,
	turns_queue_remove;

/* Tells the editor which slash commands there are. */
void turns_send_commands(struct acp_session *session);
/* Takes the parts over. Refuses the request and returns NULL if the queue is full. */
struct queued_turn *turns_enqueue(struct acp_session *session, const cJSON *request, cJSON *parts);
/* The place in the queue of the turn with this id. It holds NULL if there is none. */
struct queued_turn **turns_find(struct acp_session *session, const char *id);
/* Cancels the turn at such a place. */
void turns_remove(struct acp_session *session, struct queued_turn **place);
/* Refuses the request and returns false if no turn is running. */
bool turns_send_steer(struct acp_session *session, const cJSON *request, const cJSON *parts);
/* Gives the child the first turn of the queue. */
void turns_start_next(struct acp_session *session);
/* `failure` is NULL for a success. */
void turns_finish_running(struct acp_session *session, const struct error *failure);
void turns_drop_queue(struct acp_session *session, const struct error *failure);
/* Cancels the turn that this session/prompt asked for, if the session has it. */
void turns_cancel_request(struct acp_session *session, const cJSON *request_id);
