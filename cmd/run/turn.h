/* One prompt and the work that answers it. Nothing here outlasts the turn. */
#pragma once

#include "client/snapshot_client.h"
#include "event/usage.h"
#include "proc/temp.h"
#include "run/loop_detector.h"
#include "verify/verifier.h"

struct turn {
	int64_t started_at;
	char *run_id; /* NULL until run_start has been written */

	/* From the input. */
	cJSON *prompt;	    /* its events, until they are stored; NULL if they will not be */
	bool has_prompt;    /* it ends in a request that no run has answered */
	bool is_compacting; /* the request is to compact the conversation */

	/* From earlier runs. */
	bool is_resumed;	      /* one of them began the conversation */
	cJSON *resumed_events;	      /* what it did in this same turn; NULL in a new turn */
	struct strings retired_tools; /* those that its tool server gave up on */
	cJSON *reads;		      /* file_read events, until they are written */
	struct buf input_patch;	      /* of the input's last run, under --scratch */
	char *kept_patch;      /* the file in which agent-tools keeps the work of --scratch */
	struct temp patch_dir; /* holds that file, if there is no session to keep it beside */

	struct strings refused_hosts; /* the --allow-host values that would have let them through */

	bool may_have_written; /* so a snapshot was taken, or could not be */
	struct snapshot_client snapshot;
	char *first_snapshot; /* the id of the turn's first, which an earlier run may have taken */

	/* What the limits count. */
	int64_t steps, denials, denials_in_a_row;
	struct usage last_usage;
	bool was_warned_of_limit;
	struct loop_detector loop_detector;

	struct verifier verifier;
	struct buf last_fix; /* what was wrong with the answer that used up the fixes */
	bool schema_unenforceable, saw_raw_markup, has_escalated, was_asked_to_test;
	int64_t announcements; /* replies in a row that only said what comes next */
	/* Replies in a row that had no answer, met the cap, or filled the window. */
	int64_t empty_replies, cut_replies, full_windows;
};

/* Frees the turn, which may be zeroed, and starts the next. */
void turn_restart(struct turn *turn, bool is_stored);
void turn_release(struct turn *turn);
