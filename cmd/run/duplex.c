/* agent-run --duplex: one turn after another, with the same tools and the same connection. The
 * session is locked and read for each turn, so another program can add to it in between. */
#include <stdlib.h>

#include "base/interrupt.h"
#include "run/state.h"

int take_steering(struct run *run, struct error *why)
{
	int count = 0;

	if (run->desk && interrupt_check(why) < 0)
		return -1;
	for (; run->desk && run->desk->steering->child; count++) {
		AUTO_JSON cJSON *steer = cJSON_DetachItemFromArray(run->desk->steering, 0);
		cJSON *message = our_message("steer", NULL);

		json_add(message, "content", json_take(steer, "content"));
		if (record_event(run, message, why) < 0)
			return -1;
	}
	return count;
}

static int refuse_one_run_flags(const struct run_settings *settings, struct error *why)
{
	const char *flag = settings->journal	       ? "--journal" :
			   settings->replay	       ? "--replay" :
			   settings->tools.scratch     ? "--scratch" :
			   settings->tools.track_reads ? "--track-reads" :
							 NULL;

	if (flag)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "%s is for a single turn, and does not go with --duplex", flag);
	return 0;
}

static int get_ready(struct run *run, struct error *why)
{
	if (refuse_one_run_flags(run->settings, why) < 0 || appoint_judge(run, why) < 0 ||
	    choose_models(run, why) < 0 || find_workspace(run, why) < 0 ||
	    name_session(run, why) < 0 || equip(run, why) < 0)
		return -1;
	AUTO_JSON cJSON *ready = describe_run(run, "ready");
	cJSON *names = json_add_array(ready, "tools");

	JSON_EACH(tool, run->tools)
		json_add_copy(names, NULL, json_get(tool, "name"));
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
			status = take_input_event(run, &event, why);
	}
	if (status == 0 && (run->is_compacting || check_prompt_says_something(run, why) == 0) &&
	    appoint_judge(run, why) == 0 && choose_models(run, why) == 0)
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
	run->verifier.output = cJSON_CreateString(has_changed ? "The conversation was compacted." :
								"There is nothing to compact.");
	return 0;
}

static int work_turn(struct run *run, cJSON *prompt, struct error *why)
{
	run->is_compacting = json_member_is(prompt->child->prev, "type", "compact");
	if (accept_turn(run, prompt, why) < 0 || interrupt_check(why) < 0 ||
	    open_memory(run, why) < 0)
		return -1;
	run->client.model = &run->model;
	run->client.trace.key = run->model.key;
	if (!run->tools && (start_tools(run, why) < 0 || list_tools(run, why) < 0)) {
		stop_tools(run);
		return -1;
	}
	if (announce(run, why) < 0)
		return -1;
	run->conversation.turn++;
	if (run->is_compacting)
		return compact_on_request(run, why);
	return brief_model(run, why) < 0 ? -1 : converse(run, why);
}

/* Limits, counts and verdicts are each turn's own. */
static void reset_turn(struct run *run)
{
	usage_add(&run->earlier_usage, &run->client.usage);
	run->client.usage = run->last_usage = (struct usage){ 0 };
	run->client.usage_incomplete = run->was_warned_of_limit = false;
	run->schema_unenforceable = run->saw_raw_markup = false;
	run->steps = run->denials = run->denials_in_a_row = 0;
	run->circles = (struct circles){ 0 };
	run->started_at = clock_ms();
	run->is_resumed = run->conversation.count > 0;
	strings_release(&run->retired_tools);
	free(TAKE(run->run_id));
	verifier_release(&run->verifier);
	json_release(&run->running_call);
	json_release(&run->prompt);
	run->prompt = run->settings->no_session || run->has_no_store ? NULL : cJSON_CreateArray();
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

	reset_turn(run);
	interrupt_restart(run->settings->timeout_ms);
	bool is_stored = run->prompt != NULL, failed = work_turn(run, prompt, &why) < 0;

	desk_end_turn(run->desk);
	interrupt_restart(0);
	*is_last = interrupt_check(&ignored) < 0 ||
		   (failed && why.fault == FAULT_PROTECTED_FILE_CHANGED);
	run->tools_are_lost = *is_last || (failed && why.fault == FAULT_TOOL_SERVER_FAILED);
	if (!run->tools_are_lost)
		cancel_running_call(run);
	if (failed && run->run_id && !*is_last && why.fault != FAULT_QUESTION_UNANSWERED)
		close_interrupted_calls(run, NULL, &ignored);
	int exit_code = conclude(run, failed ? &why : NULL);

	if (is_stored && !run->has_no_store)
		conversation_release(&run->conversation);
	else if (!run->run_id)
		forget_messages_from(&run->conversation, known);
	return exit_code;
}

int serve_duplex(struct run *run)
{
	AUTO(desk_close) struct desk desk;
	struct error why;
	int exit_code = EXIT_DONE, got;

	desk_open(&desk, run->filter);
	run->desk = &desk;
	run->options = cJSON_CreateObject();
	got = get_ready(run, &why) < 0 ? -1 : 1;
	for (bool is_last = false; got > 0;) {
		AUTO_JSON cJSON *prompt = NULL;

		if ((got = desk_begin_turn(&desk, &prompt, &why)) > 0)
			exit_code = take_turn(run, prompt, &is_last);
		if (is_last && exit_code != EXIT_DONE)
			return exit_code;
	}
	bool failed = got < 0 || finish_tools(run, &why) < 0 || watch_run_files(run, &why) < 0;

	stop_tools(run);
	if (failed)
		return filter_fail(run->filter, &why);
	return filter_input_failed(run->filter) ? filter_pass_result(run->filter) : exit_code;
}
