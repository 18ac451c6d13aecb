#include "secret/walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"

enum {
	ALWAYS_CHECKED = 64, /* directories */
	PAUSE_FACTOR = 20,   /* full checks take at most a twentieth of the time */
};

struct walked_dir {
	char *path; /* from the top, which is "." */
	struct timespec changed;
};

/* These hold other people's code or build products, and may be far larger than the project. */
static bool is_skipped(const char *name)
{
	static const char *const names[] = { "node_modules", "site-packages", "__pycache__",
					     ".pnpm-store",  ".mypy_cache",   ".hg",
					     ".svn" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (text_equal(name, names[i]))
			return true;
	return false;
}

static void add_dir(struct secret_walk *walk, const char *path)
{
	if (table_get(&walk->known, path))
		return;
	char *copy = xstrdup(path);

	*PUSH(walk->dirs, walk->count) = (struct walked_dir){ copy };
	table_put(&walk->known, copy, copy);
}

static bool is_dir(DIR *dir, const struct dirent *entry)
{
	struct stat status;

	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type == DT_DIR;
	return fstatat(dirfd(dir), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISDIR(status.st_mode);
}

static char *child_path(const char *parent, const char *name)
{
	return text_equal(parent, ".") ? xstrdup(name) : path_join(parent, name);
}

/* In a .git, only the way to each submodule's config is worth listing. */
static bool is_git_data(const char *parent, const char *name)
{
	if (text_equal(basename(parent), ".git"))
		return !text_equal(name, "modules") && !text_equal(name, "worktrees");
	return text_equal(name, "objects") || text_equal(name, "refs") ||
	       text_equal(name, "logs") || text_equal(name, "lfs");
}

static void list_entries(struct secret_walk *walk, const char *parent, DIR *dir)
{
	AUTO_FREE char *whole = xasprintf("%s/%s/", walk->top, parent);
	bool is_in_git = strstr(whole, "/.git/");

	for (const struct dirent *entry; (entry = readdir(dir));) {
		const char *name = entry->d_name;

		if (is_dir(dir, entry)) {
			if (text_equal(name, ".") || text_equal(name, "..") || is_skipped(name) ||
			    (is_in_git && is_git_data(parent, name)))
				continue;
			AUTO_FREE char *path = child_path(parent, name);

			add_dir(walk, path);
			continue;
		}
		bool is_config = is_in_git && (text_equal(name, "config") ||
					       text_equal(name, "config.worktree"));
		enum secret_format format = is_config ? SECRET_FORMAT_INI : secret_format_of(name);

		if (format != SECRET_FORMAT_NONE) {
			AUTO_FREE char *path = child_path(parent, name);

			walk->found(walk->context, path, format);
		}
	}
}

/* A change within the same tick of the clock would leave the time as it is. */
static bool is_too_recent(const struct timespec *changed)
{
	return clock_unix_ms() - (changed->tv_sec * SECOND_MS + changed->tv_nsec / 1000000) < 20;
}

static void list_dir(struct secret_walk *walk, int top, size_t index)
{
	struct walked_dir *walked = &walk->dirs[index];
	AUTO_CLOSE int fd =
		openat(top, walked->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	DIR *dir = fd >= 0 && fstat(fd, &status) == 0 ? fdopendir(fd) : NULL;

	if (!dir)
		return;
	fd = -1;
	walked->changed = is_too_recent(&status.st_ctim) ? (struct timespec){ 0 } : status.st_ctim;
	list_entries(walk, walked->path, dir);
	closedir(dir);
}

static bool has_changed(int top, const struct walked_dir *walked)
{
	struct stat status;

	return fstatat(top, walked->path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       (status.st_ctim.tv_sec != walked->changed.tv_sec ||
		status.st_ctim.tv_nsec != walked->changed.tv_nsec);
}

void secret_walk_update(struct secret_walk *walk)
{
	AUTO_CLOSE int top = open(walk->top, O_PATH | O_DIRECTORY | O_CLOEXEC);
	int64_t started = clock_ms();
	bool is_full = started >= walk->next_full_check;
	size_t old_count = walk->count;

	add_dir(walk, ".");
	for (size_t i = 0; i < (is_full ? old_count : MIN(old_count, ALWAYS_CHECKED)); i++)
		if (has_changed(top, &walk->dirs[i]))
			list_dir(walk, top, i);
	for (size_t i = old_count; i < walk->count; i++)
		list_dir(walk, top, i);
	if (is_full)
		walk->next_full_check =
			clock_ms() + MIN((clock_ms() - started + 1) * PAUSE_FACTOR, SECOND_MS);
}

void secret_walk_release(struct secret_walk *walk)
{
	for (size_t i = 0; i < walk->count; i++)
		free(walk->dirs[i].path);
	free(walk->dirs);
	free(walk->top);
	table_release(&walk->known);
}
