/* The checkout that a review judges. It is not trusted, so it is read only through a sandbox. */
#pragma once

#include "exec/invocation.h"
#include "sandbox/sandbox.h"

/* Starts as { 0 }. */
struct review_checkout {
	struct sandbox sandbox;
	char *base; /* the commit that the review compares with */
	char *head;
};

/* Release it even after a failure. */
int checkout_open(struct review_checkout *checkout, const struct invocation *call,
		  struct error *why);
void checkout_release(struct review_checkout *checkout);

/* Appends the AGENTS.md files that apply to the workspace, as they are at the base. */
int checkout_read_instructions(const struct review_checkout *checkout, struct buf *text,
			       struct error *why);

/* What checkout_find_places gives for a place that does not exist. */
#define NO_SUCH_PLACE "-"

/* `places` has pairs of a path, from the top of the repository, and a line number. Looks for each
 * in the files, the index, HEAD and the base, and adds a hash of its path and its text. */
int checkout_find_places(const struct review_checkout *checkout, const struct strings *places,
			 struct strings *hashes, struct error *why);
