#include "sandbox/placeholder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "sandbox/internal.h"

/* Follows no link, since a check may have planted one. */
static int open_parent(const char *path)
{
	AUTO_FREE char *dir = xstrndup(path, (size_t)(basename(path) - path));

	return sandbox_open_planned(dir);
}

static void make(const char *path, bool is_dir, size_t names)
{
	AUTO_FREE char *above = xstrndup(path, (size_t)(basename(path) - path - 1));
	const char *name = basename(path);

	if (names > 1)
		make(above, true, names - 1);
	AUTO_CLOSE int dir = open_parent(path);

	if ((is_dir ? mkdirat(dir, name, 0777) : mknodat(dir, name, S_IFREG | 0666, 0)) == 0)
		utimensat(dir, name, (struct timespec[2]){ 0 }, AT_SYMLINK_NOFOLLOW);
}

void placeholders_make(const struct sandbox *sandbox)
{
	for (size_t i = 0; i < sandbox->placeholder_count; i++) {
		const struct placeholder *each = &sandbox->placeholders[i];
		AUTO_FREE char *path = sandbox_locate(sandbox, each->path);

		if (each->made_names > 0)
			make(path, each->is_dir, each->made_names);
	}
}

static void remove_unused(const struct placeholder *placeholder, char *path)
{
	for (size_t removed = 0; removed < placeholder->made_names; removed++) {
		AUTO_CLOSE int dir = open_parent(path);
		bool is_file = removed == 0 && !placeholder->is_dir;
		struct stat status;

		if (fstatat(dir, basename(path), &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    (removed == 0 && status.st_mtime != 0) || (is_file && status.st_size > 0) ||
		    unlinkat(dir, basename(path), is_file ? 0 : AT_REMOVEDIR) < 0)
			return;
		*strrchr(path, '/') = '\0';
	}
}

void placeholders_remove_unused(const struct sandbox *sandbox)
{
	for (size_t i = 0; i < sandbox->placeholder_count; i++) {
		AUTO_FREE char *path = sandbox_locate(sandbox, sandbox->placeholders[i].path);

		remove_unused(&sandbox->placeholders[i], path);
	}
}
