#include "workspace/changes.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/path.h"
#include "base/table.h"
#include "base/text.h"
#include "workspace/copy.h"

static void add(struct file_list *list, const char *path, char *version)
{
	*PUSH(list->files, list->count) = (struct listed_file){ xstrdup(path), version };
}

void file_list_release(struct file_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->files[i].path);
		free(list->files[i].version);
	}
	free(list->files);
}

static int compare_files(const void *first, const void *second)
{
	const struct listed_file *a = first, *b = second;

	return strcmp(a->path, b->path);
}

static void sort(struct file_list *list)
{
	if (list->count > 0)
		qsort(list->files, list->count, sizeof *list->files, compare_files);
}

static void close_walk(FTS **walk)
{
	if (*walk)
		fts_close(*walk);
}

/* Adds the files at or below `start`, by their paths from `top`. `replaced` may be given for an
 * upper layer, and gets each path at which it hides the lower layer. */
static int add_tree(struct file_list *list, const char *top, const char *start,
		    struct strings *replaced, struct error *why)
{
	AUTO(close_walk)
	FTS *walk = fts_open((char *[]){ (char *)start, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

	if (!walk)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot list %s", start);
	for (FTSENT *file; (file = fts_read(walk));) {
		const char *path = file->fts_path + MIN(strlen(top) + 1, file->fts_pathlen);
		int kind = file->fts_info;

		if (kind == FTS_DP && *path && !file->fts_number &&
		    !text_equal(file->fts_name, ".git"))
			list->empty_dirs ^= hash_text(0, path);
		file->fts_parent->fts_number = true; /* it is not empty */
		if (text_equal(file->fts_name, ".git") || kind == FTS_DP) {
			fts_set(walk, file, FTS_SKIP);
			continue;
		}
		if (kind == FTS_DNR || kind == FTS_NS || kind == FTS_ERR) {
			errno = file->fts_errno;
			if (errno == ENOENT || errno == ENOTDIR || list->skips_unreadable)
				continue;
			return error_sys(why, FAULT_WRITE_FAILED, "cannot read %s", path);
		}
		if (replaced && *path && (kind != FTS_D || copy_is_opaque(file->fts_path)))
			strings_add(replaced, path);
		if (kind == FTS_F || kind == FTS_SL)
			add(list, path, file_version(file->fts_statp));
	}
	return 0;
}

int file_list_read(struct file_list *list, const char *top, struct error *why)
{
	int status = add_tree(list, top, top, NULL, why);

	sort(list);
	return status;
}

int file_list_read_layers(struct file_list *hidden, struct file_list *visible, const char *lower,
			  const char *upper, struct error *why)
{
	AUTO_STRINGS struct strings replaced = { 0 };
	const char *outer = NULL;

	if (add_tree(visible, upper, upper, &replaced, why) < 0)
		return -1;
	for (size_t i = 0; i < replaced.count; i++) {
		if (outer && path_is_within(replaced.items[i], outer))
			continue;
		outer = replaced.items[i];
		AUTO_FREE char *start = path_join(lower, outer);

		if (add_tree(hidden, lower, start, NULL, why) < 0)
			return -1;
	}
	sort(visible);
	sort(hidden);
	return 0;
}

void file_list_compare(const struct file_list *before, const struct file_list *now,
		       const struct strings *excluded, struct file_list *changes)
{
	for (size_t b = 0, n = 0; b < before->count || n < now->count;) {
		int order = b == before->count ? 1 :
			    n == now->count    ? -1 :
						 strcmp(before->files[b].path, now->files[n].path);
		struct listed_file old =
			order <= 0 ? before->files[b++] : (struct listed_file){ 0 };
		struct listed_file new =
			order >= 0 ? now->files[n++] : (struct listed_file){ old.path };

		if (!text_equal(old.version, new.version) &&
		    !path_is_within_any(new.path, excluded))
			add(changes, new.path, new.version ? xstrdup(new.version) : NULL);
	}
}
