#include "base/glob.h"

#include <fnmatch.h>

#include "base/text.h"

/* Ends each name with a NUL in place of its slash, and the list with an empty name. */
static char *split_names(const char *path)
{
	char *names = xcalloc(strlen(path) + 2, 1), *end = names;

	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		if (length != 1 || *path != '.')
			end = (char *)mempcpy(end, path, length) + 1;
	}
	return names;
}

static const char *next(const char *name)
{
	return name + strlen(name) + 1;
}

bool glob_match(const char *pattern, const char *path, unsigned flags)
{
	AUTO_FREE char *globs = split_names(pattern);
	AUTO_FREE char *names = split_names(path);
	/* Only the latest ** is ever tried again. */
	const char *glob = globs, *name = names, *after_stars = NULL, *retry = NULL;

	while (*glob || (*name && !(flags & GLOB_OR_BELOW))) {
		if (text_equal(glob, "**")) {
			after_stars = glob = next(glob);
			retry = name;
		} else if (*glob && *name &&
			   (fnmatch(glob, name, 0) == 0 ||
			    (flags & GLOB_OR_LITERAL && text_equal(glob, name)))) {
			glob = next(glob);
			name = next(name);
		} else if (after_stars && *retry) {
			glob = after_stars;
			name = retry = next(retry);
		} else {
			return false;
		}
	}
	return true;
}
