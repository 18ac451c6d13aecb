#include "run/duplex_input.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "base/text.h"

static void take_cancel(struct desk *desk, const char *id)
{
	if (desk->is_in_turn && (!id || text_equal(id, desk->turn_id)))
		desk->is_cancelled = true;
	for (cJSON *prompt = desk->prompts->child; prompt; prompt = prompt->next) {
		cJSON *last = prompt->child->prev;

		if ((!id || text_equal(id, json_get_string(last, "id"))) &&
		    !json_get(last, "cancelled"))
			json_add_bool(last, "cancelled", true);
	}
}

static void queue_prompt(struct desk *desk, cJSON *last)
{
	json_remove(last, "cancelled");
	json_remove(last, "origin");
	json_add(desk->preamble, NULL, last);
	json_add(desk->prompts, NULL, desk->preamble);
	desk->preamble = cJSON_CreateArray();
}

/* A reply that comes late, or early, must not be taken for the next request's. */
static bool is_awaited(const struct desk *desk, const struct event *event)
{
	bool wants_answer = json_member_is(desk->asking, "type", "question");

	return desk->asking && !desk->reply &&
	       event_is(event, wants_answer ? "answer" : "permission_reply") &&
	       json_member_is(event->json, "id", json_get_string(desk->asking, "id"));
}

static int sort_event(struct desk *desk, struct event *event, struct error *why)
{
	const char *role = event_is(event, "message") ? json_get_string(event->json, "role") : NULL;

	if (filter_hold_result(desk->filter))
		return 0;
	if (event_is(event, "cancel"))
		take_cancel(desk, json_get_string(event->json, "id"));
	else if (is_awaited(desk, event))
		desk->reply = TAKE(event->json);
	else if (text_equal(role, "user") || event_is(event, "compact"))
		queue_prompt(desk, TAKE(event->json));
	else if (text_equal(role, "system") || event_is(event, "options"))
		json_add(desk->preamble, NULL, TAKE(event->json));
	else if (event_is(event, "message"))
		return error_set(why, FAULT_BAD_INPUT,
				 "with --duplex a message's \"role\" must be system or user; "
				 "to continue a conversation, use --session");
	else if (event_is(event, "steer") &&
		 content_check(json_get(event->json, "content"), why) < 0)
		return -1;
	else if (event_is(event, "steer"))
		json_add(desk->steering, NULL, TAKE(event->json));
	return 0;
}

static void read_ready_events(struct desk *desk)
{
	struct event_reader *input = &desk->filter->input;
	struct error *why = &desk->failure;
	int got = lines_fill(&input->lines, why) < 0 ? error_prefix(why, "%s", input->name) : 1;

	while (got > 0 && event_ready(input)) {
		got = event_read(input, why);
		if (got > 0 && sort_event(desk, &input->current, why) < 0)
			got = error_prefix(why, "%s:%zu", input->name, input->lines.number);
	}
	if (got < 0 && error_is_interruption(why))
		return;
	desk->is_closed = got <= 0;
	desk->has_failed = got < 0;
}

static int hear(void *context, struct pollfd *input, struct error *why)
{
	struct desk *desk = context;

	if (input->revents)
		read_ready_events(desk);
	if (desk->is_closed)
		input->fd = -1;
	if (desk->is_in_turn && desk->is_cancelled)
		return error_set(why, FAULT_CANCELLED, "the turn was cancelled");
	return 0;
}

void desk_open(struct desk *desk, struct filter *filter)
{
	*desk = (struct desk){ .filter = filter,
			       .preamble = cJSON_CreateArray(),
			       .prompts = cJSON_CreateArray(),
			       .steering = cJSON_CreateArray() };
	interrupt_listen(filter->input.lines.fd, hear, desk);
}

void desk_close(struct desk *desk)
{
	interrupt_listen(-1, NULL, NULL);
	json_release(&desk->preamble);
	json_release(&desk->prompts);
	json_release(&desk->steering);
	free(desk->turn_id);
}

int desk_begin_turn(struct desk *desk, cJSON **prompt, struct error *why)
{
	while (!desk->prompts->child && !desk->is_closed)
		if (interrupt_await_input(NEVER, why) < 0)
			return -1;
	if (!desk->prompts->child && desk->has_failed)
		*why = desk->failure;
	if (!desk->prompts->child)
		return desk->has_failed ? -1 : 0;
	*prompt = cJSON_DetachItemFromArray(desk->prompts, 0);
	cJSON *last = (*prompt)->child->prev;
	AUTO_JSON cJSON *cancelled = json_take(last, "cancelled");
	const char *id = json_get_string(last, "id");

	free(desk->turn_id);
	desk->turn_id = id ? xstrdup(id) : NULL;
	desk->is_in_turn = true;
	desk->is_cancelled = cancelled != NULL;
	return 1;
}

void desk_end_turn(struct desk *desk)
{
	while (desk->is_in_turn && desk->is_cancelled && desk->steering->child)
		cJSON_DeleteItemFromArray(desk->steering, 0);
	desk->is_in_turn = false;
}

int desk_await_reply(struct desk *desk, const cJSON *request, int64_t deadline, cJSON **reply,
		     struct error *why)
{
	int status = 0;

	desk->asking = request;
	while (status == 0 && !desk->reply && !desk->is_closed && clock_ms() < deadline)
		status = interrupt_await_input(deadline, why);
	desk->asking = NULL;
	*reply = TAKE(desk->reply);
	return status < 0 ? -1 : *reply != NULL;
}
