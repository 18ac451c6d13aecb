#include "base/repository.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/file_status.h"
#include "base/path.h"
#include "base/text.h"

/* git passes over a directory that is no repository, but stops at any file named .git. */
static bool has_git(const char *dir)
{
	AUTO_FREE char *path = path_join(dir, ".git");
	struct stat status;
	mode_t mode = stat(path, &status) == 0 ? status.st_mode : 0;

	if (!S_ISDIR(mode))
		return S_ISREG(mode);
	return file_status_in(dir, ".git/HEAD").st_size > 0 &&
	       (file_status_in(dir, ".git/commondir").st_mode ||
		(file_status_in(dir, ".git/objects").st_mode &&
		 file_status_in(dir, ".git/refs").st_mode));
}

static bool is_ceiling(const char *dir)
{
	AUTO_FREE char *list = xstrdup(getenv("GIT_CEILING_DIRECTORIES") ?: "");

	for (char *rest = list, *entry; (entry = strsep(&rest, ":"));) {
		AUTO_FREE char *real = entry[0] == '/' ? realpath(entry, NULL) : NULL;

		if (text_equal(real, dir))
			return true;
	}
	return false;
}

static bool may_cross_file_systems(void)
{
	const char *value = getenv("GIT_DISCOVERY_ACROSS_FILESYSTEM") ?: "";

	return strtol(value, NULL, 10) != 0 || strcasecmp(value, "true") == 0 ||
	       strcasecmp(value, "yes") == 0 || strcasecmp(value, "on") == 0;
}

char *repository_top(const char *dir, const char *home)
{
	AUTO_FREE char *top = xstrdup(dir);
	struct stat status = file_status_in(top, ".");

	while (!has_git(top)) {
		struct stat inner = status;

		*strrchr(top, '/') = '\0';
		if (!top[0] || path_is_within(home ?: "/", top) || is_ceiling(top))
			return NULL;
		status = file_status_in(top, ".");
		if (inner.st_mode && status.st_dev != inner.st_dev && !may_cross_file_systems())
			return NULL;
	}
	return status.st_mode & S_ISVTX && !text_equal(top, dir) ? NULL : TAKE(top);
}
