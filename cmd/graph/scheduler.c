/* Which milestone starts when, and where. */
#include "graph/scheduler.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "graph/commands.h"

void drive_halt(struct drive *drive, const struct error *reason)
{
	/* A changed graph or log must not go untold, since the next invocation would trust it. */
	if (!drive->is_halted || reason->fault == FAULT_PROTECTED_FILE_CHANGED)
		drive->failure = *reason;
	drive->is_halted = true;
}

cJSON *milestone_record(const struct milestone *milestone, enum status status)
{
	return record_new(milestone->id, milestone->definition.text, status);
}

static void announce(struct drive *drive, cJSON *event)
{
	json_add_integer(event, "done", (int64_t)drive->state->done_count);
	json_add_integer(event, "total", (int64_t)drive->graph->count);
	jobs_relay(&drive->jobs, drive->output, NULL, event);
}

int drive_record(struct drive *drive, cJSON *record, struct error *why)
{
	AUTO_JSON cJSON *owned = record;

	if (state_record(drive->state, owned, why) < 0)
		return -1;
	announce(drive, owned);
	return 0;
}

void drive_protect(const struct drive *drive, struct strings *argv)
{
	AUTO_FREE char *graph =
		drive->call->path_is_file ? realpath(drive->call->path, NULL) : NULL;

	if (graph)
		strings_addf(argv, "--run-file=%s", graph);
	strings_addf(argv, "--run-file=%s", drive->state->dir);
}

bool event_tells_of_exposure(const struct event *event)
{
	JSON_EACH(gap, json_get(json_get(event->json, "sandbox"), "gaps"))
		if (text_equal(json_string(gap), "protected-files"))
			return true;
	return false;
}

int drive_guard_graph(const struct drive *drive, struct error *why)
{
	if (!drive->call->path_is_file || !graph_has_changed(drive->graph))
		return 0;
	return error_set(why, FAULT_PROTECTED_FILE_CHANGED,
			 "%s was changed during the run; check it before it is used again",
			 drive->graph->name);
}

bool drive_can_merge(const struct drive *drive)
{
	const struct run_settings *run = &drive->call->run;

	return run->tools.mode != SANDBOX_READONLY && run->tool_servers.count == 0;
}

static void add_check(struct strings *checks, const char *command)
{
	if (command && !strings_contain(checks, command))
		strings_add(checks, command);
}

/* A milestone that builds on another may rightly make that one's check fail. */
static bool is_built_on(const struct state *state, const struct milestone *milestone)
{
	for (size_t i = 0; i < milestone->dependant_count; i++)
		if (progress_of(state, milestone->dependants[i])->status == STATUS_DONE)
			return true;
	return false;
}

void drive_list_checks(const struct drive *drive, const struct milestone *milestone, size_t since,
		       struct strings *checks)
{
	const struct strings *common = &drive->call->run.checks;

	add_check(checks, milestone ? milestone->check : NULL);
	for (size_t i = 0; i < common->count; i++)
		add_check(checks, common->items[i]);
	for (size_t i = 0; since > 0 && i < drive->graph->count; i++) {
		const struct milestone *other = &drive->graph->milestones[i];
		const struct progress *progress = progress_of(drive->state, other);

		if (progress->status == STATUS_DONE && progress->done_at > since &&
		    !is_built_on(drive->state, other))
			add_check(checks, other->check);
	}
}

static bool is_at_limit(const struct drive *drive)
{
	return drive->call->max_milestones && drive->started_count >= drive->call->max_milestones;
}

/* The redoing of one that was started by this invocation is no new start. */
static bool may_start(const struct drive *drive, size_t index)
{
	const struct progress *progress = &drive->state->progress[index];

	if (drive->was_started[index])
		return progress->status == STATUS_CONFLICT;
	return progress->unmet == 0 && progress->status != STATUS_DONE &&
	       progress->status != STATUS_QUEUED && !is_at_limit(drive);
}

/* Its half-done work is there; or its merge has failed, as a second might. */
static bool needs_workspace(const struct progress *progress)
{
	return progress->status == STATUS_CONFLICT ||
	       (progress->start && !progress_is_in_copy(progress));
}

/* Lower starts sooner. What was stuck must not use up --max-milestones again and again. */
static int rank(const struct progress *progress)
{
	if (progress_is_at_a_loss(progress))
		return 2;
	return needs_workspace(progress) ? 0 : 1;
}

static bool has_room(const struct drive *drive)
{
	return !drive->is_halted && !drive->is_taken &&
	       (int64_t)drive->attempt_count < drive->call->jobs;
}

static int start(struct drive *drive, const struct milestone *milestone, bool in_copy,
		 struct error *why)
{
	if (tally_check(&drive->tally, &drive->call->run, why) < 0)
		return -1;
	drive->started_count += !drive->was_started[milestone->index];
	drive->was_started[milestone->index] = true;
	return attempt_start(drive, milestone, in_copy, why) < 0 ? -1 : 1;
}

/* Returns 1 if there was one to start, after which there may be more to do. */
static int start_best(struct drive *drive, struct error *why)
{
	const struct progress *progress = drive->state->progress;
	bool writes = drive->call->run.tools.mode != SANDBOX_READONLY;
	bool is_busy = drive->attempt_count > 0;
	size_t best = 0, choices = 0;

	for (size_t i = 0; i < drive->graph->count; i++) {
		if (!may_start(drive, i) || (writes && is_busy && needs_workspace(&progress[i])))
			continue;
		if (choices++ == 0 || rank(&progress[i]) < rank(&progress[best]))
			best = i;
	}
	if (choices == 0)
		return 0;
	int64_t starts_left = drive->call->max_milestones - drive->started_count;
	bool is_last = starts_left == 1 && !drive->was_started[best];
	bool has_company = is_busy || (drive->call->jobs > 1 && choices > 1 && !is_last);

	return start(drive, &drive->graph->milestones[best],
		     writes && has_company && !needs_workspace(&progress[best]), why);
}

/* What a copy holds, and who loses a conflict, depend on the order of starts and merges. So a
 * replay keeps the recorded one, for as long as it can. Returns as start_best. */
static int repeat_move(struct drive *drive, struct error *why)
{
	const cJSON *move = json_first(drive->tapes.moves);
	const struct milestone *milestone =
		table_get(&drive->graph->by_id, json_get_string_or(move, "id", ""));
	bool is_start = json_member_is(move, "status", "started");
	bool in_copy = json_get_bool(move, "scratch") && drive_can_merge(drive);
	bool is_due = false;

	if (milestone && is_start)
		is_due = has_room(drive) && may_start(drive, milestone->index) &&
			 (in_copy || drive->attempt_count == 0);
	else if (milestone)
		is_due = progress_of(drive->state, milestone)->status == STATUS_QUEUED &&
			 !drive->is_taken && drive->copying_count == 0;
	if (!is_due && drive->jobs.count > 0)
		return 0;
	if (!is_due) {
		json_release(&drive->tapes.moves);
		return 1;
	}
	cJSON_DeleteItemFromArray(drive->tapes.moves, 0);
	return is_start ? start(drive, milestone, in_copy, why) :
			  merge_start(drive, milestone, why);
}

static const struct milestone *first_queued(const struct drive *drive)
{
	for (size_t i = 0; i < drive->graph->count; i++)
		if (drive->state->progress[i].status == STATUS_QUEUED)
			return &drive->graph->milestones[i];
	return NULL;
}

/* Merges come first and alone, and not while a copy is being made. So every run starts from all the
 * work that is done, and from none that may yet be taken back. Returns as start_best. */
static int start_next(struct drive *drive, struct error *why)
{
	if (drive->merge.is_active || drive->jobs.are_stopped || drive->merge.has_broken_off)
		return 0;
	if (interrupt_check(why) < 0)
		return -1;
	const struct milestone *queued = first_queued(drive);

	if ((queued || drive->state->open_merge) && !drive_can_merge(drive))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "a milestone's work is still to be merged; "
				 "run the graph without --tool-server and --sandbox readonly");
	if (drive->state->open_merge)
		return merge_recover(drive, why);
	if (json_first(drive->tapes.moves))
		return repeat_move(drive, why);
	if (queued)
		return drive->copying_count > 0 ? 0 : merge_start(drive, queued, why);
	return has_room(drive) ? start_best(drive, why) : 0;
}

/* Until a job has ended, or a copy is made. */
static void follow_jobs(struct drive *drive)
{
	struct error why;

	for (size_t copying = drive->copying_count; drive->copying_count == copying;) {
		struct job *job = jobs_next(&drive->jobs);
		bool is_merge = job->owner == &drive->merge;

		if ((is_merge ? merge_follow : attempt_follow)(drive, job, &why) < 0) {
			drive->merge.has_broken_off |= is_merge;
			drive_halt(drive, &why);
		}
		if (job->has_ended) {
			job_release(&job);
			return;
		}
	}
}

static void work(struct drive *drive)
{
	struct error why;

	for (;;) {
		int started = start_next(drive, &why);

		if (started > 0)
			continue;
		if (started < 0)
			drive_halt(drive, &why);
		if (drive->jobs.count == 0)
			break;
		follow_jobs(drive);
	}
}

static bool last_milestone_has_passed(const struct drive *drive, const char *command)
{
	JSON_EACH(passed, json_get(drive->state->last_done, "verified"))
		if (json_member_is(passed, "command", command))
			return true;
	return false;
}

/* Exit 0 says that each --check has passed, even if it is newer than the work. */
static void check_finished_graph(struct drive *drive)
{
	const struct strings *checks = &drive->call->run.checks;
	bool is_needed = false;
	struct error why;

	for (size_t i = 0; i < checks->count; i++)
		is_needed = is_needed || !last_milestone_has_passed(drive, checks->items[i]);
	if (is_needed && merge_check_graph(drive, &why) < 0)
		drive_halt(drive, &why);
	if (drive->jobs.count > 0)
		follow_jobs(drive);
}

static void announce_blocked(struct drive *drive)
{
	AUTO_FREE const struct milestone **blockers = find_blockers(drive->state);

	for (size_t i = 0; i < drive->graph->count; i++) {
		if (!blockers[i])
			continue;
		AUTO_JSON cJSON *event = event_new("milestone");
		AUTO_FREE char *reason = xasprintf("it needs %s", blockers[i]->id);

		json_add_string(event, "id", drive->graph->milestones[i].id);
		json_add_string(event, "status", "blocked");
		json_add_string(event, "reason", reason);
		announce(drive, event);
	}
}

/* Each run would empty a file, so each gets its own. What is no file, they share. */
static int share_trace(struct drive *drive, struct error *why)
{
	const char *path = drive->call->run.trace;
	struct stat file;

	if (!path || stat(path, &file) < 0 || (S_ISREG(file.st_mode) && !path_is_descriptor(path)))
		return 0;
	int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write the trace %s", path);
	drive->trace = path_for_children(fd);
	return 0;
}

static void drive_release(struct drive *drive)
{
	jobs_release(&drive->jobs);
	tally_release(&drive->tally);
	tapes_release(&drive->tapes);
	merge_release(&drive->merge);
	free(drive->was_started);
	free(drive->trace);
}

static cJSON *drive_to_end(struct drive *drive)
{
	struct error why;

	work(drive);
	if (!drive->is_halted && !drive->jobs.are_stopped &&
	    drive->state->done_count == drive->graph->count)
		check_finished_graph(drive);
	if (!drive->is_halted)
		announce_blocked(drive);
	if (drive->jobs.are_stopped) {
		drive->is_halted &= drive->failure.fault == FAULT_PROTECTED_FILE_CHANGED;
		drive_halt(drive, &drive->jobs.stop_reason);
	}
	if (state_guard(drive->state, &why) < 0)
		drive_halt(drive, &why);
	cJSON *result = drive->is_halted ? result_new(&drive->failure) :
					   outcome_of(drive->state, drive->was_started,
						      &drive->call->run.checks);

	tally_describe(&drive->tally, result);
	return result;
}

int graph_drive(const struct graph_invocation *call, struct filter *filter)
{
	AUTO_GRAPH struct graph graph = { 0 };
	AUTO_STATE struct state state = { 0 };
	AUTO(drive_release)
	struct drive drive = { call, &graph, &state, &filter->output,
			       .tally.started_at = clock_ms() };
	struct error why;

	if (graph_load(&graph, call->path, &why) < 0 || share_trace(&drive, &why) < 0 ||
	    tapes_load(&drive.tapes, call->run.replay, &why) < 0 ||
	    state_open(&state, &graph, call, &why) < 0)
		return filter_fail(filter, &why);
	/* Under an overlay, a copy would show whatever is merged while it is in use. */
	setenv("AGENT_SCRATCH", "copy", true);
	drive.was_started = xcalloc(graph.count, sizeof *drive.was_started);
	AUTO_JSON cJSON *result = drive_to_end(&drive);

	/* Whoever reads the result may rely on the graph being free. */
	session_close(&state.log);
	return filter_finish(filter, result);
}
