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
/* A draft lives for a moment, but the clocks of a cluster may differ. */
#define DRAFT_LIFE_MS DAY_MS

struct entry {
	char name[CACHE_KEY_LENGTH + sizeof CACHE_ENTRY_SUFFIX];
	int64_t bytes;
	struct timespec used;
};

struct survey {
	const struct cache *cache;
	struct cache_bounds bounds;
	int64_t now;
	struct entry *entries;
	size_t count;
};

static void survey_release(struct survey *survey)
{
	free(survey->entries);
}

static int64_t age_of(const struct survey *survey, struct timespec time)
{
	return survey->now - time.tv_sec * SECOND_MS - time.tv_nsec / 1000000;
}

static int remove_file(const struct survey *survey, const char *name, struct error *why)
{
	AUTO_CLOSE int shard = cache_open_shard(survey->cache, name);

	if (survey->bounds.dry_run || (shard >= 0 && unlinkat(shard, name, 0) == 0) ||
	    errno == ENOENT)
		return 0;
	return error_sys(why, FAULT_WRITE_FAILED, "cannot remove %s/%.*s/%s", survey->cache->path,
			 CACHE_SHARD_LENGTH, name, name);
}

static int examine(struct survey *survey, int shard, const char *name, struct error *why)
{
	const char *suffix = cache_after_digits(name, CACHE_KEY_LENGTH) ?: "";
	const char *id = text_after(suffix, CACHE_DRAFT_INFIX) ?: "";
	bool is_draft = text_equal(cache_after_digits(id, sizeof(struct random_id) - 1), "");
	struct stat status;

	if ((!is_draft && !text_equal(suffix, CACHE_ENTRY_SUFFIX)) ||
	    fstatat(shard, name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
		return 0;
	if (is_draft)
		return age_of(survey, status.st_mtim) > DRAFT_LIFE_MS ?
			       remove_file(survey, name, why) :
			       0;
	struct entry *entry = PUSH(survey->entries, survey->count);

	memcpy(entry->name, name, sizeof entry->name);
	entry->bytes = MAX(status.st_size, status.st_blocks * S_BLKSIZE);
	entry->used = status.st_mtim;
	return 0;
}

static int survey_shard(struct survey *survey, unsigned number, struct error *why)
{
	AUTO_FREE char *prefix = xasprintf("%0*x", CACHE_SHARD_LENGTH, number);
	int fd = cache_open_shard(survey->cache, prefix);
	DIR *shard = fd < 0 ? NULL : fdopendir(fd);
	int status = 0;

	if (!shard && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP))
		return 0;
	if (!shard)
		return error_sys(why, FAULT_BAD_INPUT, "%s/%s", survey->cache->path, prefix);
	for (const struct dirent *file; status == 0 && (file = readdir(shard));)
		if (text_after(file->d_name, prefix))
			status = examine(survey, fd, file->d_name, why);
	closedir(shard);
	return status;
}

static int latest_first(const void *left, const void *right)
{
	const struct timespec *a = &((const struct entry *)left)->used;
	const struct timespec *b = &((const struct entry *)right)->used;

	if (a->tv_sec != b->tv_sec)
		return a->tv_sec < b->tv_sec ? 1 : -1;
	return (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

int cache_prune(const struct cache *cache, struct cache_bounds bounds, struct cache_census *census,
		struct error *why)
{
	AUTO(survey_release) struct survey survey = { cache, bounds, clock_unix_ms() };

	*census = (struct cache_census){ 0 };
	for (unsigned number = 0; number < SHARD_COUNT; number++)
		if (interrupt_check(why) < 0 || survey_shard(&survey, number, why) < 0)
			return -1;
	if (survey.count > 0)
		qsort(survey.entries, survey.count, sizeof *survey.entries, latest_first);
	for (size_t i = 0; i < survey.count; i++) {
		const struct entry *entry = &survey.entries[i];
		bool goes = census->removed.entries > 0 ||
			    entry->bytes > bounds.size - census->kept.bytes ||
			    (bounds.idle_ms > 0 && age_of(&survey, entry->used) > bounds.idle_ms);
		struct cache_tally *tally = goes ? &census->removed : &census->kept;

		if (goes &&
		    (interrupt_check(why) < 0 || remove_file(&survey, entry->name, why) < 0))
			return -1;
		tally->entries++;
		tally->bytes += entry->bytes;
	}
	return 0;
}
