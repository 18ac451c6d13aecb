/* What the files that work through a graph share. */
#pragma once

#include "graph/job.h"
#include "graph/recordings.h"
#include "graph/state.h"
#include "graph/totals.h"

/* One agent-run for one milestone. */
struct attempt {
	const struct milestone *milestone;
	struct buf patch;
	struct tape tape;
	bool is_copying;       /* its copy of the workspace is not complete yet */
	bool graph_is_exposed; /* the sandbox cannot keep tools from changing it */
};

enum merge_step { MERGE_STAGE, MERGE_INSTALL, MERGE_CHECK, MERGE_UNDO };

/* The one agent-tools that may be at work on the workspace. */
struct merge {
	bool is_active;
	bool has_broken_off; /* it is left for the next invocation, and so are all others */
	const struct milestone *milestone; /* NULL for one that is gone, and for the last --check */
	enum merge_step step;
	struct strings commands;
	size_t answered;
	struct buf objection; /* why the first command that failed did */
	char *conflict;	      /* why the merge is being undone */
	bool graph_is_exposed;
};

struct drive {
	const struct graph_invocation *call;
	const struct graph *graph;
	struct state *state;
	struct event_writer *output;
	struct jobs jobs;
	struct tally tally;
	struct tapes tapes;

	bool *was_started; /* by this invocation, for each milestone */
	int64_t started_count;
	size_t attempt_count, copying_count;
	bool is_taken; /* an attempt works in the workspace itself, so nothing else may */
	struct merge merge;
	char *trace; /* the one trace of all runs, if it is not a file */

	bool is_halted; /* nothing more is started */
	struct error failure;
};

/* drive.c */

/* Starts nothing more, and lets what runs finish. The first reason is the result's. */
void drive_halt(struct drive *drive, const struct error *reason);
cJSON *milestone_record(const struct milestone *milestone, enum status status);
/* Takes a record over, stores it, and then writes it to the stream. */
int drive_record(struct drive *drive, cJSON *record, struct error *why);
/* Whether this invocation's tools may write the workspace that is here. */
bool drive_can_merge(const struct drive *drive);
/* Adds the milestone's check, unless that is NULL, and those of the command line. Unless `since` is
 * 0, those of the milestones that were done after that time follow. */
void drive_list_checks(const struct drive *drive, const struct milestone *milestone, size_t since,
		       struct strings *checks);
/* Adds the flags that keep tools from changing the graph and its state. */
void drive_protect(const struct drive *drive, struct strings *argv);
/* Whether an event says that the sandbox cannot honour those. */
bool event_tells_of_exposure(const struct event *event);
/* For when it could not: FAULT_PROTECTED_FILE_CHANGED if the graph is not as it was. */
int drive_guard_graph(const struct drive *drive, struct error *why);

/* attempt.c */

int attempt_start(struct drive *drive, const struct milestone *milestone, bool in_copy,
		  struct error *why);
/* Takes the news of a job whose owner is an attempt. */
int attempt_follow(struct drive *drive, struct job *job, struct error *why);

/* outcome.c */

/* Adds a command to a `verified` list. */
void verified_add(cJSON *verified, const char *command);
/* The result of an invocation that has done all it could. */
cJSON *outcome_of(const struct state *state, const bool *was_started, const struct strings *checks);

/* briefing.c */

/* The first message of a milestone's conversation. It stays the same while that can be resumed. */
void briefing_write(struct buf *out, const struct state *state, const struct milestone *milestone);

/* merge.c */

/* Brings the patch of a queued milestone into the workspace, and has the checks judge it there. */
int merge_start(struct drive *drive, const struct milestone *milestone, struct error *why);
/* Takes up the merge that state->open_merge tells of. */
int merge_recover(struct drive *drive, struct error *why);
/* Only runs the checks of the command line. If one fails, so does merge_follow. */
int merge_check_graph(struct drive *drive, struct error *why);
/* Takes the news of the job whose owner is drive->merge. */
int merge_follow(struct drive *drive, struct job *job, struct error *why);
void merge_release(struct merge *merge);
