#include "run/input.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "run/limits.h"
#include "run/scratch.h"

static int take_options(struct run *run, cJSON *event, struct error *why)
{
	static const char *const names[] = { "schema", "model", "effort" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_JSON cJSON *value = json_take(event, names[i]);

		if (!value)
			continue;
		json_remove(run->options, names[i]);
		if (cJSON_IsNull(value))
			continue;
		if (!text_equal(names[i], "schema") && !cJSON_IsString(value))
			return error_set(why, FAULT_BAD_INPUT, "the option \"%s\" must be a string",
					 names[i]);
		json_add(run->options, names[i], TAKE(value));
	}
	return 0;
}

int input_take_event(struct run *run, cJSON **event, struct error *why)
{
	const char *type = json_get_string(*event, "type");

	if (run->turn.prompt && !text_equal(type, "delta") && !text_equal(type, "turn"))
		json_add_copy(run->turn.prompt, NULL, *event);
	scratch_note_input(run, *event);
	if (text_equal(type, "options"))
		return take_options(run, *event, why);
	if (text_equal(type, "run_start")) {
		/* Whatever was asked before this has been taken up by another run. */
		run->turn.has_prompt = false;
		run->turn.is_resumed = true;
	}
	if (history_add(&run->conversation, event, why) < 0)
		return -1;
	const struct message *last = conversation_last(&run->conversation);

	if (!*event && last->role != ROLE_SYSTEM)
		run->turn.has_prompt = last->role == ROLE_USER && !message_is_ours(last);
	return 0;
}

int input_read(struct run *run, struct error *why)
{
	struct event_reader *input = &run->filter->input;
	int got;

	if (isatty(input->lines.fd))
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"stdin is a terminal; pipe agent-prompt into it, or use agent-exec");
	while ((got = filter_next(run->filter, why)) > 0)
		if (input_take_event(run, &input->current.json, why) < 0)
			return error_prefix(why, "%s:%zu", input->name, input->lines.number);
	event_reader_release(input);
	return got;
}

int input_check_task(const struct run *run, struct error *why)
{
	if (content_is_blank(message_content(history_latest_task(&run->conversation))))
		return error_set(why, FAULT_BAD_INPUT,
				 "the prompt is empty; say what is to be done");
	return 0;
}

static int check_prompt(const struct run *run, struct error *why)
{
	if (!run->turn.has_prompt || run->filter->held.json)
		return error_set(
			why, FAULT_INCOMPLETE_STREAM,
			"stdin %s; an earlier stage was killed, or agent-prompt is missing",
			run->filter->input.lines.number ?
				"does not end in a new message from the user" :
				"is empty");
	return input_check_task(run, why);
}

int input_choose_models(struct run *run, struct error *why)
{
	struct models *models = &run->models;

	if (replies_open(&run->replies, run->settings, why) < 0 ||
	    models_choose(models, run->settings, run->options, run->replies.recording.model, why) <
		    0)
		return -1;
	if (run->replies.source == REPLIES_REPLAYED)
		return 0;
	for (enum model_role role = 0; role < MODEL_ROLES; role++)
		if (models->of[role].id && limits_check_price(run, &models->of[role], why) < 0)
			return role == MODEL_PRIMARY ? -1 :
						       error_prefix(why, "%s", models_flag(role));
	for (enum model_role role = 0; role < MODEL_ROLES; role++)
		if (models->of[role].id && !run->settings->parent_session)
			model_warn_if_unknown(&models->of[role], run->settings->context_window > 0);
	return 0;
}

int input_accept(struct run *run, struct error *why)
{
	if (check_prompt(run, why) < 0 || run_init_verifier(run, why) < 0)
		return -1;
	return input_choose_models(run, why) < 0 ? -1 : run_find_workspace(run, why);
}
