/* What becomes of the model's calls. */
#include "base/clock.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "run/state.h"
#include "secret/secret.h"

/* After this, a server that has not dropped a call is replaced. */
#define CANCEL_MS (3 * SECOND_MS)

static cJSON *new_result(const cJSON *call, const char *status)
{
	cJSON *result = event_new("tool_result");

	json_add_copy(result, "id", json_get(call, "id"));
	json_add_copy(result, "name", json_get(call, "name"));
	json_add_string(result, "status", status);
	return result;
}

cJSON *our_result(const cJSON *call, const char *status, const char *text)
{
	cJSON *result = new_result(call, status);

	json_add_string(result, "content", text);
	return result;
}

static cJSON *take_result(const cJSON *call, cJSON *event, int64_t started_at)
{
	const char *status = json_get_string(event, "status");
	bool is_known = text_equal(status, "ok") || text_equal(status, "denied");
	cJSON *result = new_result(call, is_known ? status : "error");

	json_add(result, "content", json_take(event, "content"));
	json_add_integer(result, "duration_ms", clock_ms() - started_at);
	json_add(result, "retired", json_take(event, "retired"));
	return result;
}

/* A tool cannot wait for a person, so the answer to its question is added to its result. */
static int add_answer(struct run *run, const cJSON *question, cJSON *result, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };

	content_append_text(&text, json_get(result, "content"));
	if (ask_question(run, question, &text, why) < 0)
		return -1;
	json_remove(result, "content");
	json_add_buf(result, "content", &text);
	return 0;
}

cJSON *call_tool(struct run *run, const cJSON *call, struct error *why)
{
	int64_t started_at = clock_ms();
	/* A server times a call out by itself. This is for one that has stopped doing anything. */
	int64_t deadline = started_at + run->settings->tools.tool_timeout + MINUTE_MS;
	AUTO_JSON cJSON *question = NULL, *result = NULL;
	struct tool_server *server = NULL;

	find_tool(run, json_get_string(call, "name"), &server);
	run->running_call = new_result(call, NULL);
	event_child_send(&server->child, call);
	while (!result) {
		AUTO_JSON cJSON *event = tool_server_receive(server, call, deadline, why);
		const char *type = json_get_string(event, "type");

		if (!event)
			return NULL;
		mask_keys(run, event);
		if (text_equal(type, "tool_result"))
			result = take_result(call, event, started_at);
		else if (text_equal(type, "question"))
			question = question ?: TAKE(event);
		else if (emit_event(run, TAKE(event), why) < 0)
			return NULL;
	}
	json_release(&run->running_call);
	return question && add_answer(run, question, result, why) < 0 ? NULL : TAKE(result);
}

void cancel_running_call(struct run *run)
{
	const cJSON *call = run->running_call;
	int64_t deadline = clock_ms() + CANCEL_MS;
	AUTO_JSON cJSON *cancel = event_new("cancel");
	struct tool_server *server;
	struct error ignored;

	if (!call || !find_tool(run, json_get_string(call, "name"), &server))
		return;
	json_add_copy(cancel, "id", json_get(call, "id"));
	event_child_send(&server->child, cancel);
	while (!run->tools_are_lost) {
		AUTO_JSON cJSON *event = tool_server_receive(server, call, deadline, &ignored);
		const char *type = json_get_string(event, "type");

		run->tools_are_lost = !event;
		if (text_equal(type, "tool_result"))
			return;
		if (text_equal(type, "file_change"))
			emit_event(run, TAKE(event), &ignored);
	}
}

static bool holds_mask(const struct run *run, const cJSON *call)
{
	if (!secret_if_real(run->model.key) && !secret_if_real(run->fallback.key))
		return false;
	AUTO_FREE char *arguments = json_print(json_get(call, "arguments"));

	return strstr(arguments, SECRET_MASK) != NULL;
}

/* Says why a call cannot even be tried, and returns whether that is so. */
static bool find_objection(const struct run *run, const cJSON *call, struct buf *objection)
{
	const char *name = json_get_string(call, "name");
	const char *written = json_get_string(call, "invalid_arguments");
	struct error fault = { .text = "they are not an object" };
	struct tool_server *server;

	if (run->settings->no_tools || !(offers_tool(run, name) || find_tool(run, name, &server))) {
		buf_printf(objection, "There is no tool named %s. %s", name,
			   json_first(run->tools) ? "The tools are:" : "Answer without tools.");
		JSON_EACH(tool, run->tools)
			buf_printf(objection, " %s%s", json_get_string_or(tool, "name", ""),
				   tool->next ? "," : ".");
	} else if (strings_contain(&run->retired_tools, name)) {
		buf_printf(objection,
			   "%s kept crashing earlier in this run, and is off. Take another way.",
			   name);
	} else if (holds_mask(run, call)) {
		buf_puts(
			objection,
			"Not run: " SECRET_MASK
			" stands for a secret, and would take its place. Leave that text alone, and edit around it.");
	} else if (written) {
		cJSON_Delete(json_parse(written, strlen(written), JSON_STRICT, &fault));
		buf_printf(objection,
			   "Not run: the arguments must be one JSON object (%s). Call %s again.",
			   fault.text, name);
	}
	return objection->length > 0;
}

bool call_gives_up(const cJSON *call)
{
	return json_member_is(call, "name", "give_up");
}

static int give_up(struct run *run, const cJSON *call, struct error *why)
{
	const char *reason = json_get_string(json_get(call, "arguments"), "reason");

	if (record_event(run, our_result(call, "ok", "The run has ended."), why) < 0)
		return -1;
	return error_set(why, FAULT_GAVE_UP, "the model gave up: %s",
			 reason && !text_is_blank(reason) ? reason : "it gave no reason");
}

static bool calls_own_tool(const struct run *run, const cJSON *call, const char *name)
{
	return json_member_is(call, "name", name) && offers_tool(run, name);
}

static int answer_call(struct run *run, const cJSON *call, struct error *why)
{
	AUTO_BUF struct buf objection = { 0 };
	cJSON *result = NULL;

	/* However badly it is put, and whether or not it was offered, it is no success. */
	if (call_gives_up(call))
		return give_up(run, call, why);
	if (find_objection(run, call, &objection))
		result = our_result(call, "error", objection.data);
	else if (!calls_own_tool(run, call, "ask_user"))
		result = call_if_permitted(run, call, why);
	else if (permit_own_tool(run, call, false, &result, why) == 0 && !result)
		result = call_ask_user(run, call, why);
	return result ? record_result(run, result, why) : -1;
}

/* How many of these calls, from the first, can go to delegates together. */
static size_t count_delegations(const struct run *run, const struct call *calls, size_t count)
{
	AUTO_BUF struct buf objection = { 0 };
	size_t i = 0;

	while (i < MIN(count, DELEGATES_MAX) && calls_own_tool(run, calls[i].event, "delegate") &&
	       !find_objection(run, calls[i].event, &objection))
		i++;
	return i;
}

int run_calls(struct run *run, struct error *why)
{
	const struct message *message = conversation_last(&run->conversation);

	/* In order, since a later call may rely on an earlier one. */
	for (size_t i = 0, together; i < message->call_count; i += MAX(together, 1)) {
		const struct call *calls = &message->calls[i];

		together = count_delegations(run, calls, message->call_count - i);
		if (interrupt_check(why) < 0 ||
		    (together ? run_delegates(run, calls, together, why) :
				answer_call(run, calls->event, why)) < 0)
			return -1;
	}
	return watch_for_loop(run, why);
}

int close_interrupted_calls(struct run *run, const cJSON *stored, struct error *why)
{
	const struct message *message = conversation_last(&run->conversation);
	bool may_have_begun = true, was_delegating = false;

	for (size_t i = 0; message && i < message->call_count; i++) {
		const struct call *call = &message->calls[i];
		bool delegates = calls_own_tool(run, call->event, "delegate");
		bool has_begun = may_have_begun || (was_delegating && delegates);
		const char *text =
			has_begun ?
				"The run was interrupted during this call, which may or may not have taken "
				"effect. Look before you repeat it." :
				"Not run: the run stopped before this call.";
		cJSON *answer = NULL;

		was_delegating = has_begun && delegates;
		may_have_begun = may_have_begun && call->result && !call_gives_up(call->event);
		if (call->result)
			continue;
		if (resume_question(run, stored, call->event, &answer, why) < 0 ||
		    record_event(run, answer ?: our_result(call->event, "error", text), why) < 0)
			return -1;
	}
	return 0;
}
