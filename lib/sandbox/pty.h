/*
 * Pseudo-terminals for the Landlock tier, in place of a private devpts. Landlock grants /dev/ptmx
 * but not /dev/pts, which holds the user's terminals too. The supervisor notes each terminal that a
 * confined process unlocks, and opens only those for it.
 */
#pragma once

#include <seccomp.h>
#include <sys/stat.h>

#include "sandbox/caller.h"

/* Starts as { 0 }. */
struct ptys {
	int *slaves; /* with O_PATH, which does not keep a terminal from hanging up */
	size_t count;
};

/* Returns 0 or a negative errno, as libseccomp does. */
int pty_add_rules(scmp_filter_ctx filter);
/* Returns a reply as caller.h describes. */
int pty_handle(struct ptys *ptys, const struct caller *caller);
/* Whether a file that we hold open is one of those terminals. */
bool pty_is_ours(const struct ptys *ptys, const struct stat *status);
