/* What becomes of the model's calls. */
#include "base/clock.h"
#include "base/text.h"
#include "provider/secret.h"
#include "run/state.h"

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

cJSON *call_tool(struct run *run, const cJSON *call, struct error *why)
{
	int64_t started_at = clock_ms();
	/* A server times a call out by itself. This is for one that has stopped doing anything. */
	int64_t deadline = started_at + run->settings->tools.tool_timeout + MINUTE_MS;
	struct tool_server *server = NULL;

	find_tool(run, json_get_string(call, "name"), &server);
	if (tool_server_send(server, call, deadline, why) < 0)
		return NULL;
	for (;;) {
		AUTO_JSON cJSON *event = tool_server_receive(server, call, deadline, why);

		if (!event)
			return NULL;
		mask_keys(run, event);
		if (text_equal(json_get_string(event, "type"), "tool_result")) {
			const char *status = json_get_string(event, "status");
			bool is_known = text_equal(status, "ok") || text_equal(status, "denied");
			cJSON *result = new_result(call, is_known ? status : "error");

			json_add(result, "content", json_take(event, "content"));
			json_add_integer(result, "duration_ms", clock_ms() - started_at);
			json_add(result, "retired", json_take(event, "retired"));
			return result;
		}
		if (emit_event(run, TAKE(event), why) < 0)
			return NULL;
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

	if (run->settings->no_tools || !find_tool(run, name, &server)) {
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
	return text_equal(json_get_string(call, "name"), "give_up");
}

static int give_up(struct run *run, const cJSON *call, struct error *why)
{
	const char *reason = json_get_string(json_get(call, "arguments"), "reason");

	if (record_event(run, our_result(call, "ok", "The run has ended."), why) < 0)
		return -1;
	return error_set(why, FAULT_GAVE_UP, "the model gave up: %s",
			 reason && !text_is_blank(reason) ? reason : "it gave no reason");
}

static int answer_call(struct run *run, const cJSON *call, struct error *why)
{
	AUTO_BUF struct buf objection = { 0 };

	/* However badly it is put, and whether or not it was offered, it is no success. */
	if (call_gives_up(call))
		return give_up(run, call, why);
	cJSON *result = find_objection(run, call, &objection) ?
				our_result(call, "error", objection.data) :
				call_if_permitted(run, call, why);

	return result ? record_result(run, result, why) : -1;
}

int run_calls(struct run *run, struct error *why)
{
	const struct message *message = conversation_last(&run->conversation);

	/* In order, since a later call may rely on an earlier one. */
	for (size_t i = 0; i < message->call_count; i++)
		if (answer_call(run, message->calls[i].event, why) < 0)
			return -1;
	return watch_for_loop(run, why);
}

int close_interrupted_calls(struct run *run, struct error *why)
{
	const struct message *message = conversation_last(&run->conversation);
	bool may_have_begun = true;

	for (size_t i = 0; i < message->call_count; i++) {
		const struct call *call = &message->calls[i];
		const char *text =
			may_have_begun ?
				"The run was interrupted during this call, which may or may not have taken "
				"effect. Look before you repeat it." :
				"Not run: the run stopped before this call.";

		may_have_begun = may_have_begun && call->result && !call_gives_up(call->event);
		if (!call->result &&
		    record_event(run, our_result(call->event, "error", text), why) < 0)
			return -1;
	}
	return 0;
}
