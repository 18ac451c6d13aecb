#include "run/calls.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "proc/sweep.h"
#include "run/after_change.h"
#include "run/builtin_tools.h"
#include "run/permission.h"
#include "run/question.h"
#include "run/replay.h"
#include "run/snapshot.h"
#include "schema/normalise.h"
#include "secret/secret.h"

/* After this, a server that has not dropped a call is replaced. */
#define CANCEL_MS SWEEP_STOP_MS

/* Rounds of the same steps with the same results. */
enum { ROUNDS_TO_WARN = 3, ROUNDS_TO_STOP = 6 };

static cJSON *empty_result(const cJSON *call, const char *status)
{
	cJSON *result = event_new("tool_result");

	json_add_copy(result, "id", json_get(call, "id"));
	json_add_copy(result, "name", json_get(call, "name"));
	json_add_string(result, "status", status);
	return result;
}

cJSON *calls_new_result(const cJSON *call, const char *status, const char *text)
{
	cJSON *result = empty_result(call, status);

	json_add_string(result, "content", text);
	return result;
}

static cJSON *take_result(const cJSON *call, cJSON *event, int64_t started_at)
{
	const char *status = json_get_string(event, "status");
	bool is_known = text_equal(status, "ok") || text_equal(status, "denied");
	cJSON *result = empty_result(call, is_known ? status : "error");

	json_add(result, "content", json_take(event, "content"));
	json_add_string(result, "hint", json_get_string(event, "hint"));
	json_add_integer(result, "duration_ms", clock_ms() - started_at);
	json_add(result, "seen", json_take(event, "seen"));
	json_add(result, "retired", json_take(event, "retired"));
	if (json_get_bool(event, "jobs_running"))
		json_add_bool(result, "jobs_running", true);
	if (json_get_bool(call, "list_changes"))
		json_add(result, "changed", json_take(event, "changed"));
	if (json_get(call, "instructed"))
		json_add(result, "instructions", json_take(event, "instructions"));
	if (json_get_bool(call, "check"))
		json_add(result, "scratch", json_take(event, "scratch"));
	return result;
}

/* Leaves in a result the instructions that no deny rule covers, and reports them as read. */
static int accept_instructions(struct run *run, cJSON *result, struct error *why)
{
	AUTO_JSON cJSON *offered = json_take(result, "instructions");
	AUTO_JSON cJSON *accepted = cJSON_CreateArray();

	JSON_EACH(file, offered) {
		const char *path = json_get_string(file, "path");

		if (!path || !permission_allows_reading(run, path, true))
			continue;
		json_add_copy(accepted, NULL, file);
		if (run_emit(run, event_new_read(path), why) < 0)
			return -1;
	}
	if (accepted->child)
		json_add(result, "instructions", TAKE(accepted));
	return 0;
}

/* A tool cannot wait for a person, so the answer to its question is added to its result. */
static int add_answer(struct run *run, const cJSON *question, cJSON *result, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };

	content_append_text(&text, json_get(result, "content"));
	if (question_ask_as_text(run, question, &text, why) < 0)
		return -1;
	json_remove(result, "content");
	json_add_buf(result, "content", &text);
	return 0;
}

cJSON *calls_send(struct run *run, const cJSON *call, struct error *why)
{
	if (snapshot_before_call(run, call, why) < 0)
		return NULL;
	int64_t started_at = clock_ms();
	/* A server times a call out by itself. This deadline is for a server that hangs. */
	int64_t deadline = started_at + run->settings->tools.tool_timeout + MINUTE_MS;
	AUTO_JSON cJSON *question = NULL, *result = NULL;
	struct tool_server *server = NULL;

	toolset_find(&run->toolset, json_get_string(call, "name"), &server);
	run->toolset.running_call = empty_result(call, NULL);
	event_child_send(&server->child, call);
	while (!result) {
		AUTO_JSON cJSON *event = tool_server_receive(server, call, deadline, why);
		const char *type = json_get_string(event, "type");

		if (!event)
			return NULL;
		models_mask_json(&run->models, event);
		if (text_equal(type, "tool_result"))
			result = take_result(call, event, started_at);
		else if (text_equal(type, "question"))
			question = question ?: TAKE(event);
		else if (run_emit(run, TAKE(event), why) < 0)
			return NULL;
	}
	json_release(&run->toolset.running_call);
	if (accept_instructions(run, result, why) < 0)
		return NULL;
	return question && add_answer(run, question, result, why) < 0 ? NULL : TAKE(result);
}

void calls_cancel(struct run *run)
{
	AUTO_JSON cJSON *call = TAKE(run->toolset.running_call);
	int64_t deadline = clock_ms() + CANCEL_MS;
	AUTO_JSON cJSON *cancel = event_new("cancel");
	struct tool_server *server;
	struct error ignored;

	if (!call || !toolset_find(&run->toolset, json_get_string(call, "name"), &server))
		return;
	json_add_copy(cancel, "id", json_get(call, "id"));
	event_child_send(&server->child, cancel);
	while (!run->toolset.is_lost) {
		AUTO_JSON cJSON *event = tool_server_receive(server, call, deadline, &ignored);
		const char *type = json_get_string(event, "type");

		run->toolset.is_lost = !event;
		if (text_equal(type, "tool_result"))
			return;
		if (text_equal(type, "file_change"))
			run_emit(run, TAKE(event), &ignored);
	}
}

static bool holds_mask(const struct run *run, const cJSON *call)
{
	if (!models_have_secrets(&run->models))
		return false;
	AUTO_FREE char *arguments = json_print(json_get(call, "arguments"));

	return strstr(arguments, SECRET_MASK) != NULL;
}

/* Says why a call cannot even be tried, and returns whether that is so. */
static bool find_error(const struct run *run, const cJSON *call, struct buf *error)
{
	const char *name = json_get_string(call, "name");
	const char *written = json_get_string(call, "invalid_arguments");
	struct error fault = { .text = "they are not an object" };
	struct tool_server *server;

	if (run->settings->no_tools || !(toolset_find_builtin(&run->toolset, name) ||
					 toolset_find(&run->toolset, name, &server))) {
		buf_printf(error, "There is no tool named %s. %s", name,
			   json_first(run->toolset.tools) ? "The tools are:" :
							    "Answer without tools.");
		JSON_EACH(tool, run->toolset.tools)
			buf_printf(error, " %s%s", json_get_string_or(tool, "name", ""),
				   tool->next ? "," : ".");
	} else if (strings_contain(&run->turn.retired_tools, name)) {
		buf_printf(error,
			   "%s kept crashing earlier in this run, and is off. Take another way.",
			   name);
	} else if (holds_mask(run, call)) {
		buf_puts(
			error,
			"Not run: " SECRET_MASK
			" stands for a secret, and would take its place. Leave that text alone, and edit around it.");
	} else if (written) {
		cJSON_Delete(json_parse(written, strlen(written), JSON_STRICT, &fault));
		buf_printf(error,
			   "Not run: the arguments must be one JSON object (%s). Call %s again.",
			   fault.text, name);
	} else if (normalise_arguments(toolset_find_offered(&run->toolset, name),
				       (cJSON *)json_get(call, "arguments"), &fault) < 0) {
		buf_printf(error, "Not run: %s.", fault.text);
	}
	return error->length > 0;
}

int calls_record_result(struct run *run, cJSON *result, struct error *why)
{
	struct turn *turn = &run->turn;
	bool is_denied = json_member_is(result, "status", "denied");
	AUTO_JSON cJSON *given = json_take(result, REFUSAL_REASON);
	AUTO_BUF struct buf reason = { 0 };

	turn->denials += is_denied;
	turn->denials_in_a_row = is_denied ? turn->denials_in_a_row + 1 : 0;
	if (is_denied)
		content_append_text(&reason, given ?: json_get(result, "content"));
	if (run_record(run, result, why) < 0 || toolset_check_files(&run->toolset, why) < 0)
		return -1;
	if (turn->denials_in_a_row < run->settings->policy.max_denials)
		return 0;
	return error_set(why, FAULT_PERMISSION_DENIED,
			 "%" PRId64
			 " call%s in a row refused (--max-denials), the last because %.*s",
			 turn->denials_in_a_row, turn->denials_in_a_row == 1 ? "" : "s",
			 (int)strcspn(buf_text(&reason), "\n"), buf_text(&reason));
}

/* Answers the first of these calls, and any after it that the same built-in tool takes with it.
 * Returns how many that were, or -1. */
static int answer_calls(struct run *run, const struct call *calls, size_t count, struct error *why)
{
	const struct builtin_tool *builtin = builtin_find(&run->toolset, calls->event);
	AUTO_BUF struct buf error = { 0 };
	size_t batch = 1;
	cJSON *result = NULL;

	if (!builtin_ends_run(calls->event) && find_error(run, calls->event, &error)) {
		result = calls_new_result(calls->event, "error", error.data);
	} else if (!builtin) {
		result = permission_call(run, calls->event, why);
	} else if (builtin->batch_max == 1 && !builtin->ends_run &&
		   permission_check_builtin(run, calls->event, false, &result, why) < 0) {
		return -1;
	} else if (!result) {
		while (batch < MIN(count, builtin->batch_max) &&
		       builtin_find(&run->toolset, calls[batch].event) == builtin &&
		       !find_error(run, calls[batch].event, &error))
			batch++;
		return builtin->call(run, calls, batch, why) < 0 ? -1 : (int)batch;
	}
	return !result || calls_record_result(run, result, why) < 0 ? -1 : 1;
}

static int check_for_loop(struct run *run, const struct message *step, struct error *why)
{
	size_t rounds = loop_detector_add(&run->turn.loop_detector, step);
	bool is_replay = run->replies.source == REPLIES_REPLAYED;

	/* A recording may be from a release that counted otherwise, so a replay follows it. */
	if (rounds >= ROUNDS_TO_STOP && !(is_replay && replay_has_next_step(run)))
		return error_set(why, FAULT_LOOP_DETECTED,
				 "the model keeps calling %s with the same result; "
				 "make the task clearer, or use another model",
				 json_get_string(step->calls[0].event, "name"));
	if (rounds != ROUNDS_TO_WARN || is_replay)
		return 0;
	return run_tell_model(run, "notice", why,
			      LOOP_NOTICE
			      "%d times, with the same result. Repeating it "
			      "will end the run. Do something different, answer, or call give_up.",
			      ROUNDS_TO_WARN);
}

int calls_run(struct run *run, struct error *why)
{
	const struct message *step = conversation_last(&run->conversation);

	if (after_change_begin(run, step, why) < 0)
		return -1;
	/* In order, since a later call may rely on an earlier one. */
	for (size_t done = 0; done < step->call_count;) {
		if (interrupt_check(why) < 0)
			return -1;
		int answered = answer_calls(run, step->calls + done, step->call_count - done, why);

		if (answered < 0)
			return -1;
		done += (size_t)answered;
	}
	/* A hook's message may move the conversation's array. */
	const struct message answered = *step;

	if (after_change_finish(run, &answered, why) < 0)
		return -1;
	return check_for_loop(run, &answered, why);
}

int calls_close_interrupted(struct run *run, const cJSON *stored, struct error *why)
{
	const struct message *message = conversation_last(&run->conversation);
	bool may_have_begun = true, was_in_batch = false;

	for (size_t i = 0; message && i < message->call_count; i++) {
		const struct call *call = &message->calls[i];
		const struct builtin_tool *builtin = builtin_find(&run->toolset, call->event);
		bool is_batched = builtin && builtin->batch_max > 1;
		bool has_begun = may_have_begun || (was_in_batch && is_batched);
		const char *text =
			has_begun ?
				"The run was interrupted during this call, which may or may not have taken "
				"effect. Look before you repeat it." :
				"Not run: the run stopped before this call.";
		cJSON *answer = NULL;

		was_in_batch = has_begun && is_batched;
		may_have_begun = may_have_begun && call->result && !builtin_ends_run(call->event);
		if (call->result)
			continue;
		if (question_resume(run, stored, call->event, &answer, why) < 0 ||
		    run_record(run, answer ?: calls_new_result(call->event, "error", text), why) <
			    0)
			return -1;
	}
	return 0;
}
