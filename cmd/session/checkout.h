/* What the recorder asks git about the checkout. git runs confined, and only when it is needed. */
#pragma once

#include "workspace/git.h"
#include "workspace/record.h"

/* Set the first three, which it borrows, and leave the rest zero. */
struct checkout {
	struct tree_store *store;
	const struct record *record;
	struct sandbox *sandbox; /* planned; its tier is settled on first use */

	bool has_tier;
	struct strings asked, ignored_paths; /* repositories, and what they ignore */
	struct table ignored;
};

/* Frees what git has said so far. The checkout can still be used. */
void checkout_forget(struct checkout *checkout);

/* For struct scan, with a checkout as its context. */
int checkout_ignores(void *context, const char *path);

/* Adds the files among these changes that held uncommitted work which is now gone. */
void checkout_list_discarded(struct checkout *checkout, const struct tree_changes *changes,
			     struct strings *paths);
/* Whether a repository, the objects of Git LFS, or a commit that a branch, tag or stash had, is now
 * gone. Submodules count too. */
bool checkout_lost_history(struct checkout *checkout, const struct tree_changes *changes);
