#include "tools/plugin_dirs.h"

#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "tools/bundle.h"

/* The path or the nearest directory above it that exists, without links. */
static char *nearest_existing(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	char *real = NULL;

	for (char *at = copy; !(real = realpath(at, NULL)) && at[1];)
		at = dirname(at);
	return real ?: xstrdup("/");
}

bool is_in_reach_of_tools(const struct sandbox *sandbox, const char *path)
{
	return path_is_within(path, sandbox->workspace) || sandbox_may_write(sandbox, path);
}

/* Later runs trust the cache. So it is not used if this run's tools could leave something in it,
 * as they could in a CI job that keeps its caches in the checkout. */
static char *find_cache(const struct sandbox *sandbox)
{
	AUTO_FREE char *ours = path_user_dir(USER_CACHE);
	AUTO_FREE char *store = ours ? xasprintf("%s/archives", ours) : NULL;
	AUTO_FREE char *nearest = store ? nearest_existing(store) : NULL;

	if (!store || access(nearest, W_OK | X_OK) < 0 || is_in_reach_of_tools(sandbox, store) ||
	    is_in_reach_of_tools(sandbox, nearest))
		return NULL;
	return TAKE(store);
}

static char *resolve(const char *path, struct error *why)
{
	char *real = realpath(path, NULL);

	if (!real)
		error_sys(why, FAULT_BAD_INPUT, "%s", path);
	return real;
}

char *shelf_dir(struct shelf *shelf, const char *path, struct error *why)
{
	struct stat status;

	if (stat(path, &status) < 0 || S_ISDIR(status.st_mode))
		return resolve(path, why);
	AUTO_FREE char *cache = find_cache(shelf->sandbox);

	if (!cache && !shelf->temp.path && temp_make(&shelf->temp, why) < 0)
		return NULL;
	AUTO_FREE char *copy = bundle_unpack(path, cache ?: shelf->temp.path, why);
	char *dir = copy ? resolve(copy, why) : NULL;

	if (dir)
		sandbox_guard_code(shelf->sandbox, dir);
	return dir;
}

void shelf_release(struct shelf *shelf)
{
	temp_remove(&shelf->temp);
}
