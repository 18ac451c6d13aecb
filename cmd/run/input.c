/* The stream that agent-run is given. */
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "config/config.h"
#include "run/state.h"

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

int take_input_event(struct run *run, cJSON **event, struct error *why)
{
	const char *type = json_get_string(*event, "type");

	if (run->prompt && !text_equal(type, "delta") && !text_equal(type, "turn"))
		json_add_copy(run->prompt, NULL, *event);
	note_input_patch(run, *event);
	if (text_equal(type, "options"))
		return take_options(run, *event, why);
	if (text_equal(type, "run_start")) {
		/* Whatever was asked before this has been taken up by another run. */
		run->has_prompt = false;
		run->is_resumed = true;
	}
	if (add_to_history(&run->conversation, event, why) < 0)
		return -1;
	const struct message *last = conversation_last(&run->conversation);

	if (!*event && last->role != ROLE_SYSTEM)
		run->has_prompt = last->role == ROLE_USER && !message_is_ours(last);
	return 0;
}

int read_input(struct run *run, struct error *why)
{
	struct event_reader *input = &run->filter->input;
	int got;

	if (isatty(input->lines.fd))
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"stdin is a terminal; pipe agent-prompt into it, or use agent-exec");
	run->options = cJSON_CreateObject();
	run->prompt = run->settings->no_session ? NULL : cJSON_CreateArray();
	while ((got = filter_next(run->filter, why)) > 0)
		if (take_input_event(run, &input->current.json, why) < 0)
			return error_prefix(why, "%s:%zu", input->name, input->lines.number);
	event_reader_release(input);
	return got;
}

int check_prompt_says_something(const struct run *run, struct error *why)
{
	if (content_is_blank(message_content(latest_task(&run->conversation))))
		return error_set(why, FAULT_BAD_INPUT,
				 "the prompt is empty; say what is to be done");
	return 0;
}

static int check_prompt(const struct run *run, struct error *why)
{
	if (!run->has_prompt || run->filter->held.json)
		return error_set(
			why, FAULT_INCOMPLETE_STREAM,
			"stdin %s; an earlier stage was killed, or agent-prompt is missing",
			run->filter->input.lines.number ?
				"does not end in a new message from the user" :
				"is empty");
	return check_prompt_says_something(run, why);
}

static int choose_model(struct run *run, struct error *why)
{
	const struct run_settings *settings = run->settings;
	/* With --duplex the flags say how to begin, and the stream is the user changing their mind.
	 */
	bool keeps_model = settings->model_by_flag && !run->desk;
	bool keeps_effort = settings->effort_by_flag && !run->desk;
	const char *model = keeps_model ? NULL : json_get_string(run->options, "model");
	const char *effort = keeps_effort ? NULL : json_get_string(run->options, "effort");

	if (model && !settings->replay && !config_same_provider(model, settings->model))
		return error_set(why, FAULT_BAD_INPUT,
				 "the stream asks for %s, but a stream cannot change the provider; "
				 "pass --model",
				 model);
	run->asked_model = model ? xstrdup(model) : NULL;
	run->asked_effort = effort ? xstrdup(effort) : NULL;
	run->model = (struct model){ .id = run->asked_model ?: settings->model,
				     .config = &settings->providers,
				     .base_url = settings->base_url,
				     .effort = run->asked_effort ?: settings->effort,
				     .max_output_tokens = settings->max_output_tokens };
	return open_reuse(run, why) < 0 ? -1 : resolve_model(run, &run->model, why);
}

/* Now, and not at three in the morning when it is needed. */
static int choose_fallback(struct run *run, struct error *why)
{
	const char *id = run->settings->fallback_model;

	if (!id || run->settings->replay)
		return 0;
	bool same_provider = config_same_provider(id, run->model.id);

	run->fallback = (struct model){ .id = id,
					.config = run->model.config,
					.is_fallback = !same_provider,
					.base_url = same_provider ? run->settings->base_url : NULL,
					.effort = run->model.effort,
					.max_output_tokens = run->model.max_output_tokens };
	if (resolve_model(run, &run->fallback, why) < 0)
		return error_prefix(why, "--fallback-model");
	return 0;
}

void release_models(struct run *run)
{
	model_release(&run->model);
	model_release(&run->fallback);
	run->model = run->fallback = (struct model){ 0 };
	free(TAKE(run->asked_model));
	free(TAKE(run->asked_effort));
}

int choose_models(struct run *run, struct error *why)
{
	release_models(run);
	return choose_model(run, why) < 0 ? -1 : choose_fallback(run, why);
}

int find_workspace(struct run *run, struct error *why)
{
	const char *dir = run->settings->tools.cwd ?: ".";
	AUTO_FREE char *path = realpath(dir, NULL);

	if (!path)
		return error_sys(why, FAULT_BAD_INVOCATION, "the workspace %s", dir);
	AUTO_JSON cJSON *name = json_from_bytes(path, strlen(path));

	run->workspace = xstrdup(json_string(name));
	return 0;
}

int accept_prompt(struct run *run, struct error *why)
{
	if (check_prompt(run, why) < 0 || appoint_judge(run, why) < 0)
		return -1;
	return choose_models(run, why) < 0 ? -1 : find_workspace(run, why);
}

bool holds_key(const struct run *run, const char *variable)
{
	return model_key_is_in(&run->model, variable) ||
	       (run->fallback.id && model_key_is_in(&run->fallback, variable));
}

void environment_without_keys(const struct run *run, struct strings *environment)
{
	for (char **variable = environ; *variable; variable++)
		if (!holds_key(run, *variable))
			strings_add(environment, *variable);
}
