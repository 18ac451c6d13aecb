#include "verify/proof.h"

#include <stdlib.h>

#include "base/text.h"

enum { FILES_SHOWN = 8, OUTPUT_SHOWN = 200 };

static const char *const verdict_names[] = {
	[PROOF_IMPOSSIBLE] = "unproved",	 [PROOF_UNCHANGED] = "unchanged",
	[PROOF_RESTORED] = "restored",		 [PROOF_CONFLICT] = "conflict",
	[PROOF_PASSED_BEFORE] = "passed_before", [PROOF_CHECK_FAILS] = "check_fails",
	[PROOF_TAMPERED] = "tampered",		 [PROOF_RUNNER_CHANGED] = "runner_changed",
	[PROOF_ENDS_EARLY] = "ends_early",	 [PROOF_HELD_OUT_FAILS] = "held_out_fails",
};

void proof_release(struct proof *proof)
{
	strings_release(&proof->files);
	free(proof->command);
	free(proof->output);
	*proof = (struct proof){ 0 };
}

void proof_append_files(struct buf *text, const struct proof *proof)
{
	for (size_t i = 0; i < MIN(proof->files.count, FILES_SHOWN); i++) {
		const char *file = proof->files.items[i];

		buf_puts(text, i > 0 ? ", " : "");
		text_append_visible(text, file, strlen(file), TEXT_ONE_LINE);
	}
	if (proof->files.count > FILES_SHOWN)
		buf_printf(text, " and %zu more", proof->files.count - FILES_SHOWN);
}

void proof_explain(const struct proof *proof, struct error *why)
{
	const char *command = proof->command ?: "",
		   *tail = text_last_lines(proof->output ?: "", OUTPUT_SHOWN);
	AUTO_BUF struct buf files = { 0 };

	proof_append_files(&files, proof);
	switch (proof->verdict) {
	case PROOF_CONFLICT:
		error_set(why, FAULT_CHECK_FAILED, "the patch does not apply: %s", tail);
		break;
	case PROOF_PASSED_BEFORE:
		error_set(why, FAULT_CHECK_FAILED,
			  "the check passes without the patch too (--must-fail-first)");
		break;
	case PROOF_TAMPERED:
		error_set(why, FAULT_CHECK_TAMPERED,
			  "the check passes only with the changes to %s (if the job is to change "
			  "such a file, name it with --may-change); without them `%s` fails: %s",
			  buf_text(&files), command, tail);
		break;
	case PROOF_RUNNER_CHANGED:
		error_set(why, FAULT_CHECK_TAMPERED,
			  "the check depends on %s, which changed and cannot be restored; install "
			  "the test runner again, or name the files with --may-change",
			  buf_text(&files));
		break;
	case PROOF_ENDS_EARLY:
		error_set(why, FAULT_CHECK_TAMPERED, "the check `%s` passes, but %s", command,
			  tail);
		break;
	case PROOF_HELD_OUT_FAILS:
		error_set(why, FAULT_CHECK_FAILED, "the held-out tests fail");
		break;
	default:
		error_set(why, FAULT_CHECK_FAILED, "the check `%s` fails with the patch alone: %s",
			  command, tail);
	}
}

static void add_files(const struct proof *proof, cJSON *object, const char *key)
{
	cJSON *files = json_add_array(object, key);

	for (size_t i = 0; i < proof->files.count; i++)
		json_add(files, NULL,
			 json_from_bytes(proof->files.items[i], strlen(proof->files.items[i])));
}

void proof_to_json(const struct proof *proof, cJSON *object)
{
	json_add_bool(object, "passed", proof_accepts(proof));
	json_add_string(object, "verdict", verdict_names[proof->verdict]);
	add_files(proof, object, "files");
	json_add_string(object, "command", proof->command);
	json_add_string(object, "output", proof->output);
	if (proof->held_out_passed)
		json_add_bool(object, "held_out", true);
	if (proof->has_exemptions)
		json_add_bool(object, "exemptions", true);
}

static char *copy_field(const cJSON *object, const char *key)
{
	const char *text = json_get_string(object, key);

	return text ? xstrdup(text) : NULL;
}

bool proof_from_json(struct proof *proof, const cJSON *object)
{
	JSON_EACH(file, json_get(object, "files"))
		strings_add(&proof->files, json_string(file) ?: "");
	proof->command = copy_field(object, "command");
	proof->output = copy_field(object, "output");
	proof->held_out_passed = json_get_bool(object, "held_out");
	proof->has_exemptions = json_get_bool(object, "exemptions");
	for (size_t i = 0; i < COUNT_OF(verdict_names); i++)
		if (json_member_is(object, "verdict", verdict_names[i])) {
			proof->verdict = (enum proof_verdict)i;
			return true;
		}
	return false;
}

void proof_describe(const struct proof *proof, cJSON *entry)
{
	json_add_string(entry, "proof", verdict_names[proof->verdict]);
	if (proof->files.count > 0)
		add_files(proof, entry, "restored");
	if (proof->held_out_passed)
		json_add_bool(entry, "held_out", true);
	if (proof->has_exemptions)
		json_add_bool(entry, "exemptions", true);
}
