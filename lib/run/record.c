/* Writing the run's events. */
#include "run/state.h"

int emit_event(struct run *run, cJSON *event, struct error *why)
{
	AUTO_JSON cJSON *owned = event;

	return event_write(&run->filter->output, owned, why);
}

int record_event(struct run *run, cJSON *event, struct error *why)
{
	AUTO_JSON cJSON *owned = event;

	if (event_write(&run->filter->output, owned, why) < 0)
		return -1;
	return conversation_add(&run->conversation, &owned, why);
}

int record_our_message(struct run *run, const char *role, struct buf *text, struct error *why)
{
	cJSON *message = event_new("message");

	json_add_string(message, "role", role);
	json_add_string(message, "origin", "agent-run");
	json_add_buf(message, "content", text);
	return record_event(run, message, why);
}
