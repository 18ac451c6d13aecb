/* The run's session or journal: which file it is, and whether the run resumes what is in it. */
#pragma once

#include "event/usage.h"
#include "store/session.h"

struct run;

/* Starts as { 0 }. */
struct run_session {
	char *id;
	struct session file;	    /* open and locked during a turn, unless nothing is stored */
	bool has_no_store;	    /* there is nowhere to keep it, and nobody asked for it */
	struct usage earlier_usage; /* of the turns before this one */
};

/* Sets the id, unless there is one. */
int run_session_name(struct run *run, struct error *why);
/* Locks the file. Then it either stores the prompt, or loads the unfinished turn that has the same
 * prompt. */
int run_session_open(struct run *run, struct error *why);
/* Writes what that unfinished turn did, if there is one, and closes the calls that it left open. */
int run_session_resume_turn(struct run *run, struct error *why);
