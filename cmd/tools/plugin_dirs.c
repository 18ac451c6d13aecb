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

bool plugin_dirs_is_untrusted(const struct sandbox *sandbox, const char *path)
{
	return path_is_within(path, sandbox->workspace) || sandbox_may_write(sandbox, path);
}

/* Later runs load code from the cache. So the cache is not used if this run's tools can write to
 * it, as they can in a CI job that keeps its caches in the checkout. */
static char *find_cache(const struct sandbox *sandbox)
{
	AUTO_FREE char *ours = path_user_dir(USER_CACHE);
	AUTO_FREE char *store = ours ? path_join(ours, "archives") : NULL;
	AUTO_FREE char *nearest = store ? nearest_existing(store) : NULL;

	if (!store || access(nearest, W_OK | X_OK) < 0 ||
	    plugin_dirs_is_untrusted(sandbox, store) || plugin_dirs_is_untrusted(sandbox, nearest))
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

char *plugin_dirs_resolve(struct plugin_dirs *dirs, const char *path, struct error *why)
{
	struct stat status;

	if (stat(path, &status) < 0 || S_ISDIR(status.st_mode))
		return resolve(path, why);
	AUTO_FREE char *cache = find_cache(dirs->sandbox);

	if (!cache && !dirs->temp.path && temp_make(&dirs->temp, why) < 0)
		return NULL;
	AUTO_FREE char *copy = bundle_unpack(path, cache ?: dirs->temp.path, why);
	char *dir = copy ? resolve(copy, why) : NULL;

	if (dir)
		sandbox_guard_code(dirs->sandbox, dir);
	return dir;
}

void plugin_dirs_release(struct plugin_dirs *dirs)
{
	temp_remove(&dirs->temp);
}
