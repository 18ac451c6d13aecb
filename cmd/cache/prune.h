/* Measuring a cache, and making it smaller. Runs may be using it meanwhile. */
#pragma once

#include "store/cache.h"

struct cache_limits {
	int64_t size;	 /* in bytes on disk; INT64_MAX for any */
	int64_t idle_ms; /* how long an entry may have gone unused; 0 for ever */
	bool dry_run;
};

struct cache_size {
	int64_t entries, bytes;
};

struct cache_totals {
	struct cache_size kept, removed;
};

/* Removes the least recently used entries until the rest are within the limits, and the drafts that
 * killed runs left. A file that lacks the name and place of either is not counted or touched. */
int cache_prune(const struct cache *cache, struct cache_limits limits, struct cache_totals *totals,
		struct error *why);
