/* One milestone's agent-run: its command line, its journal, and what its ending means. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "event/result.h"
#include "graph/scheduler.h"

#define PATCH_MAX (128 * MIB)

static void attempt_release(struct attempt **attempt)
{
	if (!*attempt)
		return;
	buf_release(&(*attempt)->patch);
	tape_release(&(*attempt)->tape);
	free(TAKE(*attempt));
}

/* The events of a journal that a run in this workspace could take up; else NULL. */
static cJSON *read_journal(const struct drive *drive, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	AUTO_JSON cJSON *workspace =
		json_from_bytes(drive->call->workspace, strlen(drive->call->workspace));
	struct error ignored;
	off_t whole_size;
	AUTO_JSON cJSON *events = fd < 0 ? NULL : session_read(fd, path, &whole_size, &ignored);

	return json_member_is(json_first(events), "workspace", json_string(workspace)) ?
		       TAKE(events) :
		       NULL;
}

static const cJSON *success_in(const cJSON *journal)
{
	const cJSON *last = json_first(journal) ? journal->child->prev : NULL;

	return json_member_is(last, "type", "result") && result_exit_code(last) == EXIT_DONE ?
		       last :
		       NULL;
}

/* Keeps the one before, to be read by a person. */
static int set_aside(const char *journal, struct error *why)
{
	AUTO_FREE char *old = xasprintf("%s.old", journal);

	if (rename(journal, old) < 0 && errno != ENOENT)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot set %s aside", journal);
	return 0;
}

static int store_patch(struct drive *drive, const struct milestone *milestone,
		       const struct buf *patch, struct error *why)
{
	AUTO_FREE char *path = state_path(drive->state, milestone, ".patch");

	if (state_guard(drive->state, why) < 0)
		return -1;
	/* file_replace would follow a link. */
	unlink(path);
	return file_replace(path, buf_text(patch), patch->length, why);
}

static int record_success(struct drive *drive, const struct milestone *milestone,
			  const cJSON *result, const struct buf *patch, struct error *why)
{
	bool in_copy = progress_is_in_copy(progress_of(drive->state, milestone));

	if (in_copy && store_patch(drive, milestone, patch, why) < 0)
		return -1;
	cJSON *record = milestone_record(milestone, in_copy ? STATUS_QUEUED : STATUS_DONE);

	json_add_string(record, "output", json_get_string_or(result, "output", ""));
	json_add_copy(record, "verified", json_get(result, "verified"));
	return drive_record(drive, record, why);
}

/* A run that was resumed tells all of its patch again. */
static void gather_patch(struct buf *patch, const cJSON *event)
{
	const char *type = json_get_string(event, "type");

	if (text_equal(type, "run_start"))
		buf_truncate(patch, 0);
	if (text_equal(type, "patch"))
		json_unpack(patch, json_get_string_or(event, "diff", ""));
}

/* For when we were killed between a run's success and our record of it. */
static int recover_success(struct drive *drive, const struct milestone *milestone,
			   const cJSON *journal, struct error *why)
{
	AUTO_BUF struct buf patch = { 0 };

	JSON_EACH(event, journal)
		gather_patch(&patch, event);
	return record_success(drive, milestone, success_in(journal), &patch, why);
}

static int add_flags(const struct drive *drive, const struct milestone *milestone,
		     struct strings *argv, struct error *why)
{
	const struct run_settings *run = &drive->call->run;
	AUTO_FREE char *name = milestone_file_name(milestone);
	AUTO_STRINGS struct strings checks = { 0 };

	if (graph_run_command(drive->call, argv, why) < 0)
		return -1;
	/* One that is redone could otherwise pass by overwriting the work that it clashed with. */
	drive_list_checks(drive, milestone, progress_of(drive->state, milestone)->setback_since,
			  &checks);
	for (size_t i = 0; i < checks.count; i++)
		strings_addf(argv, "--check=%s", checks.items[i]);
	if (run->no_session)
		strings_add(argv, "--no-session");
	else
		strings_addf(argv, "--journal=%s/%s.jsonl", drive->state->dir, name);
	/* The run of an agent-graph that was killed may still be saving. */
	strings_add(argv, "--if-running=wait");
	if (drive->trace)
		strings_addf(argv, "--trace=%s", drive->trace);
	else if (run->trace)
		strings_addf(argv, "--trace=%s.%s", run->trace, name);
	if (run->replay && !path_is_descriptor(run->replay))
		strings_addf(argv, "--run-file=%s", run->replay);
	tally_limit_run(&drive->tally, run, argv);
	drive_protect(drive, argv);
	return 0;
}

static int launch(struct drive *drive, const struct milestone *milestone, bool in_copy,
		  struct error *why)
{
	AUTO_STRINGS struct strings argv = { 0 };
	AUTO_BUF struct buf task = { 0 }, input = { 0 };
	AUTO_JSON cJSON *message = event_new("message");
	AUTO(attempt_release) struct attempt *attempt = xcalloc(1, sizeof *attempt);

	attempt->milestone = milestone;
	attempt->is_copying = in_copy;
	if (add_flags(drive, milestone, &argv, why) < 0 ||
	    tape_cut(&attempt->tape, &drive->tapes, milestone->id, &argv, why) < 0)
		return -1;
	if (in_copy)
		strings_add(&argv, "--scratch");
	briefing_write(&task, drive->state, milestone);
	json_add_string(message, "role", "user");
	json_add_buf(message, "content", &task);
	job_input_add(&input, message);
	struct job *job = job_start(&drive->jobs, &argv, NULL, &input, why);

	if (!job)
		return -1;
	job->owner = TAKE(attempt);
	drive->attempt_count++;
	drive->copying_count += in_copy;
	drive->is_taken = !in_copy && drive->call->run.tools.mode != SANDBOX_READONLY;
	return 0;
}

int attempt_start(struct drive *drive, const struct milestone *milestone, bool in_copy,
		  struct error *why)
{
	const struct progress *progress = progress_of(drive->state, milestone);
	AUTO_FREE char *path = state_path(drive->state, milestone, ".jsonl");
	bool was_in_copy = progress_is_in_copy(progress);
	bool may_resume = progress->start && progress->status != STATUS_CONFLICT &&
			  !drive->call->run.no_session && (!was_in_copy || drive_can_merge(drive));
	AUTO_JSON cJSON *journal = may_resume ? read_journal(drive, path) : NULL;

	if (success_in(journal) && progress->status == STATUS_STARTED)
		return recover_success(drive, milestone, journal, why);
	bool resumes = journal && !success_in(journal);

	in_copy = resumes ? was_in_copy : in_copy;
	if (state_guard(drive->state, why) < 0 || (!resumes && set_aside(path, why) < 0))
		return -1;
	cJSON *record = milestone_record(milestone, STATUS_STARTED);

	json_add_bool(record, "resumed", resumes);
	json_add_bool(record, "scratch", in_copy);
	json_add_bool(record, "redo", progress->setback != NULL);
	return drive_record(drive, record, why) < 0 ? -1 : launch(drive, milestone, in_copy, why);
}

/* Other milestones may well succeed where one of these is stuck or has failed. */
static enum status status_after(const struct error *failure)
{
	switch (failure->fault) {
	case FAULT_CHECK_FAILED:
	case FAULT_GAVE_UP:
		return STATUS_STUCK;
	case FAULT_STEP_LIMIT:
	case FAULT_LOOP_DETECTED:
	case FAULT_CONTEXT_OVERFLOW:
	case FAULT_REFUSED:
	case FAULT_EMPTY_RESPONSE:
	case FAULT_OUTPUT_TRUNCATED:
	case FAULT_PERMISSION_DENIED:
	case FAULT_QUESTION_UNANSWERED:
		return STATUS_FAILED;
	default:
		return STATUS_INTERRUPTED;
	}
}

static int conclude_failure(struct drive *drive, const struct attempt *attempt,
			    struct error *failure, struct error *why)
{
	enum status status = status_after(failure);
	cJSON *record = milestone_record(attempt->milestone, status);

	tape_explain(&attempt->tape, &drive->tapes, failure);
	/* The run knows only of its share of these limits. */
	if (failure->fault == FAULT_TOKEN_LIMIT || failure->fault == FAULT_COST_LIMIT)
		tally_check(&drive->tally, &drive->call->run, failure);
	json_add_string(record, "code", fault_name(failure->fault));
	json_add_string(record, "reason", failure->text);
	if (status == STATUS_INTERRUPTED) {
		if (!error_is_interruption(failure))
			error_prefix(failure, "milestone '%s'", attempt->milestone->id);
		drive_halt(drive, failure);
	}
	return drive_record(drive, record, why);
}

/* Where agent-run keeps the changes of a copy until it succeeds. */
static char *unfinished_patch_path(const struct drive *drive, const struct milestone *milestone)
{
	AUTO_FREE char *journal = state_path(drive->state, milestone, ".jsonl");

	return session_patch_path(journal);
}

static bool has_failed_to_restore(const struct drive *drive, const struct attempt *attempt,
				  const struct error *failure)
{
	AUTO_FREE char *path = unfinished_patch_path(drive, attempt->milestone);

	return attempt->is_copying && failure->fault == FAULT_BAD_INPUT &&
	       strstr(failure->text, path);
}

static int conclude_in_conflict(struct drive *drive, const struct milestone *milestone,
				struct error *why)
{
	AUTO_FREE char *path = unfinished_patch_path(drive, milestone);
	AUTO_BUF struct buf patch = { 0 };

	if (file_read(path, &patch, PATCH_MAX, why) < 0 ||
	    store_patch(drive, milestone, &patch, why) < 0)
		return -1;
	cJSON *record = milestone_record(milestone, STATUS_CONFLICT);

	json_add_string(record, "reason", "the same files have been changed meanwhile");
	return drive_record(drive, record, why);
}

static int conclude(struct drive *drive, const struct attempt *attempt, struct job *job,
		    struct error *why)
{
	const struct milestone *milestone = attempt->milestone;

	drive->attempt_count--;
	drive->copying_count -= attempt->is_copying;
	drive->is_taken = false;
	if (!job->has_failed && result_exit_code(job->result) != EXIT_DONE)
		job->has_failed = error_set(&job->failure, FAULT_INCOMPLETE_STREAM,
					    "agent-run left no result") < 0;
	if (attempt->graph_is_exposed && drive_guard_graph(drive, &job->failure) < 0)
		job->has_failed = true;
	if (!job->has_failed)
		return record_success(drive, milestone, job->result, &attempt->patch, why);
	if (has_failed_to_restore(drive, attempt, &job->failure))
		return conclude_in_conflict(drive, milestone, why);
	return conclude_failure(drive, attempt, &job->failure, why);
}

/* Runs side by side cannot see what the others spend. One that answers may still finish. */
static void hold_to_limits(struct drive *drive, struct job *job)
{
	const struct event *event = &job->output.current;
	struct error why;
	bool will_ask_again =
		event_is(event, "tool_call") || event_is(event, "tool_result") ||
		(event_is(event, "check") && json_member_is(event->json, "status", "failed"));

	if (drive->call->jobs > 1 && will_ask_again &&
	    tally_check(&drive->tally, &drive->call->run, &why) < 0)
		job_cancel(job, &why);
}

int attempt_follow(struct drive *drive, struct job *job, struct error *why)
{
	const struct event *event = &job->output.current;
	struct attempt *attempt = job->owner;

	if (job->has_ended) {
		int status = conclude(drive, attempt, job, why);

		attempt_release(&attempt);
		return status;
	}
	attempt->graph_is_exposed |= event_tells_of_exposure(event);
	if (attempt->is_copying && event_is(event, "run_start")) {
		attempt->is_copying = false;
		drive->copying_count--;
	}
	gather_patch(&attempt->patch, event->json);
	tally_add(&drive->tally, event);
	hold_to_limits(drive, job);
	jobs_relay(&drive->jobs, drive->output, attempt->milestone->id, event->json);
	return 0;
}
