#include "run/duplex_input.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "base/text.h"

static void take_cancel(struct duplex_input *duplex, const char *id)
{
	if (duplex->is_in_turn && (!id || text_equal(id, duplex->turn_id)))
		duplex->is_cancelled = true;
	for (cJSON *prompt = duplex->prompts->child; prompt; prompt = prompt->next) {
		cJSON *last = prompt->child->prev;

		if ((!id || text_equal(id, json_get_string(last, "id"))) &&
		    !json_get(last, "cancelled"))
			json_add_bool(last, "cancelled", true);
	}
}

static void queue_prompt(struct duplex_input *duplex, cJSON *last)
{
	json_remove(last, "cancelled");
	json_remove(last, "origin");
	json_add(duplex->preamble, NULL, last);
	json_add(duplex->prompts, NULL, duplex->preamble);
	duplex->preamble = cJSON_CreateArray();
}

/* A reply that comes late, or early, must not be taken for the next request's. */
static bool is_awaited(const struct duplex_input *duplex, const struct event *event)
{
	bool wants_answer = json_member_is(duplex->asking, "type", "question");

	return duplex->asking && !duplex->reply &&
	       event_is(event, wants_answer ? "answer" : "permission_reply") &&
	       json_member_is(event->json, "id", json_get_string(duplex->asking, "id"));
}

static int sort_event(struct duplex_input *duplex, struct event *event, struct error *why)
{
	const char *role = event_is(event, "message") ? json_get_string(event->json, "role") : NULL;

	if (filter_hold_result(duplex->filter))
		return 0;
	if (event_is(event, "cancel"))
		take_cancel(duplex, json_get_string(event->json, "id"));
	else if (is_awaited(duplex, event))
		duplex->reply = TAKE(event->json);
	else if (text_equal(role, "user") || event_is(event, "compact"))
		queue_prompt(duplex, TAKE(event->json));
	else if (text_equal(role, "system") || event_is(event, "options"))
		json_add(duplex->preamble, NULL, TAKE(event->json));
	else if (event_is(event, "message"))
		return error_set(why, FAULT_BAD_INPUT,
				 "with --duplex a message's \"role\" must be system or user; "
				 "to continue a conversation, use --session");
	else if (event_is(event, "steer") &&
		 content_check(json_get(event->json, "content"), why) < 0)
		return -1;
	else if (event_is(event, "steer"))
		json_add(duplex->steering, NULL, TAKE(event->json));
	return 0;
}

static void read_ready_events(struct duplex_input *duplex)
{
	struct event_reader *input = &duplex->filter->input;
	struct error *why = &duplex->failure;
	int got = lines_fill(&input->lines, why) < 0 ? error_prefix(why, "%s", input->name) : 1;

	while (got > 0 && event_ready(input)) {
		got = event_read(input, why);
		if (got > 0 && sort_event(duplex, &input->current, why) < 0)
			got = error_prefix(why, "%s:%zu", input->name, input->lines.number);
	}
	if (got < 0 && error_is_interruption(why))
		return;
	duplex->is_closed = got <= 0;
	duplex->has_failed = got < 0;
}

static int on_input(void *context, struct pollfd *input, struct error *why)
{
	struct duplex_input *duplex = context;

	if (input->revents)
		read_ready_events(duplex);
	if (duplex->is_closed)
		input->fd = -1;
	if (duplex->is_in_turn && duplex->is_cancelled)
		return error_set(why, FAULT_CANCELLED, "the turn was cancelled");
	return 0;
}

void duplex_input_open(struct duplex_input *duplex, struct filter *filter)
{
	*duplex = (struct duplex_input){ .filter = filter,
					 .preamble = cJSON_CreateArray(),
					 .prompts = cJSON_CreateArray(),
					 .steering = cJSON_CreateArray() };
	interrupt_listen(filter->input.lines.fd, on_input, duplex);
}

void duplex_input_close(struct duplex_input *duplex)
{
	interrupt_listen(-1, NULL, NULL);
	json_release(&duplex->preamble);
	json_release(&duplex->prompts);
	json_release(&duplex->steering);
	free(duplex->turn_id);
}

int duplex_input_begin_turn(struct duplex_input *duplex, cJSON **prompt, struct error *why)
{
	while (!duplex->prompts->child && !duplex->is_closed)
		if (interrupt_await_input(NEVER, why) < 0)
			return -1;
	if (!duplex->prompts->child && duplex->has_failed)
		*why = duplex->failure;
	if (!duplex->prompts->child)
		return duplex->has_failed ? -1 : 0;
	*prompt = cJSON_DetachItemFromArray(duplex->prompts, 0);
	cJSON *last = (*prompt)->child->prev;
	AUTO_JSON cJSON *cancelled = json_take(last, "cancelled");
	const char *id = json_get_string(last, "id");

	free(duplex->turn_id);
	duplex->turn_id = id ? xstrdup(id) : NULL;
	duplex->is_in_turn = true;
	duplex->is_cancelled = cancelled != NULL;
	return 1;
}

void duplex_input_end_turn(struct duplex_input *duplex)
{
	while (duplex->is_in_turn && duplex->is_cancelled && duplex->steering->child)
		cJSON_DeleteItemFromArray(duplex->steering, 0);
	duplex->is_in_turn = false;
}

int duplex_input_await_reply(struct duplex_input *duplex, const cJSON *request, int64_t deadline,
			     cJSON **reply, struct error *why)
{
	int status = 0;

	duplex->asking = request;
	while (status == 0 && !duplex->reply && !duplex->is_closed && clock_ms() < deadline)
		status = interrupt_await_input(deadline, why);
	duplex->asking = NULL;
	*reply = TAKE(duplex->reply);
	return status < 0 ? -1 : *reply != NULL;
}
