#include "event/filter.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/interrupt.h"

struct filter filter_open(void)
{
	interrupt_catch();
	interrupt_watch_output(STDOUT_FILENO);
	return (struct filter){ .input = EVENT_READER(STDIN_FILENO, "stdin"),
				.output = { .fd = STDOUT_FILENO } };
}

static void drop_held(struct filter *filter)
{
	json_release(&filter->held.json);
	free((char *)TAKE(filter->held.text));
}

void filter_release(struct filter *filter)
{
	drop_held(filter);
	buf_release(&filter->output.queue);
	event_reader_release(&filter->input);
}

static int forward(struct filter *filter, const struct event *event, struct error *why)
{
	bool is_prompt = event_is(event, "message") && !json_get(event->json, "origin") &&
			 json_member_is(event->json, "role", "user");

	filter->output.corked = filter->withholds_prompts && is_prompt;
	int status = event_forward(&filter->output, event, why);

	filter->output.corked = false;
	return status;
}

bool filter_hold_result(struct filter *filter)
{
	struct event *event = &filter->input.current;

	drop_held(filter);
	if (!event_is(event, "result"))
		return false;
	event_writer_follow(&filter->output, event);
	filter->held = *event;
	filter->held.json = TAKE(event->json);
	filter->held.text = xstrndup(event->text, event->length);
	return true;
}

int filter_next(struct filter *filter, struct error *why)
{
	int got;

	while ((got = event_read(&filter->input, why)) > 0)
		if (!filter_hold_result(filter))
			return forward(filter, &filter->input.current, why) < 0 ? -1 : 1;
	return got;
}

bool filter_input_failed(const struct filter *filter)
{
	return filter->held.json && result_exit_code(filter->held.json) != EXIT_DONE;
}

int filter_need_result(const struct filter *filter, struct error *why)
{
	if (filter->held.json)
		return 0;
	return error_set(why, FAULT_INCOMPLETE_STREAM,
			 "%s %s; an earlier stage was killed, or agent-run is missing",
			 filter->input.name,
			 filter->input.lines.number ? "ends without a result" : "is empty");
}

int filter_pass_result(struct filter *filter)
{
	struct error why;

	if (event_forward(&filter->output, &filter->held, &why) < 0)
		return error_report(&why);
	return result_exit_code(filter->held.json);
}

int filter_finish(struct filter *filter, cJSON *result)
{
	int exit_code = result_exit_code(result);
	struct error why;

	if (exit_code == EXIT_BROKEN_PIPE)
		return exit_code;
	if (exit_code != EXIT_DONE) {
		if (!result_was_reported_here(result, filter->output.fd))
			log_warn("%s", result_message(result));
		result_note_reported(result, filter->output.fd);
	}
	if (event_write(&filter->output, result, &why) < 0 && exit_code == EXIT_DONE)
		return error_report(&why);
	return exit_code;
}

int filter_fail(struct filter *filter, const struct error *why)
{
	AUTO_JSON cJSON *result = result_overrule(filter->held.json, why);

	return filter_finish(filter, result);
}
