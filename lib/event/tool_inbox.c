/* Input is read ahead while a call runs, since a `cancel` may be in it. */
#include "event/tool_inbox.h"

#include "base/text.h"

enum { READ_AHEAD_MAX = 1024 };

struct pollfd inbox_poll_fd(const struct inbox *inbox)
{
	bool wanted = !inbox->closed && inbox->count < READ_AHEAD_MAX;

	return (struct pollfd){ wanted ? inbox->filter->input.lines.fd : -1, POLLIN };
}

/* A NULL id cancels every call. */
static void cancel(struct inbox *inbox, const char *id)
{
	for (cJSON *call = inbox->calls->child; call; call = call->next)
		if (!id || json_member_is(call, "id", id))
			json_set(call, "cancelled", cJSON_CreateTrue());
}

static int take_event(struct inbox *inbox, struct event *event, struct error *why)
{
	const char *id = json_get_string(event->json, "id");

	if (filter_hold_result(inbox->filter))
		return 0;
	if (event_is(event, "cancel")) {
		cancel(inbox, id);
	} else if (event_is(event, "tool_call")) {
		if (!id)
			return error_set(
				why, FAULT_BAD_INPUT, "%s:%zu: a tool_call needs the string \"id\"",
				inbox->filter->input.name, inbox->filter->input.lines.number);
		json_remove(event->json, "cancelled");
		json_add(inbox->calls, NULL, TAKE(event->json));
		inbox->count++;
	}
	return 0;
}

void inbox_take(struct inbox *inbox, bool readable)
{
	struct event_reader *reader = &inbox->filter->input;
	int got = readable && lines_fill(&reader->lines, &inbox->failure) < 0 ?
			  error_prefix(&inbox->failure, "%s", reader->name) :
			  1;

	while (got > 0 && !inbox->closed && event_ready(reader)) {
		got = event_read(reader, &inbox->failure);
		if (got > 0 && take_event(inbox, &reader->current, &inbox->failure) < 0)
			got = -1;
	}
	inbox->closed |= got <= 0;
	inbox->failed |= got < 0;
}

bool inbox_first_is_cancelled(const struct inbox *inbox)
{
	return json_get_bool(inbox->calls->child, "cancelled");
}

void inbox_drop_first(struct inbox *inbox)
{
	cJSON_DeleteItemFromArray(inbox->calls, 0);
	inbox->count--;
}
