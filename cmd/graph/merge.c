/*
 * Bringing the work of a copy into the workspace:
 *
 *	queued -> stage -> merging -> install -> check -> done
 *	            |                    |         |
 *	            |                    +-> undo <+
 *	            +-----> conflict <--------+
 *
 * Every step is confined: git, the paths in a patch and the checks. Staging changes nothing, and
 * the later steps can be repeated after any crash. Only the checks run as a job.
 */
#include "graph/scheduler.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/io.h"
#include "base/text.h"
#include "sandbox/process.h"

/* A step that works on files: staging if it has a patch, and else restoring one side. */
struct file_step {
	const char *patch;
	const char *dir; /* of what is staged */
	enum snapshot_side side;
};

void merge_release(struct merge *merge)
{
	strings_release(&merge->commands);
	free(merge->failure);
	*merge = (struct merge){ 0 };
}

/* The user's sandbox, without the user's variables or network. Staging may only read. */
static int open_sandbox(const struct scheduler *scheduler, bool may_write, struct sandbox *sandbox,
			struct error *why)
{
	struct sandbox_request request = tool_sandbox_request(&scheduler->args->run.tools);
	AUTO_STRINGS struct strings state = { 0 }, guarded = { 0 }, none = { 0 };

	strings_add(&state, scheduler->state->dir);
	scheduler_list_protected(scheduler, &guarded);
	request.readable = &state;
	request.run_files = &guarded;
	request.env = &none;
	request.network = false;
	if (!may_write)
		return git_sandbox_open(sandbox, &request, why);
	return sandbox_plan(sandbox, &request, why) < 0 ? -1 : confined_choose_tier(sandbox, why);
}

static int do_file_step(const struct scheduler *scheduler, const struct file_step *step,
			struct error *why)
{
	AUTO(sandbox_release) struct sandbox sandbox = { 0 };
	AUTO(temp_remove) struct temp temp = { 0 };
	const struct snapshot snapshot = { &sandbox, &temp };

	if (open_sandbox(scheduler, !step->patch, &sandbox, why) < 0 || temp_make(&temp, why) < 0)
		return -1;
	return step->patch ? snapshot_stage(&snapshot, step->patch, step->dir, why) :
			     snapshot_restore(&snapshot, step->dir, step->side, why);
}

/* Returns 0, SNAPSHOT_CONFLICT or -1. The step gets a process of its own: when a sandbox fails,
 * confined_stop kills all the caller's children, and ours are the other milestones' runs. */
static int run_file_step(const struct scheduler *scheduler, const struct file_step *step,
			 struct error *why)
{
	struct {
		int status;
		struct error why;
	} outcome = { 0 };
	AUTO_CLOSE int reader = -1, writer = -1;

	if (state_guard(scheduler->state, why) < 0)
		return -1;
	pid_t parent = getpid(), child = io_pipe(&reader, &writer) < 0 ? -1 : fork();

	if (child < 0)
		return error_sys(why, FAULT_INTERNAL_ERROR, "cannot start the merge");
	if (child == 0) {
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
			_exit(EXIT_INTERNAL);
		outcome.status = do_file_step(scheduler, step, &outcome.why);
		_exit(write(writer, &outcome, sizeof outcome) < 0);
	}
	close_fd(&writer);
	ssize_t got = TEMP_FAILURE_RETRY(read(reader, &outcome, sizeof outcome));

	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	if (got != sizeof outcome)
		return error_set(why, FAULT_WRITE_FAILED,
				 "the merge was killed; run the graph again");
	if (outcome.status != 0)
		*why = outcome.why;
	return outcome.status < 0 ? error_prefix(why, "cannot merge") : outcome.status;
}

int merge_try_patch(const struct scheduler *scheduler, const char *path, struct error *why)
{
	return run_file_step(scheduler, &(struct file_step){ .patch = path }, why);
}

static char *staging_dir(const struct scheduler *scheduler)
{
	return path_join(scheduler->state->dir, "merge");
}

static int restore(struct scheduler *scheduler, enum snapshot_side side, struct error *why)
{
	AUTO_FREE char *dir = staging_dir(scheduler);

	scheduler->turns.has_work = true;
	return run_file_step(scheduler, &(struct file_step){ .dir = dir, .side = side }, why);
}

/* Starts the agent-tools that runs the checks. */
static int start_checks(struct scheduler *scheduler, struct error *why)
{
	struct merge *merge = &scheduler->merge;
	const struct milestone *milestone = merge->milestone;
	AUTO_STRINGS struct strings flags = { 0 };
	AUTO_JSON cJSON *input = cJSON_CreateArray();

	if (state_guard(scheduler->state, why) < 0)
		return -1;
	scheduler_list_tool_flags(scheduler, &flags);
	strings_release(&merge->commands);
	scheduler_list_checks(scheduler, milestone,
			      progress_of(scheduler->state, milestone)->started_at,
			      &merge->commands);
	for (size_t i = 0; i < merge->commands.count; i++) {
		cJSON *call = json_add(input, NULL, event_new("tool_call"));
		AUTO_FREE char *id = xasprintf("merge_%zu", i + 1);

		json_add_string(call, "id", id);
		json_add_string(call, "name", "run_command");
		json_add_string(json_add_object(call, "arguments"), "command",
				merge->commands.items[i]);
		json_add_bool(call, "check", true);
	}
	struct job *job = jobs_start(&scheduler->jobs, "agent-tools", &flags,
				     scheduler->args->tool_environment.items, input, why);

	if (!job)
		return -1;
	job->owner = merge;
	merge->is_active = true;
	merge->answered = 0;
	free(TAKE(merge->failure));
	return 0;
}

/* The next record of the merging milestone, which carries its answer on. */
static cJSON *next_record(const struct scheduler *scheduler, enum milestone_status status)
{
	const struct milestone *milestone = scheduler->merge.milestone;
	const cJSON *last = milestone ? progress_of(scheduler->state, milestone)->latest :
					scheduler->state->open_merge;
	cJSON *record = state_new_record(json_get_string_or(last, "id", ""),
					 json_get_string_or(last, "definition", ""), status);

	if (status != STATUS_CONFLICT)
		json_add_copy(record, "output", json_get(last, "output"));
	return record;
}

static int finish(struct scheduler *scheduler, cJSON *record, struct error *why)
{
	AUTO_FREE char *dir = staging_dir(scheduler);

	merge_release(&scheduler->merge);
	if (scheduler_record(scheduler, record, why) < 0)
		return -1;
	snapshot_unstage(dir);
	return 0;
}

static int finish_in_conflict(struct scheduler *scheduler, const char *reason, struct error *why)
{
	cJSON *record = next_record(scheduler, STATUS_CONFLICT);

	json_add_string(record, "reason", reason);
	return finish(scheduler, record, why);
}

static int finish_done(struct scheduler *scheduler, struct error *why)
{
	const struct strings *checks = &scheduler->merge.commands;
	cJSON *record = next_record(scheduler, STATUS_DONE);
	cJSON *verified = json_add_array(record, "verified");

	for (size_t i = 0; i < checks->count; i++) {
		cJSON *entry = json_add_object(verified, NULL);

		json_add_string(entry, "kind", "command");
		json_add_string(entry, "command", checks->items[i]);
	}
	return finish(scheduler, record, why);
}

static int undo(struct scheduler *scheduler, const char *reason, struct error *why)
{
	if (restore(scheduler, SNAPSHOT_OLD, why) != 0)
		return error_prefix(why, "cannot take back the merge of '%s'",
				    json_get_string_or(scheduler->state->open_merge, "id", ""));
	return finish_in_conflict(scheduler, reason, why);
}

static int install(struct scheduler *scheduler, struct error *why)
{
	int status = restore(scheduler, SNAPSHOT_NEW, why);

	if (status != SNAPSHOT_CONFLICT)
		return status < 0 ? -1 : start_checks(scheduler, why);
	const struct error conflict = *why;

	return undo(scheduler, conflict.text, why);
}

static int stage_and_install(struct scheduler *scheduler, struct error *why)
{
	AUTO_FREE char *dir = staging_dir(scheduler);
	AUTO_FREE char *patch = state_path(scheduler->state, scheduler->merge.milestone, ".patch");
	int status =
		run_file_step(scheduler, &(struct file_step){ .patch = patch, .dir = dir }, why);

	if (status == SNAPSHOT_CONFLICT)
		return finish_in_conflict(scheduler, why->text, why);
	if (status < 0 ||
	    scheduler_record(scheduler, next_record(scheduler, STATUS_MERGING), why) < 0)
		return -1;
	return install(scheduler, why);
}

/* What the scheduler is told: 0 while the checks run, 1 if the merge is over already, or -1. */
static int scheduler_status(struct merge *merge, int status)
{
	merge->has_broken_off |= status < 0;
	return status < 0 ? -1 : !merge->is_active;
}

int merge_start(struct scheduler *scheduler, const struct milestone *milestone, struct error *why)
{
	scheduler->merge.milestone = milestone;
	return scheduler_status(&scheduler->merge, stage_and_install(scheduler, why));
}

int merge_recover(struct scheduler *scheduler, struct error *why)
{
	const cJSON *record = scheduler->state->open_merge;
	const struct milestone *milestone =
		table_get(&scheduler->graph->by_id, json_get_string_or(record, "id", ""));

	if (milestone && progress_of(scheduler->state, milestone)->status == STATUS_MERGING) {
		scheduler->merge.milestone = milestone;
		return scheduler_status(&scheduler->merge, install(scheduler, why));
	}
	return scheduler_status(
		&scheduler->merge,
		undo(scheduler, "the graph was changed in the middle of its merge", why));
}

static int after_checks(struct scheduler *scheduler, const struct job *job, struct error *why)
{
	struct merge *merge = &scheduler->merge;
	const char *failure = merge->failure;

	merge->is_active = false;
	if (job->has_failed) {
		*why = job->failure;
		return -1;
	}
	if (merge->answered < merge->commands.count)
		return error_set(why, FAULT_TOOL_SERVER_FAILED,
				 "agent-tools left a call unanswered");
	if (merge->graph_is_exposed && scheduler_guard_graph(scheduler, why) < 0)
		return -1;
	return failure ? undo(scheduler, failure, why) : finish_done(scheduler, why);
}

static void emit_check(struct scheduler *scheduler, const char *command, bool passed,
		       const char *output)
{
	AUTO_JSON cJSON *event = event_new("check");

	json_add_string(event, "kind", "command");
	json_add_string(event, "command", command);
	json_add_string(event, "status", passed ? "passed" : "failed");
	json_add_integer(event, "attempt", 1);
	json_add_string(event, "output", output);
	jobs_relay(&scheduler->jobs, scheduler->output, scheduler->merge.milestone->id, event);
}

static void read_check_result(struct scheduler *scheduler, const cJSON *answer)
{
	struct merge *merge = &scheduler->merge;
	const char *command = merge->commands.items[merge->answered++];
	bool passed = json_member_is(answer, "status", "ok");
	AUTO_BUF struct buf output = { 0 };

	content_append_text(&output, json_get(answer, "content"));
	while (output.length > 0 && output.data[output.length - 1] == '\n')
		buf_truncate(&output, output.length - 1);
	emit_check(scheduler, command, passed, buf_text(&output));
	if (!passed && !merge->failure)
		merge->failure = outcome_describe_failed_check(command, buf_text(&output));
}

int merge_follow(struct scheduler *scheduler, struct job *job, struct error *why)
{
	const struct event *event = job->event;
	struct merge *merge = &scheduler->merge;

	if (job->has_ended)
		return after_checks(scheduler, job, why);
	merge->graph_is_exposed |= scheduler_sees_protection_gap(event->json);
	if (event_is(event, "tool_result") && merge->answered < merge->commands.count)
		read_check_result(scheduler, event->json);
	return 0;
}
