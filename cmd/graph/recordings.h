/* --replay: the stream of an earlier agent-graph, as one recording for each of its runs. */
#pragma once

#include "base/table.h"
#include "graph/invocation.h"

/* Starts as { 0 }. */
struct graph_recordings {
	const char *name; /* NULL without --replay, when the calls here do nothing */
	cJSON *all;
	cJSON *moves;	    /* `milestone` events: the starts and merges still to be repeated */
	struct table by_id; /* each run's `child` events, with their line numbers */
};

/* Borrows from the invocation. */
int recordings_load(struct graph_recordings *recordings, const struct graph_invocation *args,
		    struct error *why);
void recordings_release(struct graph_recordings *recordings);

/* Starts as { 0 }. */
struct recorded_run {
	char *path; /* for the run's --replay */
	int fd;
};

/* Moves the next run that has this id into a file of its own. Fails with FAULT_REPLAY_MISMATCH
 * if there is none. */
int recordings_extract(struct recorded_run *recorded, struct graph_recordings *recordings,
		       const char *id, struct error *why);
void recorded_run_release(struct recorded_run *recorded);
