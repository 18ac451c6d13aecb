/* Writing the run's events. */
#include "run/state.h"
#include "secret/secret.h"

/* Stored first: what the stream has shown must not be forgotten by a run that resumes. */
static int write_event(struct run *run, const cJSON *event, struct error *why)
{
	struct event_writer *output = &run->filter->output;

	if (run->session.path && !json_member_is(event, "type", "delta") &&
	    session_append(&run->session, event, output->seq + 1, why) < 0)
		return -1;
	return event_write(output, event, why);
}

int emit_event(struct run *run, cJSON *event, struct error *why)
{
	AUTO_JSON cJSON *owned = event;

	return write_event(run, owned, why);
}

int record_event(struct run *run, cJSON *event, struct error *why)
{
	AUTO_JSON cJSON *owned = event;

	return write_event(run, owned, why) < 0 ? -1 :
						  conversation_add(&run->conversation, &owned, why);
}

int tell_model(struct run *run, const char *purpose, struct error *why, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	cJSON *message = our_message(purpose, text);

	mask_keys(run, message);
	return record_event(run, message, why);
}

void mask_keys(const struct run *run, cJSON *value)
{
	secret_mask_json(value, secret_if_real(run->model.key));
	secret_mask_json(value, secret_if_real(run->fallback.key));
}
