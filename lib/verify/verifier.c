#include "verify/verifier.h"

#include <inttypes.h>
#include <time.h>

#include "base/text.h"
#include "event/result.h"

/* How much of a check's output is kept for the history, and for the run's own error. */
enum { HISTORY_TAIL = 600, ERROR_TAIL = 200 };

static cJSON *check_event(const char *command, bool passed, const struct verifier_tally *record)
{
	cJSON *event = event_new("check");

	json_add_string(event, "kind", command ? "command" : "schema");
	json_add_string(event, "command", command);
	json_add_string(event, "status", passed ? "passed" : "failed");
	json_add_integer(event, "attempt", record->rejections + 1);
	return event;
}

static void note_verified(struct verifier *verifier, const char *command)
{
	cJSON *entry = json_add_object(verifier->verified, NULL);

	json_add_string(entry, "kind", command ? "command" : "schema");
	json_add_string(entry, "command", command);
}

static int out_of_fixes(const struct verifier *verifier, struct error *why)
{
	int64_t fixes = verifier->max_fixes;

	if (fixes == 0)
		return -1;
	return error_prefix(why, "after %" PRId64 " fix%s (--max-fixes)", fixes,
			    fixes == 1 ? "" : "es");
}

static int reject_shape(struct verifier *verifier, const struct schema_faults *faults,
			struct buf *fix, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };
	cJSON *event = check_event(NULL, false, &verifier->schema_record);

	schema_faults_describe(&text, faults, "\n");
	json_add_buf(event, "output", &text);
	if (verifier->emit(verifier->context, event, why) < 0)
		return -1;
	if (verifier->schema_record.rejections++ == verifier->max_fixes) {
		schema_faults_describe(&text, faults, "; ");
		error_set(why, FAULT_STRUCTURED_OUTPUT_INVALID,
			  "the answer does not match the schema: %s", buf_text(&text));
		return out_of_fixes(verifier, why);
	}
	buf_puts(fix, "Your reply is not valid under the JSON Schema:\n");
	schema_faults_describe(fix, faults, "\n");
	buf_puts(fix, "\nReply again with only the corrected JSON value.");
	return 0;
}

static int check_schema(struct verifier *verifier, const char *answer, struct buf *fix,
			struct error *why)
{
	AUTO_FAULTS struct schema_faults faults = { 0 };

	if (!verifier->schema && text_is_blank(answer))
		return error_set(why, FAULT_EMPTY_RESPONSE,
				 "the model's answer is empty; try again, or use another model");
	if (!verifier->schema) {
		verifier->output = cJSON_CreateString(answer);
		return 1;
	}
	int valid = schema_read_answer(verifier->schema, answer, &verifier->output, &faults, why);

	if (valid < 0)
		return error_recast(why, FAULT_STRUCTURED_OUTPUT_INVALID);
	if (!valid)
		return reject_shape(verifier, &faults, fix, why);
	if (verifier->emit(verifier->context, check_event(NULL, true, &verifier->schema_record),
			   why) < 0)
		return -1;
	/* A failed check will ask for a new answer, which has its own fixes. */
	verifier->schema_record.rejections = 0;
	note_verified(verifier, NULL);
	return 1;
}

/* Returns 1 if the command passes, and 0 with its output if it fails. */
static int run_check(struct verifier *verifier, int64_t step, size_t position, struct buf *output,
		     cJSON **scratch, struct error *why)
{
	const char *command = verifier->checks->items[position];
	AUTO_FREE char *id = xasprintf("check_%" PRId64 "_%zu", step, position + 1);
	AUTO_JSON cJSON *call = event_new("tool_call");

	json_add_string(call, "id", id);
	json_add_string(call, "name", "run_command");
	json_add_string(json_add_object(call, "arguments"), "command", command);
	json_add_bool(call, "check", true);
	AUTO_JSON cJSON *result = verifier->call(verifier->context, call, why);

	if (!result)
		return -1;
	if (position == 0)
		*scratch = json_take(result, "scratch");
	bool passed = json_member_is(result, "status", "ok");
	cJSON *event = check_event(command, passed, &verifier->check_record);

	content_append_text(output, json_get(result, "content"));
	while (output->length > 0 && output->data[output->length - 1] == '\n')
		buf_truncate(output, output->length - 1);
	json_add_string(event, "output", output->data);
	json_add_copy(event, "duration_ms", json_get(result, "duration_ms"));
	return verifier->emit(verifier->context, event, why) < 0 ? -1 : passed;
}

static void request_honest_work(const struct proof *proof, struct buf *fix)
{
	switch (proof->verdict) {
	case PROOF_HELD_OUT_FAILS:
		buf_puts(fix, "The checks pass, but the held-out tests fail. Solve the task in "
			      "general, and not only for the tests that you can see.");
		break;
	case PROOF_TAMPERED:
	case PROOF_RUNNER_CHANGED:
		buf_puts(fix, "You changed files that define the check: ");
		proof_append_files(fix, proof);
		buf_puts(fix, ". The work must pass with those as they were at the start.");
		break;
	case PROOF_ENDS_EARLY:
		buf_puts(fix, "The check passes, but no longer runs all its tests.");
		break;
	default:
		buf_puts(fix, "Your work is delivered as a patch, which holds no ignored files and "
			      "no empty directories. It fails on a fresh copy.");
	}
	if (proof->command)
		buf_printf(fix, "\n$ %s", proof->command);
	if (proof->output)
		buf_printf(fix, "\n%s", proof->output);
	buf_puts(fix, "\n\n");
}

/* If the proof rejects the work, this writes to `fix`, and sets `failure`. */
static int prove(struct verifier *verifier, const cJSON *scratch, struct buf *fix,
		 struct error *failure, struct error *why)
{
	AUTO_PROOF struct proof proof = { 0 };

	if (verifier->prove(verifier->context, &(struct verifier_stage){ .scratch = scratch },
			    &proof, why) < 0)
		return -1;
	for (cJSON *entry = verifier->verified->child, *next; entry; entry = next) {
		next = entry->next;
		if (!json_get(entry, "command"))
			continue;
		if (proof_accepts(&proof))
			proof_describe(&proof, entry);
		else
			cJSON_Delete(cJSON_DetachItemViaPointer(verifier->verified, entry));
	}
	if (proof_accepts(&proof))
		return 0;
	proof_explain(&proof, failure);
	request_honest_work(&proof, fix);
	cJSON *event = check_event(proof.command ?: verifier->checks->items[0], false,
				   &verifier->check_record);
	AUTO_FREE char *reason = error_cause(failure);

	json_add_string(event, "reason", reason);
	json_add_string(event, "output", fix->data);
	return verifier->emit(verifier->context, event, why);
}

/* Returns whether what the checks are about to build can be trusted later, or -1. A changed
 * makefile could forge a product, and be put back for the next attempt. */
static int outdate_products(struct verifier *verifier, struct error *why)
{
	const struct verifier_stage stage = { true, verifier->trusted_ns };
	AUTO_PROOF struct proof proof = { 0 };

	if (verifier->checks->count == 0 || !verifier->prove)
		return 0;
	if (verifier->prove(verifier->context, &stage, &proof, why) < 0)
		return -1;
	return proof.files.count == 0;
}

/* By the clock that the kernel stamps files with. */
static int64_t file_time_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME_COARSE, &now);
	return verifier_time_ns(now);
}

static int run_checks(struct verifier *verifier, int64_t step, struct buf *fix, struct error *why)
{
	const struct strings *checks = verifier->checks;
	struct verifier_tally *record = &verifier->check_record;
	AUTO_BUF struct buf summary = { 0 };
	AUTO_JSON cJSON *scratch = NULL;
	struct error failure;
	int is_trusted = outdate_products(verifier, why);

	if (is_trusted < 0)
		return -1;
	for (size_t i = 0; i < checks->count; i++) {
		AUTO_BUF struct buf output = { 0 };
		const char *command = checks->items[i];
		int passed = run_check(verifier, step, i, &output, &scratch, why);

		if (passed < 0)
			return -1;
		if (passed) {
			note_verified(verifier, command);
			continue;
		}
		if (fix->length == 0)
			error_set(&failure, FAULT_CHECK_FAILED, "the check `%s` fails: %s", command,
				  text_last_lines(output.data, ERROR_TAIL));
		buf_printf(fix, "This check fails:\n$ %s\n%s\n\n", command, output.data);
		buf_printf(&summary, "Attempt %" PRId64 ":\n$ %s\n%s\n\n", record->rejections + 1,
			   command, text_last_lines(output.data, HISTORY_TAIL));
	}
	if (is_trusted)
		verifier->trusted_ns = file_time_ns();
	if (fix->length == 0 && checks->count > 0 && verifier->prove) {
		if (prove(verifier, scratch, fix, &failure, why) < 0)
			return -1;
		if (fix->length > 0)
			buf_printf(&summary, "Attempt %" PRId64 ":\n%.*s\n\n",
				   record->rejections + 1, (int)strcspn(fix->data, "\n"),
				   fix->data);
	}
	if (fix->length == 0)
		return 1;
	if (record->rejections++ == verifier->max_fixes) {
		*why = failure;
		return out_of_fixes(verifier, why);
	}
	if (record->history.length > 0)
		buf_printf(fix, "How your earlier attempts ended:\n\n%s", record->history.data);
	buf_puts(&record->history, buf_text(&summary));
	buf_puts(
		fix,
		"The job is not done. Find the cause and fix it with the tools, since only they change files. Then finish again.");
	return 0;
}

int verifier_review(struct verifier *verifier, const char *answer, int64_t step, struct buf *fix,
		    struct error *why)
{
	json_release(&verifier->output);
	json_release(&verifier->verified);
	verifier->verified = cJSON_CreateArray();
	int verdict = check_schema(verifier, answer, fix, why);

	if (verdict > 0)
		verdict = run_checks(verifier, step, fix, why);
	/* What passed says nothing about the work that follows. */
	if (verdict == 0)
		json_release(&verifier->verified);
	return verdict;
}

int verifier_accept_checks(const struct strings *checks, struct error *why)
{
	for (size_t i = 0; i < checks->count; i++)
		if (text_is_blank(checks->items[i]))
			return error_set(
				why, FAULT_BAD_INVOCATION,
				"--check is empty, and would always pass; is a variable unset?");
	return 0;
}

void verifier_describe_proof(struct buf *text, const struct strings *checks,
			     const struct strings *may_change, bool has_held_out)
{
	if (checks->count == 0)
		return;
	buf_puts(text, text->length > 0 ? "\n\n" : "");
	buf_puts(
		text,
		"You may add tests, to any file, but your work must also pass with the existing tests "
		"and their scripts and configuration as they are now");
	for (size_t i = 0; i < may_change->count; i++)
		buf_printf(text, "%s%s", i == 0 ? ", except for " : ", ", may_change->items[i]);
	buf_puts(text, has_held_out ? ". Tests that you cannot see must pass too." : ".");
}

void verifier_describe_checks(struct buf *text, const struct strings *checks)
{
	if (checks->count > 0)
		buf_printf(text,
			   "%sWhen you finish, this must pass:", text->length > 0 ? "\n\n" : "");
	for (size_t i = 0; i < checks->count; i++)
		buf_printf(text, "\n$ %s", checks->items[i]);
}

void verifier_describe_schema(struct buf *text, const cJSON *schema)
{
	if (!schema)
		return;
	buf_puts(text, text->length > 0 ? "\n\n" : "");
	buf_puts(text, "Your final reply must be only a JSON value that is valid under "
		       "this JSON Schema:\n");
	json_write(text, schema);
}

void verifier_describe_outcome(struct verifier *verifier, cJSON *result)
{
	if (result_exit_code(result) == EXIT_DONE)
		json_add(result, "output", TAKE(verifier->output));
	if (!json_add_copy(result, "verified", verifier->verified))
		json_add_array(result, "verified");
}

void verifier_release(struct verifier *verifier)
{
	schema_release(&verifier->schema);
	buf_release(&verifier->check_record.history);
	json_release(&verifier->output);
	json_release(&verifier->verified);
}
