#include "base/repository.h"

#include <sys/stat.h>

#include "base/path.h"
#include "base/text.h"

static bool has_git(const char *dir)
{
	AUTO_FREE char *path = path_join(dir, ".git");
	struct stat status;

	return lstat(path, &status) == 0;
}

char *repository_top(const char *dir, const char *home)
{
	AUTO_FREE char *top = xstrdup(dir);
	struct stat status;

	while (!has_git(top)) {
		*strrchr(top, '/') = '\0';
		if (!top[0] || path_is_within(home ?: "/", top))
			return NULL;
	}
	bool is_shared = stat(top, &status) == 0 && status.st_mode & S_ISVTX;

	return is_shared && !text_equal(top, dir) ? NULL : TAKE(top);
}
