/*
 * A child `agent-run --duplex`, for a poll loop: it waits only for a child that is ending. The
 *events are those of doc/embedding.md. SIGPIPE must be ignored, as interrupt_catch sees to.
 *
 *	agent_poll(&agent, fds);
 *	poll(fds, AGENT_POLL_COUNT, -1);
 *	agent_pump(&agent, fds);
 *	while ((got = agent_next(&agent, &why)) > 0)
 *		use(&agent.events.current);
 */
#pragma once

#include <poll.h>

#include "event/event.h"
#include "event/usage.h"
#include "proc/child.h"

enum { AGENT_POLL_COUNT = 2 };

/* Starts as { 0 }. Callers only read it. */
struct agent {
	struct child child; /* its pid is 0 while none runs */
	struct event_reader events;
	struct buf outgoing;
	size_t sent; /* of outgoing */
	bool has_failed;
	struct error failure; /* of reading */

	size_t open_turns; /* sent, and without a result yet */
	cJSON *request;	   /* the permission_request or question that is open, or NULL */

	/* The rest outlasts a child, so another can take the conversation over. */
	cJSON *ready;		/* the latest such event; NULL before the first */
	cJSON *options;		/* what agent_choose was told, or NULL */
	cJSON *todo;		/* the items of the latest plan, or NULL */
	char *model;		/* of the latest turn */
	int64_t context_window; /* in tokens; 0 if unknown */
	int64_t context_used;
	struct usage usage; /* of the whole session */
};

/* `flags` are agent-run's, without --duplex. With CHILD_PIPE for its stderr, the caller reads
 * child.err_fd. The first event is `ready`, or a failed `result`; there is no need to await it. */
int agent_start(struct agent *agent, const struct strings *flags, enum child_stream err,
		struct error *why);
/* Ends any turn and the child, and waits until that has gone: some milliseconds as a rule, and
 * three seconds at most. Returns its wait status. agent_start may follow. */
int agent_stop(struct agent *agent);
/* Stops it first. */
void agent_release(struct agent *agent);

/* An fd is -1 where there is nothing to wait for. */
void agent_poll(const struct agent *agent, struct pollfd fds[AGENT_POLL_COUNT]);
/* Reads and writes what the poll has found ready. */
void agent_pump(struct agent *agent, const struct pollfd fds[AGENT_POLL_COUNT]);
/* 1 with an event in agent->events.current, or 0 if no more has arrived. -1 once the child has
 * ended or talks nonsense: it has then been stopped, and its open turns get no result. */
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
int agent_choose(struct agent *agent, const char *option, const char *value, struct error *why);
/* The model of the next turn, and the session's id. Both are NULL before `ready`. */
const char *agent_model(const struct agent *agent);
const char *agent_session(const struct agent *agent);

/* Returns the events of a stored session as an array, empty if there is no such session yet, and
 * takes its usage and plan from them. */
cJSON *agent_recall(struct agent *agent, const char *session_id, struct error *why);
