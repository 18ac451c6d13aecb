#include "cache/prune.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/random.h"
#include "base/text.h"

enum { SHARD_COUNT = 256 };
/* A draft is renamed within moments. The margin is for clusters whose clocks differ. */
#define DRAFT_LIFE_MS DAY_MS

struct cache_file {
	char name[CACHE_KEY_LENGTH + sizeof CACHE_ENTRY_SUFFIX];
	int64_t bytes;
	struct timespec used;
};

struct cache_listing {
	const struct cache *cache;
	struct cache_limits limits;
	int64_t now;
	struct cache_file *entries;
	size_t count;
};

static void listing_release(struct cache_listing *listing)
{
	free(listing->entries);
}

static int64_t age_of(const struct cache_listing *listing, struct timespec time)
{
	return listing->now - time.tv_sec * SECOND_MS - time.tv_nsec / 1000000;
}

static int remove_file(const struct cache_listing *listing, const char *name, struct error *why)
{
	AUTO_CLOSE int shard = cache_open_shard(listing->cache, name);

	if (listing->limits.dry_run || (shard >= 0 && unlinkat(shard, name, 0) == 0) ||
	    errno == ENOENT)
		return 0;
	return error_sys(why, FAULT_WRITE_FAILED, "cannot remove %s/%.*s/%s", listing->cache->path,
			 CACHE_SHARD_LENGTH, name, name);
}

static int list_file(struct cache_listing *listing, int shard, const char *name, struct error *why)
{
	const char *suffix = cache_after_digits(name, CACHE_KEY_LENGTH) ?: "";
	const char *id = text_after(suffix, CACHE_DRAFT_INFIX) ?: "";
	bool is_draft = text_equal(cache_after_digits(id, sizeof(struct random_id) - 1), "");
	struct stat status;

	if ((!is_draft && !text_equal(suffix, CACHE_ENTRY_SUFFIX)) ||
	    fstatat(shard, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
		return 0;
	if (is_draft)
		return age_of(listing, status.st_mtim) > DRAFT_LIFE_MS ?
			       remove_file(listing, name, why) :
			       0;
	struct cache_file *entry = PUSH(listing->entries, listing->count);

	memcpy(entry->name, name, sizeof entry->name);
	entry->bytes = MAX(status.st_size, status.st_blocks * S_BLKSIZE);
	entry->used = status.st_mtim;
	return 0;
}

static int list_shard(struct cache_listing *listing, unsigned number, struct error *why)
{
	AUTO_FREE char *prefix = xasprintf("%0*x", CACHE_SHARD_LENGTH, number);
	int fd = cache_open_shard(listing->cache, prefix);
	DIR *shard = fd < 0 ? NULL : fdopendir(fd);
	int status = 0;

	if (!shard && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
		return 0;
	if (!shard)
		return error_sys(why, FAULT_BAD_INPUT, "%s/%s", listing->cache->path, prefix);
	for (const struct dirent *file; status == 0 && (file = readdir(shard));)
		if (text_after(file->d_name, prefix))
			status = list_file(listing, fd, file->d_name, why);
	closedir(shard);
	return status;
}

static int latest_first(const void *left, const void *right)
{
	const struct timespec *a = &((const struct cache_file *)left)->used;
	const struct timespec *b = &((const struct cache_file *)right)->used;

	if (a->tv_sec != b->tv_sec)
		return a->tv_sec < b->tv_sec ? 1 : -1;
	return (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

int cache_prune(const struct cache *cache, struct cache_limits limits, struct cache_totals *totals,
		struct error *why)
{
	AUTO(listing_release) struct cache_listing listing = { cache, limits, clock_unix_ms() };

	*totals = (struct cache_totals){ 0 };
	for (unsigned number = 0; number < SHARD_COUNT; number++)
		if (interrupt_check(why) < 0 || list_shard(&listing, number, why) < 0)
			return -1;
	if (listing.count > 0)
		qsort(listing.entries, listing.count, sizeof *listing.entries, latest_first);
	for (size_t i = 0; i < listing.count; i++) {
		const struct cache_file *entry = &listing.entries[i];
		bool is_removed =
			totals->removed.entries > 0 ||
			entry->bytes > limits.size - totals->kept.bytes ||
			(limits.idle_ms > 0 && age_of(&listing, entry->used) > limits.idle_ms);
		struct cache_size *total = is_removed ? &totals->removed : &totals->kept;

		if (is_removed &&
		    (interrupt_check(why) < 0 || remove_file(&listing, entry->name, why) < 0))
			return -1;
		total->entries++;
		total->bytes += entry->bytes;
	}
	return 0;
}
