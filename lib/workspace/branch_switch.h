/*
 * Tells a branch switch from a tool's own edit of a protected file. Only the commits that branches
 * and tags named at the start are trusted, so a model that commits its version gains nothing.
 */
#pragma once

#include "sandbox/sandbox.h"
#include "sandbox/saved.h"

/* Starts as { 0 }. */
struct branch_switch {
	const struct sandbox *sandbox;
	struct buf tips; /* a line for each trusted commit, which starts with its id */
	/* The trusted commit nearest to HEAD: as of the last settling, and now if that is known. */
	char *before, *now;
};

/* Reads the refs, without running git. Call it before any tool can write. */
void branch_switch_start(struct branch_switch *branches, const struct sandbox *sandbox);
/* Whether HEAD has moved to a trusted commit, or a descendant of one, that gives the path this new
 * state. The path starts at the checkout's top. It suits control_watch.is_from_branch. */
bool branch_switch_explains(void *branches, const char *path, const struct file_state *state);
/* Call it once every changed file has been judged. */
void branch_switch_settle(struct branch_switch *branches);
void branch_switch_release(struct branch_switch *branches);
