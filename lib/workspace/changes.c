/* Which files tools have touched. What others do to the original meanwhile is not among them. */
#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/internal.h"

static void add(struct listing *listing, const char *path, char *version)
{
	*PUSH(listing->entries, listing->count) = (struct entry){ xstrdup(path), version };
}

void listing_release(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++) {
		free(listing->entries[i].path);
		free(listing->entries[i].version);
	}
	free(listing->entries);
}

static int compare_entries(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;

	return strcmp(a->path, b->path);
}

static void sort(struct listing *listing)
{
	if (listing->count > 0)
		qsort(listing->entries, listing->count, sizeof *listing->entries, compare_entries);
}

static void close_walk(FTS **walk)
{
	if (*walk)
		fts_close(*walk);
}

/* Adds the files at or below `start`, by their paths from `top`. `replaced` may be given for an
 * upper layer, and gets each path at which the original no longer shows. */
static int gather(struct listing *listing, const char *top, const char *start,
		  struct strings *replaced, struct error *why)
{
	AUTO(close_walk)
	FTS *walk = fts_open((char *[]){ (char *)start, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

	if (!walk)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot list %s", start);
	for (FTSENT *file; (file = fts_read(walk));) {
		const char *path = file->fts_path + MIN(strlen(top) + 1, file->fts_pathlen);
		int kind = file->fts_info;

		if (text_equal(file->fts_name, ".git") || kind == FTS_DP) {
			fts_set(walk, file, FTS_SKIP);
			continue;
		}
		if (kind == FTS_DNR || kind == FTS_NS || kind == FTS_ERR) {
			errno = file->fts_errno;
			if (errno == ENOENT || errno == ENOTDIR)
				continue;
			return error_sys(why, FAULT_WRITE_FAILED, "cannot read %s", path);
		}
		if (replaced && *path && (kind != FTS_D || overlay_is_opaque(file->fts_path)))
			strings_add(replaced, path);
		if (kind == FTS_F || kind == FTS_SL)
			add(listing, path, file_version(file->fts_statp));
	}
	return 0;
}

int listing_read(struct listing *listing, const char *top, struct error *why)
{
	int status = gather(listing, top, top, NULL, why);

	sort(listing);
	return status;
}

/* What the upper layer has, and what of the original that covers. */
static int read_layers(const struct scratch *scratch, struct listing *covered,
		       struct listing *upper, struct error *why)
{
	const char *original = scratch->source.repository;
	AUTO_STRINGS struct strings replaced = { 0 };
	const char *outer = NULL;

	if (gather(upper, scratch->upper, scratch->upper, &replaced, why) < 0)
		return -1;
	for (size_t i = 0; i < replaced.count; i++) {
		if (outer && path_is_within(replaced.items[i], outer))
			continue;
		outer = replaced.items[i];
		AUTO_FREE char *start = xasprintf("%s/%s", original, outer);

		if (gather(covered, original, start, NULL, why) < 0)
			return -1;
	}
	sort(upper);
	sort(covered);
	return 0;
}

static void compare(const struct listing *before, const struct listing *now,
		    const struct strings *spared, struct listing *changes)
{
	for (size_t b = 0, n = 0; b < before->count || n < now->count;) {
		int order = b == before->count ? 1 :
			    n == now->count    ? -1 :
					      strcmp(before->entries[b].path, now->entries[n].path);
		struct entry old = order <= 0 ? before->entries[b++] : (struct entry){ 0 };
		struct entry new = order >= 0 ? now->entries[n++] : (struct entry){ old.path };

		if (!text_equal(old.version, new.version) && !path_is_within_any(new.path, spared))
			add(changes, new.path, new.version ? xstrdup(new.version) : NULL);
	}
}

int changes_find(const struct scratch *scratch, struct listing *changes, struct error *why)
{
	AUTO(listing_release) struct listing covered = { 0 };
	AUTO(listing_release) struct listing now = { 0 };

	if ((scratch->upper ? read_layers(scratch, &covered, &now, why) :
			      listing_read(&now, scratch->tree, why)) < 0)
		return -1;
	compare(scratch->upper ? &covered : &scratch->initial, &now, &scratch->spared, changes);
	return 0;
}
