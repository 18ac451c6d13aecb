/* Whether the model is done when it says so. The checks come last, so that nothing can change the
 * workspace between their verdict and the result. */
#include <inttypes.h>

#include "base/text.h"
#include "run/state.h"

/* How much of a check's output is kept for the history, and for the run's own error. */
enum { HISTORY_TAIL = 600, ERROR_TAIL = 200 };

static cJSON *check_event(const char *command, bool passed, const struct record *record)
{
	cJSON *event = event_new("check");

	json_add_string(event, "kind", command ? "command" : "schema");
	json_add_string(event, "command", command);
	json_add_string(event, "status", passed ? "passed" : "failed");
	json_add_integer(event, "attempt", record->rejections + 1);
	return event;
}

static void note_verified(struct run *run, const char *command)
{
	cJSON *entry = json_add_object(run->verified, NULL);

	json_add_string(entry, "kind", command ? "command" : "schema");
	json_add_string(entry, "command", command);
}

static int out_of_fixes(const struct run *run, struct error *why)
{
	int64_t fixes = run->settings->max_fixes;

	if (fixes == 0)
		return -1;
	return error_prefix(why, "after %" PRId64 " fix%s (--max-fixes)", fixes,
			    fixes == 1 ? "" : "es");
}

static int reject_shape(struct run *run, const struct schema_faults *faults, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };
	cJSON *event = check_event(NULL, false, &run->schema_record);

	schema_faults_describe(&text, faults, "\n");
	json_add_buf(event, "output", &text);
	if (emit_event(run, event, why) < 0)
		return -1;
	if (run->schema_record.rejections++ == run->settings->max_fixes) {
		schema_faults_describe(&text, faults, "; ");
		error_set(why, FAULT_STRUCTURED_OUTPUT_INVALID,
			  "the answer does not match the schema: %s", buf_text(&text));
		return out_of_fixes(run, why);
	}
	buf_puts(&text, "Your reply is not valid under the JSON Schema:\n");
	schema_faults_describe(&text, faults, "\n");
	buf_puts(&text, "\nReply again with only the corrected JSON value.");
	return tell_model(run, "fix", why, "%s", text.data);
}

static int judge_shape(struct run *run, const char *answer, struct error *why)
{
	AUTO_FAULTS struct schema_faults faults = { 0 };

	if (!run->schema && text_is_blank(answer))
		return error_set(why, FAULT_EMPTY_RESPONSE,
				 "the model's answer is empty; try again, or use another model");
	if (!run->schema) {
		run->output = cJSON_CreateString(answer);
		return 1;
	}
	int valid = schema_read_answer(run->schema, answer, &run->output, &faults, why);

	if (valid < 0)
		return error_recast(why, FAULT_STRUCTURED_OUTPUT_INVALID);
	if (!valid)
		return reject_shape(run, &faults, why);
	if (emit_event(run, check_event(NULL, true, &run->schema_record), why) < 0)
		return -1;
	/* A failed check will ask for a new answer, which has its own fixes. */
	run->schema_record.rejections = 0;
	note_verified(run, NULL);
	return 1;
}

/* Returns 1 if the command passes, and 0 with its output if it fails. */
static int run_check(struct run *run, size_t position, struct buf *output, struct error *why)
{
	const char *command = run->settings->checks.items[position];
	AUTO_FREE char *id = xasprintf("check_%" PRId64 "_%zu", run->steps, position + 1);
	AUTO_JSON cJSON *call = event_new("tool_call");

	json_add_string(call, "id", id);
	json_add_string(call, "name", "run_command");
	json_add_string(json_add_object(call, "arguments"), "command", command);
	json_add_bool(call, "check", true);
	AUTO_JSON cJSON *result = call_tool(run, call, why);

	if (!result)
		return -1;
	bool passed = text_equal(json_get_string(result, "status"), "ok");
	cJSON *event = check_event(command, passed, &run->check_record);

	content_append_text(output, json_get(result, "content"));
	while (output->length > 0 && output->data[output->length - 1] == '\n')
		buf_truncate(output, output->length - 1);
	json_add_string(event, "output", output->data);
	json_add_copy(event, "duration_ms", json_get(result, "duration_ms"));
	return emit_event(run, event, why) < 0 ? -1 : passed;
}

static int judge_work(struct run *run, struct error *why)
{
	const struct strings *checks = &run->settings->checks;
	struct record *record = &run->check_record;
	AUTO_BUF struct buf report = { 0 }, summary = { 0 };
	struct error failure;

	for (size_t i = 0; i < checks->count; i++) {
		AUTO_BUF struct buf output = { 0 };
		const char *command = checks->items[i];
		int passed = run_check(run, i, &output, why);

		if (passed < 0)
			return -1;
		if (passed) {
			note_verified(run, command);
			continue;
		}
		if (report.length == 0)
			error_set(&failure, FAULT_CHECK_FAILED, "the check `%s` fails: %s", command,
				  text_tail(output.data, ERROR_TAIL));
		buf_printf(&report, "This check fails:\n$ %s\n%s\n\n", command, output.data);
		buf_printf(&summary, "Attempt %" PRId64 ":\n$ %s\n%s\n\n", record->rejections + 1,
			   command, text_tail(output.data, HISTORY_TAIL));
	}
	if (report.length == 0)
		return 1;
	if (record->rejections++ == run->settings->max_fixes) {
		*why = failure;
		return out_of_fixes(run, why);
	}
	if (record->history.length > 0)
		buf_printf(&report, "How your earlier attempts ended:\n\n%s", record->history.data);
	buf_puts(&record->history, summary.data);
	buf_puts(
		&report,
		"The job is not done. Find the cause and fix it with the tools, since only they change files. Then finish again.");
	return tell_model(run, "fix", why, "%s", report.data);
}

/* What a model writes for its server to parse, when the server has not. */
static bool is_raw_markup(const struct run *run, const char *answer)
{
	answer += strspn(answer, " \t\r\n");
	if (text_after(answer, "<think>") && !strstr(answer, "</think>"))
		return true;
	return json_first(run->tools) &&
	       (text_after(answer, "<tool_call>") || text_after(answer, "<function=") ||
		text_after(answer, "[TOOL_CALLS]"));
}

static int reject_markup(struct run *run, struct error *why)
{
	if (run->saw_raw_markup)
		return error_set(why, FAULT_EMPTY_RESPONSE,
				 "the model wrote a call or its thoughts where the answer belongs; "
				 "turn on the server's tool-call and reasoning parsers");
	run->saw_raw_markup = true;
	return tell_model(
		run, "fix", why,
		"That was neither an answer nor a tool call that could be read. Try again.");
}

int judge_answer(struct run *run, struct error *why)
{
	AUTO_BUF struct buf answer = { 0 };

	content_append_text(&answer, message_content(conversation_last(&run->conversation)));
	if (is_raw_markup(run, answer.data))
		return reject_markup(run, why);
	json_release(&run->output);
	json_release(&run->verified);
	run->verified = cJSON_CreateArray();
	int verdict = judge_shape(run, answer.data, why);

	if (verdict > 0)
		verdict = judge_work(run, why);
	/* What passed says nothing about the work that follows. */
	if (verdict == 0)
		json_release(&run->verified);
	return verdict;
}
