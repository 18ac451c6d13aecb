/*
 * A directory of replies, each kept as AB/KEY.reply under the hash of its request, where AB is how
 * the key starts. schemas/cache-entry.json has the format.
 *
 * There are no locks: an entry comes by rename, and carries its own checksum. No link below the
 * directory is followed, since a tool may have planted it.
 */
#pragma once

#include <sys/types.h>

#include "json/json.h"

#define CACHE_KEY_LENGTH 64
#define CACHE_SHARD_LENGTH 2
#define CACHE_ENTRY_SUFFIX ".reply"
#define CACHE_DRAFT_INFIX ".draft-" /* a random_id follows */

/* Starts as { 0 }. */
struct cache {
	char *path; /* absolute; NULL while it is not open */
	int fd;
	mode_t mode; /* of new directories; entries get the same without the x bits */
	bool has_warned;
};

#define AUTO_CACHE AUTO(cache_close)

/* Both fail with FAULT_BAD_INVOCATION. */
int cache_open(struct cache *cache, const char *path, struct error *why);
/* Also makes the directory, and marks a new or empty one for git, ripgrep and backups to skip. */
int cache_create(struct cache *cache, const char *path, struct error *why);
void cache_close(struct cache *cache);

/* NULL if the entry is missing or damaged. A hit counts as a use. The caller frees it. */
cJSON *cache_get(const struct cache *cache, const char *key);

/* A cache that cannot be changed is no reason to fail a job. So these say it on stderr, once, and
 * return whether they succeeded. */
bool cache_put(struct cache *cache, const char *key, const cJSON *reply);
bool cache_remove(struct cache *cache, const char *key);

/* Names in a result the entries that the run used or stored. */
void cache_note_in_result(const struct cache *cache, const struct strings *keys, cJSON *result);
/* Appends them. Anything but a valid key is skipped, so that a forged result cannot make us
 * remove some other file. */
void cache_keys_of_result(const cJSON *result, struct strings *keys);
/* For a later stage that rejects a result: removes those entries, if there are any, so that the
 * next run asks again. Returns whether none is left. */
bool cache_reject_result(const cJSON *result);

/* What follows exactly that many lower-case hexadecimal digits, or NULL. */
const char *cache_after_digits(const char *name, size_t count);
/* Opens the directory AB of a key or name, or returns -1 with errno. */
int cache_open_shard(const struct cache *cache, const char *key);
