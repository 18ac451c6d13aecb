/*
 * A session that the editor has open, with the agent-run that serves it.
 *
 * Turns wait here and go to the child one at a time, so that it can be replaced between any two:
 * when it has died, or when the user has chosen other rights.
 */
#pragma once

#include "acp/launch.h"
#include "acp/updates.h"
#include "client/agent.h"

struct dialog;

/* Answers a request about a dialog, now or later. */
typedef void dialog_handler(struct dialog *dialog, const cJSON *request);

struct waiter {
	cJSON *request;
	dialog_handler *answer;
};

struct turn_order {
	struct turn_order *next;
	struct random_id id;
	cJSON *request; /* the session/prompt to answer; NULL if the queue's method added it */
	cJSON *parts;	/* NULL for /compact */
	bool is_cancelled;
};

/* What the child has asked of the user. */
struct inquiry {
	int64_t request_id; /* of what is before the editor; 0 for nothing */
	cJSON *event;
	cJSON *answers; /* so far, of questions that are put one by one */
};

struct dialog {
	struct dialog *next;
	struct editor *editor;
	char *id, *workspace;
	struct launch launch;
	struct narrator narrator;
	cJSON *history; /* the stored events, until the session is open */

	struct agent agent;
	bool is_ready;
	struct rights wanted;
	struct rights given;  /* to the latest child */
	struct rights proven; /* the last that a child was ready with */
	struct waiter *waiters;
	size_t waiter_count;

	struct turn_order *running, *queue;
	struct inquiry inquiry;
	bool has_conversed;
	bool is_open; /* the editor has been told so */
	bool is_over; /* for the server to free */
};

/* dialog.c: the child's life. */

/* Starts nothing yet. `servers` is the request's mcpServers. */
struct dialog *dialog_new(struct editor *editor, const char *id, const char *workspace,
			  const struct strings *flags, const cJSON *servers, struct error *why);
void dialog_free(struct dialog *dialog);

/* Has the request answered once a child with the wanted rights is ready, or fails it. */
void dialog_await(struct dialog *dialog, const cJSON *request, dialog_handler *answer);
/* Takes what the poll of agent_poll has found. */
void dialog_pump(struct dialog *dialog, const struct pollfd fds[EVENT_CHILD_FDS]);
/* Starts a child or a turn, if one is due. */
void dialog_advance(struct dialog *dialog);
/* Ends the child and all its tools, and cancels the turns. */
void dialog_halt(struct dialog *dialog);
/* The same, for good. */
void dialog_close(struct dialog *dialog);
void dialog_report_usage(struct dialog *dialog);
/* Keeps the wanted rights beside the session, if that is stored. A failure is told as a notice. */
void dialog_store_rights(struct dialog *dialog);

/* turns.c: prompts and the queue. */

dialog_handler take_prompt, take_cancel, take_steer, queue_add, queue_list, queue_remove;
void announce_commands(struct dialog *dialog);
void begin_turn(struct dialog *dialog);
/* Of the running one. `failure` is NULL for a success. */
void end_turn(struct dialog *dialog, const struct error *failure);
void drop_queue(struct dialog *dialog, const struct error *failure);
/* Cancels the turn that this session/prompt asked for, if it is here. */
void cancel_request(struct dialog *dialog, const cJSON *request_id);

extern const struct error turn_cancelled;

/* inquiry.c: approvals and questions. */

void inquiry_open(struct dialog *dialog, const cJSON *event);
/* Takes the editor's response to inquiry.request_id. */
void inquiry_hear(struct dialog *dialog, const cJSON *response);
/* Withdraws whatever is still before the editor. */
void inquiry_close(struct dialog *dialog);

/* choices.c: modes and config options. */

dialog_handler set_mode, set_option;
/* Adds `modes` and `configOptions`. */
void describe_choices(const struct dialog *dialog, cJSON *result);
void announce_mode(struct dialog *dialog);
void announce_options(struct dialog *dialog);
/* After the model was changed. */
void drop_unfit_effort(struct dialog *dialog);

static inline const cJSON *parameter(const cJSON *request, const char *name)
{
	return json_get(json_get(request, "params"), name);
}
