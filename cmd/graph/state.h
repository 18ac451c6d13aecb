/*
 * How far a graph has got. Its directory holds a log, to which each change of a milestone's status
 * is added and synced before it takes effect, and the milestones' journals and patches.
 * schemas/graph-state.json has the log's format.
 */
#pragma once

#include <sys/stat.h>

#include "graph/graph.h"
#include "graph/invocation.h"

enum milestone_status {
	STATUS_PENDING, /* the log has no record of it that still holds */
	STATUS_STARTED,
	STATUS_INTERRUPTED, /* by something that is not its fault */
	STATUS_QUEUED,	    /* it passed in a copy, and its patch is stored */
	STATUS_MERGING,	    /* the workspace may have any part of that patch */
	STATUS_CONFLICT,    /* the patch does not fit or fails a check, and was taken back */
	STATUS_DONE,
	STATUS_STUCK,
	STATUS_FAILED,
	STATUS_BROKEN, /* it was done, and its check no longer passes */
};

/* The records are the log's. Times are places in the log, from 1. */
struct progress {
	enum milestone_status status;
	bool is_outdated;      /* pending again, since it or one of its needs was redefined */
	size_t unmet;	       /* needs that are not done */
	const cJSON *latest;   /* NULL while it is pending */
	const cJSON *start;    /* of its latest attempt */
	const cJSON *redo_for; /* the `conflict` or `broken` record for which it is redone */
	size_t redo_since;     /* its redo must also pass what was done after this time; or 0 */
	const char *snapshot;  /* of the turn in which the conversation began, or NULL */
	size_t started_at;     /* of the conversation, which may have been resumed since */
	size_t done_at;	       /* a repair leaves it, so that the work built on it still counts */
};

/* Starts as { 0 }. */
struct graph_state {
	const struct graph *graph;
	char *dir; /* absolute */
	struct progress *progress;
	size_t done_count;
	const cJSON *open_merge; /* a `merging` record that nothing has followed */
	pid_t owner;		 /* for state_read: as session_owner */

	const char *session_id; /* of its turns; NULL before the first */
	const char *snapshot;	/* of the latest turn; NULL if that has none */
	const char *baseline;	/* the first snapshot since the graph last succeeded, or NULL */
	bool is_turn_undone;	/* so that the records which follow it do not count */

	cJSON *records;
	size_t record_count;
	struct session log;
	struct event_writer text; /* corked, so that its queue is all of the log */
	size_t size_as_read;
	struct stat as_written;
};

#define AUTO_STATE AUTO(state_release)

/* Makes the state if need be, and takes its lock or fails with FAULT_SESSION_BUSY. */
int state_open(struct graph_state *state, const struct graph *graph,
	       const struct graph_invocation *args, struct error *why);
/* Only reads, and disturbs no agent-graph that is at work. */
int state_read(struct graph_state *state, const struct graph *graph,
	       const struct graph_invocation *args, struct error *why);
void state_release(struct graph_state *state);

const char *milestone_status_name(enum milestone_status status);
static inline struct progress *progress_of(const struct graph_state *state,
					   const struct milestone *of)
{
	return &state->progress[of->index];
}

static inline bool state_is_finished(const struct graph_state *state)
{
	return state->done_count == state->graph->count;
}

/* Whether it has a redo to start, which is a new conversation in the workspace itself. */
bool progress_awaits_redo(const struct progress *progress);
/* Whether its latest work, begun or not, is to make its check pass again. */
bool progress_is_repair(const struct progress *progress);
/* Whether it is repaired because the proof of the whole graph rejected the work. */
bool progress_failed_proof(const struct progress *progress);
/* Whether it is stuck or has failed. */
bool progress_is_stuck_or_failed(const struct progress *progress);
/* Whether its latest attempt was in a copy of the workspace. */
bool progress_is_in_copy(const struct progress *progress);

/* For each milestone: one that it needs, at whatever distance, and that is stuck or has failed; or
 * NULL. The caller frees the array. */
const struct milestone **state_find_blockers(const struct graph_state *state);

/* A `milestone` event, for the caller to fill in and record. */
cJSON *state_new_record(const char *id, const char *definition, enum milestone_status status);
/* Stores a copy of the record, and updates the progress. */
int state_record(struct graph_state *state, const cJSON *record, struct error *why);
/* Where the sandbox cannot protect the log, a tool could mark a milestone as done. This undoes any
 * change to the log, and then fails with FAULT_PROTECTED_FILE_CHANGED. */
int state_guard(struct graph_state *state, struct error *why);

/* What a milestone's files are called: safe in a path and in a shell, whatever its id. The caller
 * frees these. */
char *milestone_file_name(const struct milestone *milestone);
char *state_path(const struct graph_state *state, const struct milestone *milestone,
		 const char *suffix);
