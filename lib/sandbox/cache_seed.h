/* Makes what has been downloaded elsewhere appear in one of our caches. This runs confined, since
 * tools may have left any link there. */
#pragma once

#include "json/json.h"

struct cache_seed {
	const cJSON *facts; /* an entry of ecosystems.json */
	const char *from, *to;
	const struct strings *downloads; /* the paths in `from` that are reused */
	const char *stamp;		 /* a file that tells whether anything has changed */
	const struct strings *locks;	 /* the project's lock files */
	bool only_adds;			 /* no copy is brought up to date */
};

/* A file that cannot be linked or copied is left for the tool to download. */
void cache_seed(const struct cache_seed *seed);
/* Appends the paths in `dir` that a pattern with braces matches, in the order of the braces. */
void cache_glob(struct strings *paths, const char *dir, const char *pattern);
