/* Where a path leads, and whether a rule's pattern covers it. */
#pragma once

#include "base/buf.h"

/* Stands for the tools' private directory, whose real name only their server knows. */
#define PATH_TEMPORARY "/$TMPDIR"

/* What relative paths and ~ stand for. */
struct path_context {
	const char *workspace, *home; /* absolute */
	bool is_remote; /* the paths are another machine's, so links cannot be followed */
};

enum path_links {
	LINKS_KEPT,
	LINKS_FOLLOWED,
	LINKS_FOLLOWED_BUT_LAST, /* as rm and mv take a name */
};

/*
 * An absolute path without . or .., which need not exist; the caller frees it. A relative one
 * starts at `dir`, and one that starts with $TMPDIR at PATH_TEMPORARY.
 * NULL if a tool might arrive elsewhere: through /proc, by leaving $TMPDIR, or in a loop of links.
 */
char *path_locate(const struct path_context *context, const char *dir, const char *path,
		  enum path_links links);
/* With the home directory for a leading ~. The caller frees it. */
char *path_expand_home(const struct path_context *context, const char *path);

/* Both take a located path. Where there is doubt, an allow pattern covers less and a deny more. */
bool path_is_allowed_by(const struct path_context *context, const char *path, const char *pattern);
bool path_is_denied_by(const struct path_context *context, const char *path, const char *pattern);
/* Why a deny pattern would miss the files that its author meant, or NULL. */
const char *path_pattern_problem(const struct path_context *context, const char *pattern);
/* The allow pattern for just this located path, which is the same in every checkout if `given`,
 * the path as it was written, is. The caller frees it. */
char *path_pattern_for(const struct path_context *context, const char *path, const char *given);
