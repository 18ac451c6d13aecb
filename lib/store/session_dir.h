/* Where sessions are kept: one file each, named ID.jsonl, in the user's state directory. Runs share
 * nothing else, so there is no index to corrupt. */
#pragma once

#include <time.h>

#include "json/json.h"

/* The caller frees these. Without a home directory they fail with FAULT_BAD_CONFIG. */
char *store_dir(struct error *why);
/* Also fails, with FAULT_BAD_INVOCATION, for an id that could not be a file's name. */
char *store_path(const char *id, struct error *why);

struct store_entry {
	char *id, *path;
	struct timespec changed;
	int64_t size;
};

struct store_listing {
	struct store_entry *entries;
	size_t count;
};

/* Lists every session, the latest to change first, into a listing that starts as { 0 }. */
int store_list(struct store_listing *listing, struct error *why);
void store_listing_release(struct store_listing *listing);

/* The `turn` event that a session starts with; NULL if the file has none. */
cJSON *store_read_header(int fd);
/* The id of the workspace's latest session, or NULL with FAULT_BAD_INVOCATION. */
char *store_latest(const char *workspace, struct error *why);
