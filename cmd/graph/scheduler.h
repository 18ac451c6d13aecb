/* Working through a graph: the scheduler, and the attempts and merges that it starts. */
#pragma once

#include "client/jobs.h"
#include "client/snapshot_client.h"
#include "graph/recordings.h"
#include "graph/state.h"
#include "graph/totals.h"
#include "workspace/snapshot.h"

/* One agent-run for one milestone. */
struct graph_attempt {
	const struct milestone *milestone;
	struct buf patch;
	struct recorded_run recorded;
	bool is_copying;       /* its copy of the workspace is not complete yet */
	bool graph_is_exposed; /* the sandbox cannot keep tools from changing it */
};

/* The one merge in progress. It is active while its checks run. */
struct merge {
	bool is_active;
	bool has_broken_off; /* this merge and all later ones wait for the next invocation */
	const struct milestone *milestone; /* NULL for one that is gone */
	struct strings commands;
	size_t answered;
	char *failure; /* why the first command that failed did */
	bool graph_is_exposed;
};

struct graph_turns {
	struct snapshot_client client; /* of the current turn */
	bool has_work;		       /* a run or a merge has begun in it */
	cJSON *ended; /* for each earlier turn of this invocation, its result's fields */
};

struct scheduler {
	const struct graph_invocation *args;
	const struct graph *graph;
	struct graph_state *state;
	struct event_writer *output;
	struct jobs jobs;
	struct graph_totals totals;
	struct graph_recordings recordings;
	struct graph_turns turns;
	cJSON *verified; /* by the latest recheck_graph */

	bool *was_started; /* by this invocation, for each milestone */
	int64_t started_count;
	size_t attempt_count, copying_count;
	bool is_workspace_busy; /* an attempt works in the workspace itself, so nothing else may */
	struct merge merge;
	char *trace; /* the one trace of all runs, if it is not a file */

	bool is_halted; /* nothing more is started */
	struct error failure;
};

/* scheduler.c */

/* Starts nothing more, and lets what runs finish. The first reason is the result's. */
void scheduler_halt(struct scheduler *scheduler, const struct error *reason);
cJSON *milestone_record(const struct milestone *milestone, enum milestone_status status);
/* Takes a record over, stores it, and then writes it to the stream. */
int scheduler_record(struct scheduler *scheduler, cJSON *record, struct error *why);
/* Whether this invocation's tools may write the workspace that is here. */
bool scheduler_can_merge(const struct scheduler *scheduler);
/* Adds the milestone's check and those of the command line. Unless `since` is 0, those of the
 * milestones that were done after that time follow. */
void scheduler_list_checks(const struct scheduler *scheduler, const struct milestone *milestone,
			   size_t since, struct strings *checks);
/* Adds the patterns of the command line, and those of the milestone, or of all if that is NULL. */
void scheduler_list_may_change(const struct scheduler *scheduler, const struct milestone *milestone,
			       struct strings *patterns);
/* Adds the paths of the graph and its state, which tools must not change. */
void scheduler_list_protected(const struct scheduler *scheduler, struct strings *paths);
/* Adds the flags of an agent-tools that runs checks in the workspace. */
void scheduler_list_tool_flags(const struct scheduler *scheduler, struct strings *flags);
/* Whether an event says that the sandbox cannot protect those paths. */
bool scheduler_sees_protection_gap(const cJSON *event);
/* For such a sandbox: fails with FAULT_PROTECTED_FILE_CHANGED if the graph's file has changed. */
int scheduler_guard_graph(const struct scheduler *scheduler, struct error *why);

/* attempt.c */

/* Where a run writes a --trace that is a file. The caller frees it. */
char *attempt_trace_path(const struct run_settings *run, const struct milestone *milestone);
int attempt_start(struct scheduler *scheduler, const struct milestone *milestone, bool in_copy,
		  struct error *why);
/* Handles the latest event, or the end, of a job whose owner is an attempt. */
int attempt_follow(struct scheduler *scheduler, struct job *job, struct error *why);

/* recheck.c */

/* Runs the checks of the milestones that are done, and records as broken those that fail. If all
 * are done, it also runs those of the command line, and fails if only one of those does; and it
 * proves them against the files as they were when the graph began. */
int recheck_graph(struct scheduler *scheduler, struct error *why);

/* turns.c */

/* Call it before anything can change the workspace. If no snapshot can be made, it says so. */
int turns_start(struct scheduler *scheduler, struct error *why);
/* Makes the latest snapshot one of the files as they are now. No job may be running. */
int turns_prepare_proof(struct scheduler *scheduler, struct error *why);
/* `id`, unless that is NULL or has been pruned. NULL if this invocation takes no snapshots. */
const char *turns_snapshot_or_latest(const struct scheduler *scheduler, const char *id);
/* Ends the last turn, and adds what this invocation changed to its result. */
void turns_finish(struct scheduler *scheduler, cJSON *result);

/* outcome.c */

/* The `reason` of a record, for the caller to free. */
char *outcome_describe_failed_check(const char *command, const char *output);
/* The result of an invocation that has done all it could. */
cJSON *outcome_result(const struct graph_state *state, const bool *was_started,
		      const cJSON *verified);

/* milestone_prompt.c */

/* The first message of a milestone's conversation. It stays the same while that can be resumed. */
void milestone_write_prompt(struct buf *out, const struct graph_state *state,
			    const struct milestone *milestone);

/* merge.c */

/* Brings the patch of a queued milestone into the workspace, and runs the checks there. */
int merge_start(struct scheduler *scheduler, const struct milestone *milestone, struct error *why);
/* Resumes the merge that state->open_merge records. */
int merge_recover(struct scheduler *scheduler, struct error *why);
/* Handles the latest event, or the end, of the job whose owner is scheduler->merge. */
int merge_follow(struct scheduler *scheduler, struct job *job, struct error *why);
/* Whether a patch in the state directory fits the workspace, which stays as it is. Returns 0 if it
 * does, SNAPSHOT_CONFLICT if it does not, or -1. */
int merge_try_patch(const struct scheduler *scheduler, const char *path, struct error *why);
void merge_release(struct merge *merge);
