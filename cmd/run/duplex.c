#include "run/duplex.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "run/calls.h"
#include "run/compact.h"
#include "run/input.h"
#include "run/loop.h"
#include "run/system_prompt.h"

int duplex_take_steering(struct run *run, struct error *why)
{
	if (!run->settings->duplex)
		return 0;
	if (interrupt_check(why) < 0)
		return -1;
	while (run->duplex_input->steering->child) {
		AUTO_JSON cJSON *steer = cJSON_DetachItemFromArray(run->duplex_input->steering, 0);
		cJSON *message = history_new_message("steer", NULL);

		json_add(message, "content", json_take(steer, "content"));
		if (run_record(run, message, why) < 0)
			return -1;
	}
	return 0;
}

static int refuse_one_run_flags(const struct run_settings *settings, struct error *why)
{
	const char *flag = run_settings_find(settings, TRAIT_ONE_TURN);

	if (flag)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--%s is for a single turn, and does not go with --duplex", flag);
	return 0;
}

static int get_ready(struct run *run, struct error *why)
{
	if (refuse_one_run_flags(run->settings, why) < 0 || run_init_verifier(run, why) < 0 ||
	    input_choose_models(run, why) < 0 || run_find_workspace(run, why) < 0 ||
	    run_session_name(run, why) < 0 || run_start_tools(run, why) < 0)
		return -1;
	AUTO_JSON cJSON *ready = run_describe(run, "ready");
	cJSON *names = json_add_array(ready, "tools");

	JSON_EACH(tool, run->toolset.tools)
		json_add_copy(names, NULL, json_get(tool, "name"));
	AUTO_JSON cJSON *warnings = cJSON_CreateArray();

	JSON_EACH(server, toolset_mcp_servers(&run->toolset))
		json_add_copy(warnings, NULL, json_get(server, "error"));
	if (warnings->child)
		json_add(ready, "warnings", TAKE(warnings));
	return event_write(&run->filter->output, ready, why);
}

/* The options of a prompt that is refused do not stay. */
static int accept_turn(struct run *run, cJSON *prompt, struct error *why)
{
	AUTO_JSON cJSON *standing = cJSON_Duplicate(run->options, true);
	int status = 0;

	while (status == 0 && prompt->child) {
		AUTO_JSON cJSON *event = cJSON_DetachItemFromArray(prompt, 0);

		json_remove(event, "seq");
		status = event_write(&run->filter->output, event, why);
		if (status == 0)
			status = input_take_event(run, &event, why);
	}
	if (status == 0 && (run->turn.is_compacting || input_check_task(run, why) == 0) &&
	    run_init_verifier(run, why) == 0 && input_choose_models(run, why) == 0)
		return 0;
	json_release(&run->options);
	run->options = TAKE(standing);
	return -1;
}

static int compact_on_request(struct run *run, struct error *why)
{
	bool has_changed = false;

	if (compact_everything(run, &has_changed, why) < 0)
		return -1;
	run->turn.verifier.output = cJSON_CreateString(
		has_changed ? "The conversation was compacted." : "There is nothing to compact.");
	return 0;
}

static int work_turn(struct run *run, cJSON *prompt, struct error *why)
{
	run->turn.is_compacting = json_member_is(prompt->child->prev, "type", "compact");
	if (accept_turn(run, prompt, why) < 0 || interrupt_check(why) < 0 ||
	    run_session_open(run, why) < 0)
		return -1;
	run->replies.client.model = &run->models.of[MODEL_PRIMARY];
	if (!run->toolset.tools &&
	    (toolset_start(&run->toolset, NULL, why) < 0 || toolset_list(&run->toolset, why) < 0)) {
		toolset_stop(&run->toolset);
		return -1;
	}
	if (run_emit_start(run, why) < 0)
		return -1;
	run->conversation.turn++;
	if (run->turn.is_compacting)
		return compact_on_request(run, why);
	return system_prompt_write(run, why) < 0 ? -1 : run_loop(run, why);
}

static void start_turn(struct run *run)
{
	struct client *client = &run->replies.client;

	usage_add(&run->session.earlier_usage, &client->usage);
	client->usage = (struct usage){ 0 };
	client->usage_incomplete = false;
	turn_restart(&run->turn, !run->settings->no_session && !run->session.has_no_store);
	run->turn.is_resumed = run->conversation.count > 0;
}

static void forget_messages_from(struct conversation *conversation, size_t first)
{
	while (conversation->count > first)
		json_release(&conversation->messages[--conversation->count].event);
}

/* Returns the turn's exit code, and sets *is_last if there can be no other. */
static int take_turn(struct run *run, cJSON *prompt, bool *is_last)
{
	size_t known = run->conversation.count;
	struct error why, ignored;

	start_turn(run);
	interrupt_restart(run->settings->timeout_ms);
	bool is_stored = run->turn.prompt != NULL, failed = work_turn(run, prompt, &why) < 0;

	duplex_input_end_turn(run->duplex_input);
	interrupt_restart(0);
	*is_last = interrupt_check(&ignored) < 0 ||
		   (failed && why.fault == FAULT_PROTECTED_FILE_CHANGED);
	run->toolset.is_lost = *is_last || (failed && why.fault == FAULT_TOOL_SERVER_FAILED);
	if (!run->toolset.is_lost)
		calls_cancel(run);
	if (failed && run->turn.run_id && !*is_last && why.fault != FAULT_QUESTION_UNANSWERED)
		calls_close_interrupted(run, NULL, &ignored);
	int exit_code = run_finish(run, failed ? &why : NULL);

	if (is_stored && !run->session.has_no_store)
		conversation_release(&run->conversation);
	else if (!run->turn.run_id)
		forget_messages_from(&run->conversation, known);
	return exit_code;
}

int duplex_serve(struct run *run)
{
	AUTO(duplex_input_close) struct duplex_input input;
	struct error why;
	int exit_code = EXIT_DONE, got;

	duplex_input_open(&input, run->filter);
	run->duplex_input = &input;
	got = get_ready(run, &why) < 0 ? -1 : 1;
	for (bool is_last = false; got > 0;) {
		AUTO_JSON cJSON *prompt = NULL;

		if ((got = duplex_input_begin_turn(&input, &prompt, &why)) > 0)
			exit_code = take_turn(run, prompt, &is_last);
		if (is_last && exit_code != EXIT_DONE)
			return exit_code;
	}
	bool failed = got < 0 || run_finish_tools(run, &why) < 0;

	toolset_stop(&run->toolset);
	if (failed)
		return filter_fail(run->filter, &why);
	return filter_input_failed(run->filter) ? filter_pass_result(run->filter) : exit_code;
}
