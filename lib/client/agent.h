/*
 * A child `agent-run --duplex`, for a poll loop, and what its events have told so far. The events
 * are those of agentpipe-duplex(7).
 *
 *	event_child_poll(&agent.child, fds);
 *	interrupt_poll(fds, EVENT_CHILD_FDS, NEVER, why);
 *	event_child_pump(&agent.child, fds);
 *	while ((got = agent_next(&agent, &why)) > 0)
 *		use(&agent.child.output.current);
 */
#pragma once

#include "client/event_child.h"
#include "client/undo.h"
#include "event/usage.h"

/* Starts as { 0 }. Callers only read it. */
struct agent {
	struct event_child child;

	size_t open_turns; /* sent, and without a result yet */
	cJSON *request;	   /* the permission_request or question that is open, or NULL */

	/* The rest outlasts a child, so another can take the conversation over. */
	cJSON *ready;		/* the latest such event; NULL before the first */
	cJSON *options;		/* what agent_set_option was told, or NULL */
	cJSON *todo;		/* the items of the latest plan, or NULL */
	char *model;		/* of the latest turn */
	int64_t context_window; /* in tokens; 0 if unknown */
	int64_t context_used;
	struct usage usage; /* of the whole session */
	struct undo undo;
};

/* `flags` are from run_settings_to_flags. With CHILD_PIPE for its stderr, the caller reads
 * child.process.err_fd. The first event is `ready`, or a failed `result`; there is no need to await
 * it. */
int agent_start(struct agent *agent, const struct strings *flags, enum child_stream err,
		struct error *why);
/* Ends any turn and the child, and waits until that has gone: some milliseconds as a rule, and
 * three seconds at most. Returns its wait status. agent_start may follow. */
int agent_stop(struct agent *agent);
/* Stops it, and forgets the conversation. What agent_set_option was told stays. */
void agent_reset(struct agent *agent);
/* Stops it first. */
void agent_release(struct agent *agent);

/* 1 with an event in agent->child.output.current, or 0 if no more has arrived. -1 once the child
 * has ended or has written an invalid event: it has then been stopped, and its open turns get no
 * result. */
int agent_next(struct agent *agent, struct error *why);

/* These queue an event and write what can be written. Each takes over the JSON that it is given.
 * Without a child they do nothing. An `id` may be NULL. */

/* `content` is a string or a list of parts. The turn's result has the id as its prompt_id. */
void agent_prompt(struct agent *agent, const char *id, cJSON *content);
void agent_compact(struct agent *agent, const char *id);
void agent_steer(struct agent *agent, cJSON *content);
/* Without an id, the turn in progress and all that are queued. */
void agent_cancel(struct agent *agent, const char *id);
/* `id` is the request's, and `decision` is "once", "always" or "no". */
void agent_permit(struct agent *agent, const char *id, const char *decision);
/* `answers` has a string or a list of them for each question; NULL declines. */
void agent_answer(struct agent *agent, const char *id, cJSON *answers);

/* Sets "model" or "effort" for the turns that are sent from now on; NULL goes back to the flags.
 * Fails for a model of another provider, which needs another child. */
int agent_set_option(struct agent *agent, const char *option, const char *value, struct error *why);
/* The model of the next turn, and the session's id. Both are NULL before `ready`. */
const char *agent_model(const struct agent *agent);
const char *agent_session(const struct agent *agent);

/* Returns the events of a stored session as an array, empty if there is no such session yet, and
 * takes its usage and plan from them. */
cJSON *agent_load_session(struct agent *agent, const char *session_id, struct error *why);
