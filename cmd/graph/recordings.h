/* --replay: the stream of an earlier agent-graph, as one recording for each of its runs. */
#pragma once

#include "base/table.h"
#include "event/event.h"

/* Starts as { 0 }. */
struct tapes {
	const char *name; /* NULL without --replay, when the calls here do nothing */
	cJSON *all;
	cJSON *moves; /* the `milestone` events of the starts and merges that are yet to be repeated
		       */
	struct table by_id; /* the `child` events of each, with their lines */
};

/* Borrows the path. */
int tapes_load(struct tapes *tapes, const char *path, struct error *why);
void tapes_release(struct tapes *tapes);

/* Starts as { 0 }. */
struct tape {
	char *path; /* by which the run opens it */
	int fd;
};

/* Takes the next run that has this id, and adds the flag that replays it. Without one, it fails
 * with FAULT_REPLAY_MISMATCH. */
int tape_cut(struct tape *tape, struct tapes *tapes, const char *id, struct strings *argv,
	     struct error *why);
/* Makes a run's failure name the user's recording, whose line numbers the tape keeps. */
void tape_explain(const struct tape *tape, const struct tapes *tapes, struct error *failure);
void tape_release(struct tape *tape);
