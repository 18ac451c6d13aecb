/* One milestone's agent-run: its settings, its journal, and the status that it ends in. */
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

static void attempt_release(struct graph_attempt **attempt)
{
	if (!*attempt)
		return;
	buf_release(&(*attempt)->patch);
	recorded_run_release(&(*attempt)->recorded);
	free(TAKE(*attempt));
}

/* The events of a journal, if a run in this workspace can resume it; else NULL. */
static cJSON *read_journal(const struct scheduler *scheduler, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	AUTO_JSON cJSON *workspace =
		json_from_bytes(scheduler->args->workspace, strlen(scheduler->args->workspace));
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

/* Keeps the previous journal as NAME.old, for a person to read. */
static int set_aside(const char *journal, struct error *why)
{
	AUTO_FREE char *old = xasprintf("%s.old", journal);

	if (rename(journal, old) < 0 && errno != ENOENT)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot set %s aside", journal);
	return 0;
}

static int store_patch(struct scheduler *scheduler, const struct milestone *milestone,
		       const struct buf *patch, struct error *why)
{
	AUTO_FREE char *path = state_path(scheduler->state, milestone, ".patch");

	if (state_guard(scheduler->state, why) < 0)
		return -1;
	/* A checkout could have put a link here, which file_replace would follow. */
	unlink(path);
	return file_replace(path, buf_text(patch), patch->length, why);
}

static int record_success(struct scheduler *scheduler, const struct milestone *milestone,
			  const cJSON *result, const struct buf *patch, struct error *why)
{
	bool in_copy = progress_is_in_copy(progress_of(scheduler->state, milestone));

	if (in_copy && store_patch(scheduler, milestone, patch, why) < 0)
		return -1;
	cJSON *record = milestone_record(milestone, in_copy ? STATUS_QUEUED : STATUS_DONE);

	json_add_string(record, "output", json_get_string_or(result, "output", ""));
	json_add_copy(record, "verified", json_get(result, "verified"));
	return scheduler_record(scheduler, record, why);
}

/* A resumed run writes its whole patch again, so each run_start begins a new one. */
static void collect_patch(struct buf *patch, const cJSON *event)
{
	const char *type = json_get_string(event, "type");

	if (text_equal(type, "run_start"))
		buf_truncate(patch, 0);
	if (text_equal(type, "patch"))
		json_unpack(patch, json_get_string_or(event, "diff", ""));
}

/* Records a success from the journal, when we were killed before we could record it. */
static int recover_success(struct scheduler *scheduler, const struct milestone *milestone,
			   const cJSON *journal, struct error *why)
{
	AUTO_BUF struct buf patch = { 0 };

	JSON_EACH(event, journal)
		collect_patch(&patch, event);
	return record_success(scheduler, milestone, success_in(journal), &patch, why);
}

char *attempt_trace_path(const struct run_settings *run, const struct milestone *milestone)
{
	AUTO_FREE char *name = milestone_file_name(milestone);

	return xasprintf("%s.%s", run->trace, name);
}

/*
 * Sets a run's checks; the settings borrow the lists. A redo must also pass the checks of the
 * milestones that it conflicted with or that broke it, or it could succeed by overwriting their
 * work. A repair after the graph's proof failed must pass that same proof.
 */
static void set_checks(const struct scheduler *scheduler, const struct milestone *milestone,
		       struct run_settings *run, struct strings *checks, struct strings *may_change)
{
	const struct progress *progress = progress_of(scheduler->state, milestone);
	bool is_for_graph = progress_failed_proof(progress);

	scheduler_list_checks(scheduler, milestone, is_for_graph ? 1 : progress->redo_since,
			      checks);
	scheduler_list_may_change(scheduler, is_for_graph ? NULL : milestone, may_change);
	run->checks = *checks;
	run->may_change = *may_change;
	run->held_out = is_for_graph ? run->held_out : NULL;
	run->no_snapshot = true;
	if (checks->count > 0 && !progress_is_in_copy(progress))
		run->snapshot = (char *)turns_snapshot_or_latest(
			scheduler, is_for_graph ? scheduler->state->baseline : progress->snapshot);
}

static struct job *start_run(struct scheduler *scheduler, const struct graph_attempt *attempt,
			     struct error *why)
{
	const struct milestone *milestone = attempt->milestone;
	struct run_settings run = scheduler->args->run;
	AUTO_FREE char *journal = state_path(scheduler->state, milestone, ".jsonl");
	AUTO_FREE char *own_trace = run.trace ? attempt_trace_path(&run, milestone) : NULL;
	AUTO_STRINGS struct strings checks = { 0 }, may_change = { 0 }, run_files = { 0 };
	AUTO_BUF struct buf prompt = { 0 };
	AUTO_JSON cJSON *input = cJSON_CreateArray();
	cJSON *message = json_add(input, NULL, event_new("message"));

	milestone_write_prompt(&prompt, scheduler->state, milestone);
	json_add_string(message, "role", "user");
	json_add_buf(message, "content", &prompt);

	set_checks(scheduler, milestone, &run, &checks, &may_change);
	strings_add_all(&run_files, &run.run_files);
	if (run.replay && text_equal(run.replay, scheduler->args->run.replay_name))
		strings_add(&run_files, run.replay);
	scheduler_list_protected(scheduler, &run_files);

	if (totals_limit_run(&scheduler->totals, &run, why) < 0)
		return NULL;
	run.run_files = run_files;
	run.journal = run.no_session ? NULL : journal;
	/* The run of an agent-graph that was killed may still be saving. */
	run.if_running = IF_RUNNING_WAIT;
	run.trace = scheduler->trace ?: own_trace;
	run.replay = attempt->recorded.path;
	run.tools.scratch = attempt->is_copying;
	return jobs_start_run(&scheduler->jobs, run, input, why);
}

static int start_job(struct scheduler *scheduler, const struct milestone *milestone, bool in_copy,
		     struct error *why)
{
	AUTO(attempt_release) struct graph_attempt *attempt = xcalloc(1, sizeof *attempt);

	attempt->milestone = milestone;
	attempt->is_copying = in_copy;
	if (recordings_extract(&attempt->recorded, &scheduler->recordings, milestone->id, why) < 0)
		return -1;
	struct job *job = start_run(scheduler, attempt, why);

	if (!job)
		return -1;
	job->owner = TAKE(attempt);
	scheduler->turns.has_work |= !in_copy;
	scheduler->attempt_count++;
	scheduler->copying_count += in_copy;
	scheduler->is_workspace_busy =
		!in_copy && scheduler->args->run.tools.mode != SANDBOX_READONLY;
	return 0;
}

int attempt_start(struct scheduler *scheduler, const struct milestone *milestone, bool in_copy,
		  struct error *why)
{
	const struct progress *progress = progress_of(scheduler->state, milestone);
	AUTO_FREE char *path = state_path(scheduler->state, milestone, ".jsonl");
	bool was_in_copy = progress_is_in_copy(progress);
	bool may_resume = progress->start && !progress_awaits_redo(progress) &&
			  !scheduler->args->run.no_session &&
			  (!was_in_copy || scheduler_can_merge(scheduler));
	AUTO_JSON cJSON *journal = may_resume ? read_journal(scheduler, path) : NULL;

	if (success_in(journal) && progress->status == STATUS_STARTED)
		return recover_success(scheduler, milestone, journal, why);
	bool resumes = journal && !success_in(journal);

	in_copy = resumes ? was_in_copy : in_copy;
	bool has_check = milestone->check || scheduler->args->run.checks.count > 0;

	if (has_check && !in_copy && !resumes && turns_prepare_proof(scheduler, why) < 0)
		return -1;
	if (state_guard(scheduler->state, why) < 0 || (!resumes && set_aside(path, why) < 0))
		return -1;
	cJSON *record = milestone_record(milestone, STATUS_STARTED);

	json_add_bool(record, "resumed", resumes);
	json_add_bool(record, "scratch", in_copy);
	json_add_bool(record, "redo", progress->redo_for != NULL);
	return scheduler_record(scheduler, record, why) < 0 ?
		       -1 :
		       start_job(scheduler, milestone, in_copy, why);
}

/* Stuck and failed concern one milestone. Any other fault would hit the rest too, and halts. */
static enum milestone_status status_after(const struct error *failure)
{
	switch (failure->fault) {
	case FAULT_CHECK_FAILED:
	case FAULT_CHECK_TAMPERED:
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

static int finish_failed(struct scheduler *scheduler, const struct graph_attempt *attempt,
			 struct error *failure, struct error *why)
{
	enum milestone_status status = status_after(failure);
	cJSON *record = milestone_record(attempt->milestone, status);

	/* The run knows only of its share of these limits. */
	if (failure->fault == FAULT_TOKEN_LIMIT || failure->fault == FAULT_COST_LIMIT)
		totals_check(&scheduler->totals, &scheduler->args->run, failure);
	json_add_string(record, "code", fault_name(failure->fault));
	json_add_string(record, "reason", failure->text);
	if (status == STATUS_INTERRUPTED) {
		if (!error_is_interruption(failure))
			error_prefix(failure, "milestone '%s'", attempt->milestone->id);
		scheduler_halt(scheduler, failure);
	}
	return scheduler_record(scheduler, record, why);
}

/* Where agent-run keeps the changes of a copy until it succeeds. */
static char *unfinished_patch_path(const struct scheduler *scheduler,
				   const struct milestone *milestone)
{
	AUTO_FREE char *journal = state_path(scheduler->state, milestone, ".jsonl");

	return session_patch_path(journal);
}

/* Whether a run in a copy failed because its patch no longer fits the workspace: as it resumed, or
 * as its checks were proved. */
static bool has_failed_to_fit(const struct scheduler *scheduler,
			      const struct graph_attempt *attempt, const struct error *failure,
			      struct error *conflict)
{
	AUTO_FREE char *path = unfinished_patch_path(scheduler, attempt->milestone);

	if (!progress_is_in_copy(progress_of(scheduler->state, attempt->milestone)) ||
	    failure->fault != (attempt->is_copying ? FAULT_BAD_INPUT : FAULT_WRITE_FAILED))
		return false;
	return access(path, F_OK) == 0 &&
	       merge_try_patch(scheduler, path, conflict) == SNAPSHOT_CONFLICT;
}

static int finish_in_conflict(struct scheduler *scheduler, const struct milestone *milestone,
			      const char *reason, struct error *why)
{
	AUTO_FREE char *path = unfinished_patch_path(scheduler, milestone);
	AUTO_BUF struct buf patch = { 0 };

	if (file_read(path, &patch, PATCH_MAX, why) < 0 ||
	    store_patch(scheduler, milestone, &patch, why) < 0)
		return -1;
	cJSON *record = milestone_record(milestone, STATUS_CONFLICT);

	json_add_string(record, "reason", reason);
	return scheduler_record(scheduler, record, why);
}

static int finish(struct scheduler *scheduler, const struct graph_attempt *attempt, struct job *job,
		  struct error *why)
{
	const struct milestone *milestone = attempt->milestone;

	scheduler->attempt_count--;
	scheduler->copying_count -= attempt->is_copying;
	scheduler->is_workspace_busy = false;
	if (!job->has_failed && result_exit_code(job->result) != EXIT_DONE)
		job->has_failed = error_set(&job->failure, FAULT_INCOMPLETE_STREAM,
					    "agent-run left no result") < 0;
	if (attempt->graph_is_exposed && scheduler_guard_graph(scheduler, &job->failure) < 0)
		job->has_failed = true;
	if (!job->has_failed)
		return record_success(scheduler, milestone, job->result, &attempt->patch, why);
	struct error conflict;

	/* The reason is the one that a merge would give, since a replay may get that far. */
	if (has_failed_to_fit(scheduler, attempt, &job->failure, &conflict))
		return finish_in_conflict(scheduler, milestone, conflict.text, why);
	return finish_failed(scheduler, attempt, &job->failure, why);
}

/* Parallel runs cannot see what the others spend, so a run that is about to make another request
 * is cancelled once the graph's limit is reached. A run that has answered may finish. */
static void enforce_limits(struct scheduler *scheduler, struct job *job)
{
	const struct event *event = job->event;
	struct error why;
	bool will_ask_again =
		event_is(event, "tool_call") || event_is(event, "tool_result") ||
		(event_is(event, "check") && json_member_is(event->json, "status", "failed"));

	if (scheduler->args->jobs > 1 && will_ask_again &&
	    totals_check(&scheduler->totals, &scheduler->args->run, &why) < 0)
		job_cancel(job, &why);
}

int attempt_follow(struct scheduler *scheduler, struct job *job, struct error *why)
{
	const struct event *event = job->event;
	struct graph_attempt *attempt = job->owner;

	if (job->has_ended) {
		int status = finish(scheduler, attempt, job, why);

		attempt_release(&attempt);
		return status;
	}
	attempt->graph_is_exposed |= scheduler_sees_protection_gap(event->json);
	if (attempt->is_copying && event_is(event, "run_start")) {
		attempt->is_copying = false;
		scheduler->copying_count--;
	}
	collect_patch(&attempt->patch, event->json);
	totals_add(&scheduler->totals, event);
	enforce_limits(scheduler, job);
	jobs_relay(&scheduler->jobs, scheduler->output, attempt->milestone->id, event->json);
	return 0;
}
