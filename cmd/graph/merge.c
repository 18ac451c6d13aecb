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
#include "graph/merge.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/io.h"
#include "base/text.h"

enum { OBJECTION_TAIL = 600 };

/* A step that works on files: staging if it has a patch, and else restoring one side. */
struct file_step {
	const char *patch;
	const char *dir; /* of what is staged */
	enum snapshot_side side;
};

void merge_release(struct merge *merge)
{
	strings_release(&merge->commands);
	buf_release(&merge->objection);
	*merge = (struct merge){ 0 };
}

/* The user's sandbox, without the user's variables or network. Staging may only read. */
static int open_sandbox(const struct drive *drive, bool may_write, struct sandbox *sandbox,
			struct error *why)
{
	struct sandbox_request request = tool_sandbox_request(&drive->call->run.tools);
	AUTO_FREE char *graph =
		drive->call->path_is_file ? realpath(drive->call->path, NULL) : NULL;
	AUTO_STRINGS struct strings state = { 0 }, guarded = { 0 }, none = { 0 };

	strings_add(&state, drive->state->dir);
	strings_add(&guarded, drive->state->dir);
	if (graph)
		strings_add(&guarded, graph);
	request.readable = &state;
	request.run_files = &guarded;
	request.env = &none;
	request.network = false;
	if (!may_write)
		return git_sandbox_open(sandbox, &request, why);
	return sandbox_plan(sandbox, &request, why) < 0 ? -1 :
							  git_sandbox_choose_tier(sandbox, why);
}

static int do_file_step(const struct drive *drive, const struct file_step *step, struct error *why)
{
	AUTO(sandbox_release) struct sandbox sandbox = { 0 };
	AUTO(temp_remove) struct temp temp = { 0 };
	const struct snapshot snapshot = { &sandbox, &temp };

	if (open_sandbox(drive, !step->patch, &sandbox, why) < 0 || temp_make(&temp, why) < 0)
		return -1;
	return step->patch ? snapshot_stage(&snapshot, step->patch, step->dir, why) :
			     snapshot_restore(&snapshot, step->dir, step->side, why);
}

/* Returns 0, SNAPSHOT_CONFLICT or -1. The step gets a process of its own: when a sandbox fails,
 * confined_stop kills all the caller's children, and ours are the other milestones' runs. */
static int run_file_step(const struct drive *drive, const struct file_step *step, struct error *why)
{
	struct {
		int status;
		struct error why;
	} outcome = { 0 };
	AUTO_CLOSE int reader = -1, writer = -1;

	if (state_guard(drive->state, why) < 0)
		return -1;
	pid_t parent = getpid(), child = io_pipe(&reader, &writer) < 0 ? -1 : fork();

	if (child < 0)
		return error_sys(why, FAULT_INTERNAL_ERROR, "cannot start the merge");
	if (child == 0) {
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
			_exit(EXIT_INTERNAL);
		outcome.status = do_file_step(drive, step, &outcome.why);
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

int merge_try_patch(const struct drive *drive, const char *path, struct error *why)
{
	return run_file_step(drive, &(struct file_step){ .patch = path }, why);
}

static char *staging_dir(const struct drive *drive)
{
	return path_join(drive->state->dir, "merge");
}

static int restore(const struct drive *drive, enum snapshot_side side, struct error *why)
{
	AUTO_FREE char *dir = staging_dir(drive);

	return run_file_step(drive, &(struct file_step){ .dir = dir, .side = side }, why);
}

/* Starts the agent-tools that runs the checks. */
static int start_checks(struct drive *drive, struct error *why)
{
	const struct run_settings *run = &drive->call->run;
	struct merge *merge = &drive->merge;
	const struct milestone *milestone = merge->milestone;
	AUTO_FREE char *program = path_installed("bin/agent-tools", why);
	AUTO_STRINGS struct strings argv = { 0 };
	AUTO_BUF struct buf input = { 0 };

	if (!program || state_guard(drive->state, why) < 0)
		return -1;
	if (run->tool_servers.count > 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "only a milestone can run a check on a --tool-server, and none is "
				 "left to; add one");
	strings_add(&argv, program);
	options_to_argv(tool_options, &run->tools, &argv);
	drive_protect(drive, &argv);
	strings_release(&merge->commands);
	drive_list_checks(drive, milestone,
			  milestone ? progress_of(drive->state, milestone)->started_at : 0,
			  &merge->commands);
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
	merge->is_active = true;
	merge->answered = 0;
	buf_release(&merge->objection);
	return 0;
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
	AUTO_FREE char *dir = staging_dir(drive);

	merge_release(&drive->merge);
	if (drive_record(drive, record, why) < 0)
		return -1;
	snapshot_unstage(dir);
	return 0;
}

static int finish_in_conflict(struct drive *drive, const char *reason, struct error *why)
{
	cJSON *record = next_record(drive, STATUS_CONFLICT);

	json_add_string(record, "reason", reason);
	return finish(drive, record, why);
}

static int finish_done(struct drive *drive, struct error *why)
{
	const struct strings *checks = &drive->merge.commands;
	cJSON *record = next_record(drive, STATUS_DONE);
	cJSON *verified = json_add_array(record, "verified");

	for (size_t i = 0; i < checks->count; i++)
		verified_add(verified, checks->items[i]);
	return finish(drive, record, why);
}

static int undo(struct drive *drive, const char *reason, struct error *why)
{
	if (restore(drive, SNAPSHOT_OLD, why) != 0)
		return error_prefix(why, "cannot take back the merge of '%s'",
				    json_get_string_or(drive->state->open_merge, "id", ""));
	return finish_in_conflict(drive, reason, why);
}

static int install(struct drive *drive, struct error *why)
{
	int status = restore(drive, SNAPSHOT_NEW, why);

	if (status != SNAPSHOT_CONFLICT)
		return status < 0 ? -1 : start_checks(drive, why);
	const struct error conflict = *why;

	return undo(drive, conflict.text, why);
}

static int stage_and_install(struct drive *drive, struct error *why)
{
	AUTO_FREE char *dir = staging_dir(drive);
	AUTO_FREE char *patch = state_path(drive->state, drive->merge.milestone, ".patch");
	int status = run_file_step(drive, &(struct file_step){ .patch = patch, .dir = dir }, why);

	if (status == SNAPSHOT_CONFLICT)
		return finish_in_conflict(drive, why->text, why);
	if (status < 0 || drive_record(drive, next_record(drive, STATUS_MERGING), why) < 0)
		return -1;
	return install(drive, why);
}

/* What the scheduler is told: 0 while the checks run, 1 if the merge is over already, or -1. */
static int scheduler_status(struct merge *merge, int status)
{
	merge->has_broken_off |= status < 0;
	return status < 0 ? -1 : !merge->is_active;
}

int merge_start(struct drive *drive, const struct milestone *milestone, struct error *why)
{
	drive->merge.milestone = milestone;
	return scheduler_status(&drive->merge, stage_and_install(drive, why));
}

int merge_recover(struct drive *drive, struct error *why)
{
	const cJSON *record = drive->state->open_merge;
	const struct milestone *milestone =
		table_get(&drive->graph->by_id, json_get_string_or(record, "id", ""));

	if (milestone && progress_of(drive->state, milestone)->status == STATUS_MERGING) {
		drive->merge.milestone = milestone;
		return scheduler_status(&drive->merge, install(drive, why));
	}
	return scheduler_status(
		&drive->merge,
		undo(drive, "the graph was changed in the middle of its merge", why));
}

int merge_check_graph(struct drive *drive, struct error *why)
{
	return start_checks(drive, why);
}

static int after_checks(struct drive *drive, const struct job *job, struct error *why)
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
	if (merge->graph_is_exposed && drive_guard_graph(drive, why) < 0)
		return -1;
	if (merge->milestone)
		return objection ? undo(drive, objection, why) : finish_done(drive, why);
	return objection ? error_set(why, FAULT_CHECK_FAILED, "every milestone is done, but %s",
				     objection) :
			   0;
}

static void emit_check(struct drive *drive, const char *command, bool passed, const char *output)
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

static void read_check_result(struct drive *drive, const cJSON *answer)
{
	struct merge *merge = &drive->merge;
	const char *command = merge->commands.items[merge->answered++];
	bool passed = json_member_is(answer, "status", "ok");
	AUTO_BUF struct buf output = { 0 };

	content_append_text(&output, json_get(answer, "content"));
	while (output.length > 0 && output.data[output.length - 1] == '\n')
		buf_truncate(&output, output.length - 1);
	emit_check(drive, command, passed, buf_text(&output));
	if (passed || merge->objection.data)
		return;
	buf_printf(&merge->objection, "the check `%s` fails in the workspace: ", command);
	buf_puts(&merge->objection, text_tail(buf_text(&output), OBJECTION_TAIL));
}

int merge_follow(struct drive *drive, struct job *job, struct error *why)
{
	const struct event *event = &job->output.current;
	struct merge *merge = &drive->merge;

	if (job->has_ended)
		return after_checks(drive, job, why);
	merge->graph_is_exposed |= event_tells_of_exposure(event);
	if (event_is(event, "tool_result") && merge->answered < merge->commands.count)
		read_check_result(drive, event->json);
	return 0;
}
