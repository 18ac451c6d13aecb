/*
 * The input of agent-run --duplex. It is read whenever the run waits for anything, and sorted here
 * until the run asks for it. agentpipe-duplex(7) has the protocol.
 */
#pragma once

#include "event/filter.h"

struct duplex_input {
	struct filter *filter;
	cJSON *preamble; /* events that wait for the user's message, which ends a prompt */
	cJSON *prompts;	 /* the queue, of arrays of events */
	cJSON *steering; /* steer events that the model has not seen */

	bool is_in_turn, is_cancelled;
	char *turn_id;	     /* of the message that began the turn, if it had one */
	const cJSON *asking; /* the request that is out */
	cJSON *reply;	     /* to that */

	bool is_closed, has_failed; /* the input has ended, and in `failure` */
	struct error failure;
};

/* From here on it must not move, and there can be no other. */
void duplex_input_open(struct duplex_input *duplex, struct filter *filter);
void duplex_input_close(struct duplex_input *duplex);

/* Waits for the next prompt, hands it over and begins its turn, which may be cancelled already.
 * Returns 1, 0 at the end of the input, or -1. */
int duplex_input_begin_turn(struct duplex_input *duplex, cJSON **prompt, struct error *why);
/* From here on, no wait is cut short by a cancel. */
void duplex_input_end_turn(struct duplex_input *duplex);

/* Waits for the reply to a permission_request or question that was just written, and hands it over.
 * Returns 1, 0 if none came by the deadline or the end of the input, or -1. */
int duplex_input_await_reply(struct duplex_input *duplex, const cJSON *request, int64_t deadline,
			     cJSON **reply, struct error *why);
