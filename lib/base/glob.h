/* Patterns for paths. Each name is matched as by fnmatch(3), where * matches a leading dot too, and
 * the name ** stands for any number of names. A pattern is anchored at both ends. */
#pragma once

#include <stdbool.h>

#define GLOB_WILDCARDS "*?[\\"

enum glob_flag {
	GLOB_OR_LITERAL = 1 << 0, /* a name such as [id] also matches itself */
	GLOB_OR_BELOW = 1 << 1,	  /* so does whatever lies below a match */
};

/* Repeated slashes and the name "." count for nothing on either side. */
bool glob_match(const char *pattern, const char *path, unsigned flags);

/* Whether a user's PATH|GLOB names the path, or a directory above it. */
static inline bool glob_covers(const char *pattern, const char *path)
{
	return glob_match(pattern, path, GLOB_OR_LITERAL | GLOB_OR_BELOW);
}
