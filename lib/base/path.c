#include "base/path.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

char *path_relative(const char *path, const char *dir)
{
	AUTO_FREE char *shared = xstrdup(text_equal(dir, "/") ? "" : dir);
	AUTO_BUF struct buf way = { 0 };

	for (; *shared && !path_is_within(path, shared); *strrchr(shared, '/') = '\0')
		buf_puts(&way, "/..");
	buf_puts(&way, path + strlen(shared));
	return xstrdup(way.length > 1 ? way.data + 1 : ".");
}

char *path_join(const char *dir, const char *path)
{
	if (path[0] == '/')
		return xstrdup(path);
	return xasprintf("%s/%s", text_equal(dir, "/") ? "" : dir, path);
}

char *path_from_relative(const char *dir, const char *path)
{
	if (path[0] == '/')
		return xstrdup(path);
	AUTO_FREE char *start = xstrdup(text_equal(dir, "/") ? "" : dir);

	for (; text_after(path, "../") && strchr(start, '/'); path += strlen("../"))
		*strrchr(start, '/') = '\0';
	return xasprintf("%s/%s", start, path);
}

bool path_is_within_any(const char *path, const struct strings *dirs)
{
	for (size_t i = 0; i < dirs->count; i++)
		if (path_is_within(path, dirs->items[i]))
			return true;
	return false;
}

bool path_is_within(const char *path, const char *dir)
{
	const char *rest = text_after(path, dir);

	return rest && (*rest == '\0' || *rest == '/' || text_equal(dir, "/"));
}

char *path_with_home(const char *path)
{
	const char *home = getenv("HOME");
	bool in_home = home && path[0] == '~' && (path[1] == '/' || !path[1]);

	return in_home ? xasprintf("%s%s", home, path + 1) : xstrdup(path);
}

char *path_installed(const char *relative, struct error *why)
{
	char program[PATH_MAX] = "";

	if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) {
		error_sys(why, FAULT_BAD_CONFIG, "cannot find this program through /proc/self/exe");
		return NULL;
	}
	/* The program is PREFIX/bin/NAME. */
	*strrchr(program, '/') = '\0';
	*(strrchr(program, '/') ?: program) = '\0';
	return xasprintf("%s/%s", program, relative);
}

char *path_bundled(const char *name)
{
	/* Only contrib/bundle/start.c defines this. */
	extern const char agentpipe_runtime[] __attribute__((weak, visibility("default")));

	if (!agentpipe_runtime)
		return NULL;
	return name[0] ? path_join(agentpipe_runtime, name) : xstrdup(agentpipe_runtime);
}

char *path_user_dir(enum user_dir kind)
{
	static const struct {
		const char *variable, *below_home;
	} dirs[] = {
		[USER_CONFIG] = { "XDG_CONFIG_HOME", ".config" },
		[USER_STATE] = { "XDG_STATE_HOME", ".local/state" },
		[USER_CACHE] = { "XDG_CACHE_HOME", ".cache" },
	};
	const char *chosen = getenv(dirs[kind].variable), *home = getenv("HOME");

	if (chosen && chosen[0] == '/')
		return xasprintf("%s/agentpipe", chosen);
	if (home && home[0] == '/')
		return xasprintf("%s/%s/agentpipe", home, dirs[kind].below_home);
	return NULL;
}

bool path_is_stdin(const char *path)
{
	return text_equal(path, "-") || text_equal(path, "/dev/stdin") ||
	       text_equal(path, "/dev/fd/0") || text_equal(path, "/proc/self/fd/0");
}
