/* Judges patches by the checks as they were before them. It also serves client/prove_client.h. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/io.h"
#include "base/text.h"
#include "prove/judge.h"
#include "prove/products.h"
#include "verify/held_out.h"
#include "verify/verifier.h"
#include "workspace/snapshot.h"

struct prove_settings {
	struct strings checks, may_change, patches;
	char *held_out;
	bool must_fail_first, json;
	struct tool_settings tools;

	bool for_run, patch_is_whole;
	char *snapshot, *copy, *outdate_since;
	struct strings changed_meanwhile;
};

#define AT(field) offsetof(struct prove_settings, field)

static const struct option_spec prove_options[] = {
	{ "check", "COMMAND", OPTION_LIST, AT(checks), "must pass with the patch" },
	{ "held-out", "DIR", OPTION_TEXT, AT(held_out), "more tests, to lay over the workspace" },
	{ "may-change", "PATH|GLOB", OPTION_LIST, AT(may_change),
	  "a patch may change this test or script of the check" },
	{ "must-fail-first", NULL, OPTION_SWITCH, AT(must_fail_first),
	  "the check must fail without the patch" },
	{ "json", NULL, OPTION_SWITCH, AT(json), "judge every patch, and print a report" },
	{ 0 },
};

static const struct option_spec sandbox_options[] = {
	{ "cwd", "DIR", OPTION_TEXT, AT(tools.cwd),
	  "the workspace (default: the current directory)" },
	{ "sandbox", SANDBOX_MODE_NAMES, OPTION_CHOICE, AT(tools.mode),
	  "what checks may touch (default: workspace)" },
	{ "writable", "PATH", OPTION_LIST, AT(tools.writable),
	  "let checks write this directory too" },
	{ "readable", "PATH", OPTION_LIST, AT(tools.readable), "let checks read this too" },
	{ "hide", "PATH", OPTION_LIST, AT(tools.hide), "keep this from checks' sight" },
	{ "allow-host", "HOST[:PORT]", OPTION_LIST, AT(tools.allow_hosts),
	  "let checks reach this host" },
	{ "network", NULL, OPTION_SWITCH, AT(tools.network), "let checks use the network" },
	{ "env", "NAME[=VALUE]", OPTION_LIST, AT(tools.env), "give checks this variable" },
	{ "tool-timeout", "D", OPTION_DURATION, AT(tools.tool_timeout),
	  "the most a check may take (default: 10m)" },
	{ "max-memory", "SIZE", OPTION_SIZE, AT(tools.max_memory),
	  "the most memory that a check may use" },
	{ 0 },
};

static const struct option_spec client_options[] = {
	{ "for-run", NULL, OPTION_SWITCH, AT(for_run) },
	{ "snapshot", "ID", OPTION_TEXT, AT(snapshot) },
	{ "outdate-since", "NANOSECONDS", OPTION_TEXT, AT(outdate_since) },
	{ "keep-patch", "FILE", OPTION_TEXT, AT(tools.kept_patch) },
	{ "patch-is-whole", NULL, OPTION_SWITCH, AT(patch_is_whole) },
	{ "copy", "DIR", OPTION_TEXT, AT(copy) },
	{ "changed-meanwhile", "PATH", OPTION_LIST, AT(changed_meanwhile) },
	{ "run-file", "PATH", OPTION_LIST, AT(tools.run_files) },
	{ 0 },
};

static int print_line(const char *text, struct error *why)
{
	AUTO_FREE char *line = xasprintf("%s\n", text);

	return io_write(STDOUT_FILENO, line, strlen(line), why);
}

static int print_json(const cJSON *value, struct error *why)
{
	AUTO_FREE char *text = json_print(value);

	return print_line(text, why);
}

static int load_run(const struct prove_settings *settings, struct work *work, struct error *why)
{
	const char *kept = settings->tools.kept_patch;
	AUTO_BUF struct buf patch = { 0 };

	if (settings->snapshot)
		return work_from_snapshot(work, settings->snapshot, why);
	if (kept && access(kept, F_OK) == 0 && file_read(kept, &patch, SNAPSHOT_PATCH_MAX, why) < 0)
		return -1;
	if (work_from_copy(work, &patch, settings->copy, &settings->changed_meanwhile, why) != 0)
		return error_prefix(why, "the run's patch does not fit the workspace");
	if (!settings->copy || settings->patch_is_whole)
		return 0;
	return work_add_dependencies(work, settings->copy, why);
}

/* Runs no check. The report's files are those of the check that have changed. */
static int outdate_products(const struct prove_settings *settings, const struct work *work,
			    struct proof *proof, struct error *why)
{
	AUTO_PLAN struct plan plan = { 0 };

	if (plan_make(&plan, work, &settings->checks, &settings->may_change, why) < 0)
		return -1;
	plan_list(&plan, PLAN_RESTORE, &proof->files);
	plan_list(&plan, PLAN_LEAVE_OUT, &proof->files);
	plan_list(&plan, PLAN_IMPOSSIBLE, &proof->files);
	return products_outdate(&plan, strtoll(settings->outdate_since, NULL, 10), why);
}

static int prove_run(const struct prove_settings *settings, const struct sandbox *sandbox,
		     struct judge *judge, struct error *why)
{
	const char *kept = settings->tools.kept_patch;
	AUTO_WORK struct work work = { sandbox };
	AUTO_PROOF struct proof proof = { 0 };
	AUTO_JSON cJSON *report = cJSON_CreateObject();

	if (load_run(settings, &work, why) < 0)
		return -1;
	if (settings->outdate_since ?
		    outdate_products(settings, &work, &proof, why) < 0 :
		    judge_work(judge, &work, !kept || settings->patch_is_whole, &proof, why) < 0)
		return -1;
	if (!kept && !settings->snapshot && proof_accepts(&proof))
		proof.verdict = PROOF_IMPOSSIBLE;
	proof_to_json(&proof, report);
	return print_json(report, why);
}

struct candidate {
	const char *name;
	size_t position, bytes;
	struct work work;
	struct proof proof;
};

struct candidates {
	struct candidate *items;
	size_t count;
};

static void candidates_release(struct candidates *list)
{
	for (size_t i = 0; i < list->count; i++) {
		work_release(&list->items[i].work);
		proof_release(&list->items[i].proof);
	}
	free(list->items);
}

static int load_candidate(struct candidate *candidate, struct error *why)
{
	AUTO_BUF struct buf patch = { 0 };

	if (file_read(candidate->name, &patch, SNAPSHOT_PATCH_MAX, why) < 0)
		return -1;
	if (text_after(buf_text(&patch), UTF8_BOM))
		buf_drop_front(&patch, strlen(UTF8_BOM));
	candidate->bytes = patch.length;
	if (patch.length > 0 && patch.data[patch.length - 1] != '\n')
		buf_putc(&patch, '\n');
	int status = work_from_patch(&candidate->work, &patch, why);

	if (status == SNAPSHOT_CONFLICT)
		candidate->proof = (struct proof){ PROOF_CONFLICT, .output = xstrdup(why->text) };
	return MIN(status, 0);
}

static int compare_sizes(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;

	if (a->work.lines != b->work.lines)
		return a->work.lines < b->work.lines ? -1 : 1;
	if (a->bytes != b->bytes)
		return a->bytes < b->bytes ? -1 : 1;
	return a->position < b->position ? -1 : 1;
}

static int judge_candidate(struct judge *judge, struct candidate *candidate, cJSON *entry,
			   struct error *why)
{
	struct proof *proof = &candidate->proof;
	struct error reason;

	if (proof->verdict != PROOF_CONFLICT &&
	    judge_work(judge, &candidate->work, false, proof, why) < 0)
		return -1;
	json_add(entry, "patch", json_from_bytes(candidate->name, strlen(candidate->name)));
	json_add_integer(entry, "lines", (int64_t)candidate->work.lines);
	proof_to_json(proof, entry);
	if (proof_accepts(proof))
		return 0;
	proof_explain(proof, &reason);
	json_add_string(entry, "code", fault_name(reason.fault));
	json_add_string(entry, "reason", reason.text);
	log_warn("%s: %s: %s", file_label(candidate->name), fault_name(reason.fault), reason.text);
	return 0;
}

/* Returns the exit code, or -1. */
static int prove_patches(const struct prove_settings *settings, const struct sandbox *sandbox,
			 struct judge *judge, struct error *why)
{
	AUTO(candidates_release) struct candidates list = { 0 };
	AUTO_JSON cJSON *report = cJSON_CreateObject(), *entries = cJSON_CreateArray();
	const struct plan no_plan = { &(struct work){ sandbox } };
	const char *best = NULL;

	for (size_t i = 0; i < settings->patches.count; i++) {
		struct candidate *candidate = PUSH(list.items, list.count);

		*candidate =
			(struct candidate){ settings->patches.items[i], i, .work = { sandbox } };
		if (load_candidate(candidate, why) < 0)
			return -1;
	}
	if (judge_run_before(judge, &no_plan, why) < 0)
		return -1;
	if (list.count > 1)
		qsort(list.items, list.count, sizeof *list.items, compare_sizes);
	for (size_t i = 0; i < list.count && (settings->json || !best); i++) {
		if (judge_candidate(judge, &list.items[i], json_add_object(entries, NULL), why) < 0)
			return -1;
		if (!best && proof_accepts(&list.items[i].proof))
			best = list.items[i].name;
	}
	json_add(report, "best", best ? json_from_bytes(best, strlen(best)) : cJSON_CreateNull());
	json_add_bool(report, "failed_before", judge->before.failed);
	json_add(report, "patches", TAKE(entries));
	if (settings->json ? print_json(report, why) < 0 : best && print_line(best, why) < 0)
		return -1;
	return best ? EXIT_DONE : EXIT_NO;
}

static int check_invocation(struct prove_settings *settings, struct error *why)
{
	const struct sandbox_request request = tool_sandbox_request(&settings->tools);

	if (settings->checks.count == 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "give the command to pass, with --check");
	if (settings->for_run)
		return 0;
	if (settings->patches.count == 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "name at least one patch, or - for stdin");
	if (verifier_accept_checks(&settings->checks, why) < 0 ||
	    (settings->held_out && held_out_resolve(&settings->held_out, &request, why) < 0))
		return -1;
	if (settings->held_out)
		strings_add(&settings->tools.hide, settings->held_out);
	return 0;
}

/* Returns the exit code, or -1. */
static int prove(struct prove_settings *settings, struct error *why)
{
	AUTO(sandbox_release) struct sandbox sandbox = { 0 };
	const struct sandbox_request request = tool_sandbox_request(&settings->tools);

	if (check_invocation(settings, why) < 0 || git_sandbox_open(&sandbox, &request, why) < 0)
		return -1;
	if (settings->copy)
		sandbox_add_readable(&sandbox, settings->copy);
	AUTO(judge_release)
	struct judge judge = { &settings->tools, &settings->checks, &settings->may_change,
			       settings->held_out, settings->must_fail_first };

	return (settings->for_run ? prove_run : prove_patches)(settings, &sandbox, &judge, why);
}

static int report_failure(const struct prove_settings *settings, struct error *why)
{
	if (!settings->for_run)
		return error_report(why);
	AUTO_JSON cJSON *report = cJSON_CreateObject();
	cJSON *error = json_add_object(report, "error");
	int exit_code = error_exit_code(why);

	json_add_string(error, "code", fault_name(why->fault));
	json_add_string(error, "message", why->text);
	print_json(report, why);
	return exit_code;
}

int main(int argc, char **argv)
{
	struct prove_settings settings = { .tools = TOOL_SETTINGS_DEFAULT };
	struct error why;
	struct command command = {
		.usage = "--check COMMAND [OPTION]... PATCH...",
		.summary =
			"Print the name of the smallest patch that passes the check as it is now.",
		.example = "agent-prove --check 'make test' --must-fail-first a.patch b.patch",
		.groups = (struct option_group[]){ { "The judgement", prove_options, &settings },
						   { "Workspace and sandbox", sandbox_options,
						     &settings },
						   { NULL, client_options, &settings },
						   { 0 } },
		.operands = &settings.patches,
	};

	(void)argc;
	interrupt_catch();
	interrupt_watch_output(STDOUT_FILENO);
	int status = options_parse(&command, argv, &why);

	if (status >= 0)
		status = status > 0 ? EXIT_DONE : prove(&settings, &why);
	if (status < 0)
		status = report_failure(&settings, &why);
	for (const struct option_group *group = command.groups; group->specs; group++)
		options_release(group->specs, &settings);
	strings_release(&settings.patches);
	return interrupt_exit(status);
}
