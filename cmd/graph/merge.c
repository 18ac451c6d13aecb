/*
 * Bringing the work of a copy into the workspace:
 *
 *	queued -> stage -> merging -> install -> check -> done
 *	            |                    |         |
 *	            |                    +-> undo <+
 *	            +-----> conflict <--------+
 *
 * Each step is an agent-tools, so that the sandbox holds for git, for the paths in a patch and for
 * the checks. Staging changes nothing, and the later steps can be repeated after any crash.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"
#include "graph/scheduler.h"

enum { OBJECTION_TAIL = 600 };

EMBED(stage_script, "cmd/graph/stage.sh");
EMBED(install_script, "cmd/graph/install.sh");

void merge_release(struct merge *merge)
{
	strings_release(&merge->commands);
	buf_release(&merge->objection);
	free(merge->conflict);
	*merge = (struct merge){ 0 };
}

static char *merge_path(const struct drive *drive, const char *name)
{
	return xasprintf("%s/merge%s", drive->state->dir, name);
}

/* Runs merge->commands. `flags` say what they may touch. */
static int start_step(struct drive *drive, enum merge_step step, const struct strings *flags,
		      struct error *why)
{
	struct merge *merge = &drive->merge;
	AUTO_FREE char *program = path_installed("bin/agent-tools", why);
	AUTO_STRINGS struct strings argv = { 0 };
	AUTO_BUF struct buf input = { 0 };

	if (!program || state_guard(drive->state, why) < 0)
		return -1;
	strings_add(&argv, program);
	for (size_t i = 0; i < flags->count; i++)
		strings_add(&argv, flags->items[i]);
	for (size_t i = 0; i < merge->commands.count; i++) {
		AUTO_JSON cJSON *call = event_new("tool_call");
		AUTO_FREE char *id = xasprintf("merge_%zu", i + 1);

		json_add_string(call, "id", id);
		json_add_string(call, "name", "run_command");
		json_add_string(json_add_object(call, "arguments"), "command",
				merge->commands.items[i]);
		json_add_bool(call, "check", true);
		job_input_add(&input, call);
	}
	struct job *job =
		job_start(&drive->jobs, &argv, &drive->call->tool_environment, &input, why);

	if (!job)
		return -1;
	job->owner = merge;
	job->must_finish = step == MERGE_INSTALL || step == MERGE_UNDO;
	merge->is_active = true;
	merge->step = step;
	merge->answered = 0;
	buf_release(&merge->objection);
	return 0;
}

/* Our scripts get the user's sandbox, but none of the user's plugins, variables or network. */
static void confine_script(const struct drive *drive, const char *dir, struct strings *flags)
{
	const struct tool_settings *tools = &drive->call->run.tools;

	strings_addf(flags, "--cwd=%s", dir);
	strings_add(flags, "--no-skills");
	if (tools->mode == SANDBOX_NONE)
		strings_add(flags, "--sandbox=none");
	strings_addf(flags, "--readable=%s", drive->state->dir);
	strings_addf(flags, "--env=top=%s", drive->call->repository);
	for (size_t i = 0; i < tools->hide.count; i++) {
		AUTO_FREE char *path = path_with_home(tools->hide.items[i]);

		strings_addf(flags, "--hide=%s/%s", *path == '/' ? "" : drive->call->workspace,
			     path);
	}
}

static int stage(struct drive *drive, struct error *why)
{
	AUTO_FREE char *dir = merge_path(drive, "");
	AUTO_FREE char *patch = state_path(drive->state, drive->merge.milestone, ".patch");
	AUTO_STRINGS struct strings flags = { 0 };

	/* This removes a link, by which a checkout could choose what the script may write. */
	unlink(dir);
	if (file_make_dirs(dir, 0700, why) < 0)
		return -1;
	confine_script(drive, dir, &flags);
	strings_addf(&flags, "--readable=%s", drive->call->repository);
	strings_addf(&flags, "--env=patch=%s", patch);
	strings_release(&drive->merge.commands);
	strings_add(&drive->merge.commands, stage_script);
	return start_step(drive, MERGE_STAGE, &flags, why);
}

static int install(struct drive *drive, enum merge_step step, struct error *why)
{
	const struct strings *writable = &drive->call->run.tools.writable;
	AUTO_FREE char *dir = merge_path(drive, "");
	AUTO_STRINGS struct strings flags = { 0 };

	confine_script(drive, drive->call->workspace, &flags);
	for (size_t i = 0; i < writable->count; i++)
		strings_addf(&flags, "--writable=%s", writable->items[i]);
	drive_protect(drive, &flags);
	strings_addf(&flags, "--env=merge=%s", dir);
	strings_addf(&flags, "--env=from=%s", step == MERGE_UNDO ? "new" : "old");
	strings_addf(&flags, "--env=to=%s", step == MERGE_UNDO ? "old" : "new");
	strings_release(&drive->merge.commands);
	strings_add(&drive->merge.commands, install_script);
	return start_step(drive, step, &flags, why);
}

static int check(struct drive *drive, struct error *why)
{
	const struct run_settings *run = &drive->call->run;
	struct merge *merge = &drive->merge;
	const struct milestone *milestone = merge->milestone;
	AUTO_STRINGS struct strings flags = { 0 };

	strings_release(&merge->commands);
	drive_list_checks(drive, milestone,
			  milestone ? progress_of(drive->state, milestone)->started_at : 0,
			  &merge->commands);
	if (run->tool_servers.count > 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "only a milestone can run a check on a --tool-server, and none is "
				 "left to; add one");
	options_to_argv(tool_options, &run->tools, &flags);
	drive_protect(drive, &flags);
	return start_step(drive, MERGE_CHECK, &flags, why);
}

int merge_start(struct drive *drive, const struct milestone *milestone, struct error *why)
{
	drive->merge.milestone = milestone;
	return stage(drive, why);
}

int merge_recover(struct drive *drive, struct error *why)
{
	const cJSON *record = drive->state->open_merge;
	const struct milestone *milestone =
		table_get(&drive->graph->by_id, json_get_string_or(record, "id", ""));

	if (milestone && progress_of(drive->state, milestone)->status == STATUS_MERGING) {
		drive->merge.milestone = milestone;
		return install(drive, MERGE_INSTALL, why);
	}
	drive->merge.conflict = xstrdup("the graph was changed in the middle of its merge");
	return install(drive, MERGE_UNDO, why);
}

int merge_check_graph(struct drive *drive, struct error *why)
{
	return check(drive, why);
}

/* The next record of the merging milestone, which carries its answer on. */
static cJSON *next_record(const struct drive *drive, enum status status)
{
	const struct milestone *milestone = drive->merge.milestone;
	const cJSON *last =
		milestone ? progress_of(drive->state, milestone)->latest : drive->state->open_merge;
	cJSON *record = record_new(json_get_string_or(last, "id", ""),
				   json_get_string_or(last, "definition", ""), status);

	if (status != STATUS_CONFLICT)
		json_add_copy(record, "output", json_get(last, "output"));
	return record;
}

static int finish(struct drive *drive, cJSON *record, struct error *why)
{
	static const char *const staged[] = { "/old.tar", "/new.tar", "/paths", "" };

	merge_release(&drive->merge);
	if (drive_record(drive, record, why) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(staged); i++) {
		AUTO_FREE char *path = merge_path(drive, staged[i]);

		remove(path);
	}
	return 0;
}

static int finish_in_conflict(struct drive *drive, const char *reason, struct error *why)
{
	cJSON *record = next_record(drive, STATUS_CONFLICT);

	json_add_string(record, "reason", reason);
	return finish(drive, record, why);
}

static int finish_well(struct drive *drive, struct error *why)
{
	const struct strings *checks = &drive->merge.commands;
	cJSON *record = next_record(drive, STATUS_DONE);
	cJSON *verified = json_add_array(record, "verified");

	for (size_t i = 0; i < checks->count; i++)
		verified_add(verified, checks->items[i]);
	return finish(drive, record, why);
}

static int undo(struct drive *drive, struct error *why)
{
	drive->merge.conflict = buf_detach(&drive->merge.objection);
	return install(drive, MERGE_UNDO, why);
}

static int after_stage(struct drive *drive, const char *objection, struct error *why)
{
	const char *missing = objection ? text_after(objection, "missing: ") : NULL;

	if (missing)
		return error_set(why, FAULT_BAD_CONFIG,
				 "merging needs %.*s; install it, and run the graph again",
				 (int)strcspn(missing, "\n"), missing);
	if (objection)
		return finish_in_conflict(drive, objection, why);
	if (drive_record(drive, next_record(drive, STATUS_MERGING), why) < 0)
		return -1;
	return install(drive, MERGE_INSTALL, why);
}

static int after_check(struct drive *drive, const char *objection, struct error *why)
{
	if (drive->merge.graph_is_exposed && drive_guard_graph(drive, why) < 0)
		return -1;
	if (drive->merge.milestone)
		return objection ? undo(drive, why) : finish_well(drive, why);
	return objection ? error_set(why, FAULT_CHECK_FAILED, "every milestone is done, but %s",
				     objection) :
			   0;
}

static int advance(struct drive *drive, const struct job *job, struct error *why)
{
	struct merge *merge = &drive->merge;
	const char *objection = merge->objection.data;

	merge->is_active = false;
	if (job->has_failed) {
		*why = job->failure;
		return -1;
	}
	if (merge->answered < merge->commands.count)
		return error_set(why, FAULT_TOOL_SERVER_FAILED,
				 "agent-tools left a call unanswered");
	switch (merge->step) {
	case MERGE_STAGE:
		return after_stage(drive, objection, why);
	case MERGE_INSTALL:
		return objection ? undo(drive, why) : check(drive, why);
	case MERGE_CHECK:
		return after_check(drive, objection, why);
	case MERGE_UNDO:
		break;
	}
	if (objection)
		return error_set(why, FAULT_WRITE_FAILED, "cannot take back the merge of '%s': %s",
				 json_get_string_or(drive->state->open_merge, "id", ""), objection);
	return finish_in_conflict(drive, merge->conflict, why);
}

static void tell_of_check(struct drive *drive, const char *command, bool passed, const char *output)
{
	AUTO_JSON cJSON *event = event_new("check");

	json_add_string(event, "kind", "command");
	json_add_string(event, "command", command);
	json_add_string(event, "status", passed ? "passed" : "failed");
	json_add_integer(event, "attempt", 1);
	json_add_string(event, "output", output);
	jobs_relay(&drive->jobs, drive->output,
		   drive->merge.milestone ? drive->merge.milestone->id : NULL, event);
}

static void take_answer(struct drive *drive, const cJSON *answer)
{
	struct merge *merge = &drive->merge;
	const char *command = merge->commands.items[merge->answered++];
	bool passed = json_member_is(answer, "status", "ok");
	AUTO_BUF struct buf output = { 0 };

	content_append_text(&output, json_get(answer, "content"));
	while (output.length > 0 && output.data[output.length - 1] == '\n')
		buf_truncate(&output, output.length - 1);
	if (merge->step == MERGE_CHECK)
		tell_of_check(drive, command, passed, buf_text(&output));
	if (passed || merge->objection.data)
		return;
	if (merge->step == MERGE_CHECK)
		buf_printf(&merge->objection, "the check `%s` fails in the workspace: ", command);
	buf_puts(&merge->objection, text_tail(buf_text(&output), OBJECTION_TAIL));
}

int merge_follow(struct drive *drive, struct job *job, struct error *why)
{
	const struct event *event = &job->output.current;
	struct merge *merge = &drive->merge;

	if (job->has_ended)
		return advance(drive, job, why);
	merge->graph_is_exposed |= event_tells_of_exposure(event);
	if (event_is(event, "tool_result") && merge->answered < merge->commands.count)
		take_answer(drive, event->json);
	return 0;
}
