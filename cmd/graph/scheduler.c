/* Which milestone starts when, and where. */
#include "graph/scheduler.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/text.h"

void scheduler_halt(struct scheduler *scheduler, const struct error *reason)
{
	/* A changed graph or log outranks other failures: the next invocation would trust it. */
	if (!scheduler->is_halted || reason->fault == FAULT_PROTECTED_FILE_CHANGED)
		scheduler->failure = *reason;
	scheduler->is_halted = true;
}

cJSON *milestone_record(const struct milestone *milestone, enum milestone_status status)
{
	return state_new_record(milestone->id, milestone->definition.text, status);
}

static void emit_progress(struct scheduler *scheduler, cJSON *event)
{
	json_add_integer(event, "done", (int64_t)scheduler->state->done_count);
	json_add_integer(event, "total", (int64_t)scheduler->graph->count);
	jobs_relay(&scheduler->jobs, scheduler->output, NULL, event);
}

int scheduler_record(struct scheduler *scheduler, cJSON *record, struct error *why)
{
	AUTO_JSON cJSON *owned = record;

	if (state_record(scheduler->state, owned, why) < 0)
		return -1;
	emit_progress(scheduler, owned);
	return 0;
}

void scheduler_list_protected(const struct scheduler *scheduler, struct strings *paths)
{
	AUTO_FREE char *graph =
		scheduler->args->path_is_file ? realpath(scheduler->args->path, NULL) : NULL;

	if (graph)
		strings_add(paths, graph);
	strings_add(paths, scheduler->state->dir);
}

void scheduler_list_tool_flags(const struct scheduler *scheduler, struct strings *flags)
{
	AUTO_STRINGS struct strings protected = { 0 };

	options_to_argv(tool_options, &scheduler->args->run.tools, flags);
	scheduler_list_protected(scheduler, &protected);
	for (size_t i = 0; i < protected.count; i++)
		strings_addf(flags, "--run-file=%s", protected.items[i]);
}

bool scheduler_sees_protection_gap(const cJSON *event)
{
	JSON_EACH(gap, json_get(json_get(event, "sandbox"), "gaps"))
		if (text_equal(json_string(gap), "protected-files"))
			return true;
	return false;
}

int scheduler_guard_graph(const struct scheduler *scheduler, struct error *why)
{
	if (!scheduler->args->path_is_file || !graph_has_changed(scheduler->graph))
		return 0;
	return error_set(why, FAULT_PROTECTED_FILE_CHANGED,
			 "%s was changed during the run; check it before it is used again",
			 scheduler->graph->name);
}

bool scheduler_can_merge(const struct scheduler *scheduler)
{
	const struct run_settings *run = &scheduler->args->run;

	return run->tools.mode != SANDBOX_READONLY && run->tool_servers.count == 0;
}

static void add_check(struct strings *checks, const char *command)
{
	if (command && !strings_contain(checks, command))
		strings_add(checks, command);
}

void scheduler_list_checks(const struct scheduler *scheduler, const struct milestone *milestone,
			   size_t since, struct strings *checks)
{
	const struct strings *common = &scheduler->args->run.checks;

	add_check(checks, milestone->check);
	for (size_t i = 0; i < common->count; i++)
		add_check(checks, common->items[i]);
	for (size_t i = 0; since > 0 && i < scheduler->graph->count; i++) {
		const struct milestone *other = &scheduler->graph->milestones[i];
		const struct progress *progress = progress_of(scheduler->state, other);

		if (progress->status == STATUS_DONE && progress->done_at > since)
			add_check(checks, other->check);
	}
}

void scheduler_list_may_change(const struct scheduler *scheduler, const struct milestone *milestone,
			       struct strings *patterns)
{
	strings_add_all(patterns, &scheduler->args->run.may_change);
	if (milestone)
		milestone_list_may_change(milestone, patterns);
	for (size_t i = 0; !milestone && i < scheduler->graph->count; i++)
		milestone_list_may_change(&scheduler->graph->milestones[i], patterns);
}

static bool is_at_limit(const struct scheduler *scheduler)
{
	return scheduler->args->max_milestones &&
	       scheduler->started_count >= scheduler->args->max_milestones;
}

/* Redoing a milestone that this invocation has started does not count towards --max-milestones. */
static bool may_start(const struct scheduler *scheduler, size_t index)
{
	const struct progress *progress = &scheduler->state->progress[index];

	if (scheduler->was_started[index])
		return progress->unmet == 0 && progress_awaits_redo(progress);
	return progress->unmet == 0 && progress->status != STATUS_DONE &&
	       progress->status != STATUS_QUEUED && !is_at_limit(scheduler);
}

/* Whether a milestone must run in the workspace itself: its unfinished work is there, or it is
 * redone, and must see all that the others have done. */
static bool needs_workspace(const struct progress *progress)
{
	return progress_awaits_redo(progress) ||
	       (progress->start && !progress_is_in_copy(progress));
}

/* A lower rank starts sooner. Stuck and failed milestones come last, so that they do not use up
 * --max-milestones in every invocation. */
static int rank(const struct progress *progress)
{
	if (progress_is_stuck_or_failed(progress))
		return 2;
	return needs_workspace(progress) ? 0 : 1;
}

static bool has_free_slot(const struct scheduler *scheduler)
{
	return !scheduler->is_halted && !scheduler->is_workspace_busy &&
	       (int64_t)scheduler->attempt_count < scheduler->args->jobs;
}

static int start(struct scheduler *scheduler, const struct milestone *milestone, bool in_copy,
		 struct error *why)
{
	if (totals_check(&scheduler->totals, &scheduler->args->run, why) < 0)
		return -1;
	scheduler->started_count += !scheduler->was_started[milestone->index];
	scheduler->was_started[milestone->index] = true;
	return attempt_start(scheduler, milestone, in_copy, why) < 0 ? -1 : 1;
}

/* Returns 1 if there was one to start, after which there may be more to do. */
static int start_best(struct scheduler *scheduler, struct error *why)
{
	const struct progress *progress = scheduler->state->progress;
	bool writes = scheduler->args->run.tools.mode != SANDBOX_READONLY;
	bool is_busy = scheduler->attempt_count > 0;
	size_t best = 0, choices = 0;

	for (size_t i = 0; i < scheduler->graph->count; i++) {
		if (!may_start(scheduler, i) ||
		    (writes && is_busy && needs_workspace(&progress[i])))
			continue;
		if (choices++ == 0 || rank(&progress[i]) < rank(&progress[best]))
			best = i;
	}
	if (choices == 0)
		return 0;
	int64_t starts_left = scheduler->args->max_milestones - scheduler->started_count;
	bool is_last = starts_left == 1 && !scheduler->was_started[best];
	bool runs_in_parallel = is_busy || (scheduler->args->jobs > 1 && choices > 1 && !is_last);

	return start(scheduler, &scheduler->graph->milestones[best],
		     writes && runs_in_parallel && !needs_workspace(&progress[best]), why);
}

/* What a copy holds, and who loses a conflict, depend on the order of starts and merges. So a
 * replay keeps the recorded one, for as long as it can. Returns as start_best. */
static int repeat_move(struct scheduler *scheduler, struct error *why)
{
	const cJSON *move = json_first(scheduler->recordings.moves);
	const struct milestone *milestone =
		table_get(&scheduler->graph->by_id, json_get_string_or(move, "id", ""));
	bool is_start = json_member_is(move, "status", "started");
	bool in_copy = json_get_bool(move, "scratch") && scheduler_can_merge(scheduler);
	bool is_due = false;

	if (milestone && is_start)
		is_due = has_free_slot(scheduler) && may_start(scheduler, milestone->index) &&
			 (in_copy || scheduler->attempt_count == 0);
	else if (milestone)
		is_due = progress_of(scheduler->state, milestone)->status == STATUS_QUEUED &&
			 !scheduler->is_workspace_busy && scheduler->copying_count == 0;
	if (!is_due && scheduler->jobs.count > 0)
		return 0;
	if (!is_due) {
		json_release(&scheduler->recordings.moves);
		return 1;
	}
	cJSON_DeleteItemFromArray(scheduler->recordings.moves, 0);
	return is_start ? start(scheduler, milestone, in_copy, why) :
			  merge_start(scheduler, milestone, why);
}

static const struct milestone *first_with_status(const struct graph_state *state,
						 enum milestone_status status)
{
	for (size_t i = 0; i < state->graph->count; i++)
		if (state->progress[i].status == status)
			return &state->graph->milestones[i];
	return NULL;
}

/* Merges come first and alone, and not while a copy is being made. So every run starts from all the
 * work that is done, and from none that may yet be taken back. Returns as start_best. */
static int start_next(struct scheduler *scheduler, struct error *why)
{
	if (scheduler->merge.is_active || scheduler->jobs.are_stopped ||
	    scheduler->merge.has_broken_off)
		return 0;
	if (interrupt_check(why) < 0)
		return -1;
	const struct milestone *queued = first_with_status(scheduler->state, STATUS_QUEUED);

	if ((queued || scheduler->state->open_merge) && !scheduler_can_merge(scheduler))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "a milestone's work is still to be merged; "
				 "run the graph without --tool-server and --sandbox readonly");
	if (scheduler->state->open_merge)
		return merge_recover(scheduler, why);
	if (json_first(scheduler->recordings.moves))
		return repeat_move(scheduler, why);
	if (queued)
		return scheduler->copying_count > 0 ? 0 : merge_start(scheduler, queued, why);
	return has_free_slot(scheduler) ? start_best(scheduler, why) : 0;
}

/* Handles events until a job has ended, or a copy of the workspace is complete. */
static void follow_jobs(struct scheduler *scheduler)
{
	struct error why;

	for (size_t copying = scheduler->copying_count; scheduler->copying_count == copying;) {
		struct job *job = jobs_next(&scheduler->jobs);
		bool is_merge = job->owner == &scheduler->merge;

		if ((is_merge ? merge_follow : attempt_follow)(scheduler, job, &why) < 0) {
			scheduler->merge.has_broken_off |= is_merge;
			scheduler_halt(scheduler, &why);
		}
		if (job->has_ended) {
			job_release(&job);
			return;
		}
	}
}

static void run_milestones(struct scheduler *scheduler)
{
	struct error why;

	for (;;) {
		int started = start_next(scheduler, &why);

		if (started > 0)
			continue;
		if (started < 0)
			scheduler_halt(scheduler, &why);
		if (scheduler->jobs.count == 0)
			break;
		follow_jobs(scheduler);
	}
}

static bool may_go_on(const struct scheduler *scheduler)
{
	return !scheduler->is_halted && !scheduler->jobs.are_stopped;
}

static void recheck(struct scheduler *scheduler)
{
	struct error why;

	if (recheck_graph(scheduler, &why) < 0)
		scheduler_halt(scheduler, &why);
}

/* Unfinished work may make any check fail, so a recheck would mean nothing. */
static bool has_unfinished_work_in_workspace(const struct graph_state *state)
{
	for (size_t i = 0; i < state->graph->count; i++) {
		const struct progress *progress = &state->progress[i];

		if (progress->status != STATUS_DONE && progress->start &&
		    !progress_is_in_copy(progress))
			return true;
	}
	return state->open_merge;
}

/* New work is not built on work that is gone, and exit 0 says that every check passes now. What is
 * broken at the end gets one round of repairs, so that checks which contradict each other end. */
static void run_and_repair(struct scheduler *scheduler)
{
	const struct graph_state *state = scheduler->state;
	struct error why;

	if (!state_is_finished(state) && !has_unfinished_work_in_workspace(state))
		recheck(scheduler);
	for (int round = 0; round < 2; round++) {
		run_milestones(scheduler);
		if (!may_go_on(scheduler) || !state_is_finished(state))
			return;
		recheck(scheduler);
		if (!may_go_on(scheduler) || state_is_finished(state))
			return;
	}
	const struct milestone *broken = first_with_status(state, STATUS_BROKEN);
	const cJSON *record = progress_of(state, broken)->latest;

	error_set(&why, fault_by_name(json_get_string_or(record, "code", "CHECK_FAILED")),
		  "milestone '%s' is broken after the repairs: %s", broken->id,
		  json_get_string(record, "reason"));
	scheduler_halt(scheduler, &why);
}

static void emit_blocked(struct scheduler *scheduler)
{
	AUTO_FREE const struct milestone **blockers = state_find_blockers(scheduler->state);

	for (size_t i = 0; i < scheduler->graph->count; i++) {
		if (!blockers[i])
			continue;
		AUTO_JSON cJSON *event = event_new("milestone");
		AUTO_FREE char *reason = xasprintf("it needs %s", blockers[i]->id);

		json_add_string(event, "id", scheduler->graph->milestones[i].id);
		json_add_string(event, "status", "blocked");
		json_add_string(event, "reason", reason);
		emit_progress(scheduler, event);
	}
}

/* A run truncates its trace, so each run gets a file of its own. A pipe or terminal is shared. */
static int share_trace(struct scheduler *scheduler, struct error *why)
{
	const char *path = scheduler->args->run.trace;
	struct stat file;

	if (!path || stat(path, &file) < 0 || (S_ISREG(file.st_mode) && !path_is_descriptor(path)))
		return 0;
	int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write the trace %s", path);
	scheduler->trace = path_for_children(fd);
	return 0;
}

static void scheduler_release(struct scheduler *scheduler)
{
	jobs_release(&scheduler->jobs);
	totals_release(&scheduler->totals);
	recordings_release(&scheduler->recordings);
	merge_release(&scheduler->merge);
	json_release(&scheduler->verified);
	free(scheduler->was_started);
	free(scheduler->trace);
}

static cJSON *run_to_end(struct scheduler *scheduler)
{
	struct error why;

	if (turns_start(scheduler, &why) < 0)
		scheduler_halt(scheduler, &why);
	else
		run_and_repair(scheduler);
	if (!scheduler->is_halted)
		emit_blocked(scheduler);
	if (scheduler->jobs.are_stopped) {
		scheduler->is_halted &= scheduler->failure.fault == FAULT_PROTECTED_FILE_CHANGED;
		scheduler_halt(scheduler, &scheduler->jobs.stop_reason);
	}
	if (state_guard(scheduler->state, &why) < 0)
		scheduler_halt(scheduler, &why);
	cJSON *result = scheduler->is_halted ?
				result_new(&scheduler->failure) :
				outcome_result(scheduler->state, scheduler->was_started,
					       scheduler->verified);

	turns_finish(scheduler, result);
	totals_describe(&scheduler->totals, result);
	return result;
}

static int refuse_unused_held_out(const struct graph *graph, const struct run_settings *run,
				  struct error *why)
{
	bool has_check = run->checks.count > 0;

	for (size_t i = 0; i < graph->count; i++)
		has_check |= graph->milestones[i].check != NULL;
	if (has_check || !run->held_out)
		return 0;
	return error_set(why, FAULT_BAD_INVOCATION,
			 "--held-out needs a check that runs those tests");
}

int graph_run(const struct graph_invocation *args, struct filter *filter)
{
	AUTO_GRAPH struct graph graph = { 0 };
	AUTO_STATE struct graph_state state = { 0 };
	AUTO(scheduler_release)
	struct scheduler scheduler = { args, &graph, &state, &filter->output,
				       .totals.started_at = clock_ms() };
	struct error why;

	if (graph_load(&graph, args->path, &why) < 0 ||
	    refuse_unused_held_out(&graph, &args->run, &why) < 0 ||
	    share_trace(&scheduler, &why) < 0 ||
	    recordings_load(&scheduler.recordings, args, &why) < 0 ||
	    state_open(&state, &graph, args, &why) < 0)
		return filter_fail(filter, &why);
	/* Under an overlay, a copy would show whatever is merged while it is in use. */
	setenv("AGENT_SCRATCH", "copy", true);
	scheduler.was_started = xcalloc(graph.count, sizeof *scheduler.was_started);
	AUTO_JSON cJSON *result = run_to_end(&scheduler);

	/* Whoever reads the result may rely on the graph being free. */
	session_close(&state.log);
	return filter_finish(filter, result);
}
