#include "common/target.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

void place_release(struct place *place)
{
	free(place->path);
	free(place->name);
}

/* The path without its last name; "." and "/" are their own parents. */
static char *parent_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? xstrndup(path, slash == path ? 1 : (size_t)(slash - path)) : xstrdup(".");
}

/* The absolute path, with the links among its directories resolved as far as they exist. */
static char *resolve(const char *path)
{
	struct stat status;
	bool is_dir = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
	char *resolved = is_dir ? realpath(path, NULL) : NULL;
	AUTO_FREE char *parent = parent_of(path);

	if (resolved || text_equal(parent, path))
		return resolved ? resolved : xstrdup(path);
	const char *name = basename(path);
	AUTO_FREE char *dir = resolve(parent);

	if (!*name || text_equal(name, "."))
		return TAKE(dir);
	if (text_equal(name, ".."))
		return parent_of(dir);
	return xasprintf("%s/%s", text_equal(dir, "/") ? "" : dir, name);
}

static void choose_name(struct place *place, const char *given)
{
	AUTO_FREE char *resolved = resolve(given);
	AUTO_FREE char *workspace = getcwd(NULL, 0);

	place->is_outside = !workspace || !path_is_within(resolved, workspace);
	if (place->is_outside) {
		place->name = xstrdup(given);
		return;
	}
	const char *inside = resolved + strlen(workspace);

	inside += *inside == '/';
	place->name = xstrdup(*inside ? inside : ".");
}

int place_from_call(struct place *place, const struct tool *tool, struct error *why)
{
	return place_from_argument(place, tool, "path", why);
}

int place_from_argument(struct place *place, const struct tool *tool, const char *argument,
			struct error *why)
{
	const char *given = json_get_string_or(tool->arguments, argument, "");
	const char *rest = text_after(given, "$TMPDIR"), *temporary = getenv("TMPDIR");

	if (json_has_nul(given))
		return error_set(why, FAULT_BAD_INPUT,
				 "a path cannot hold a NUL character (U+0000)");
	if (strlen(given) >= PATH_MAX)
		return error_set(why, FAULT_BAD_INPUT, "the path is longer than %d bytes",
				 PATH_MAX - 1);
	if (text_after(given, "~/") || text_equal(given, "~"))
		return error_set(why, FAULT_BAD_INPUT,
				 "~ is not expanded here; give an absolute path");
	if (rest && (*rest == '/' || !*rest)) {
		place->path = xasprintf("%s%s", temporary && *temporary ? temporary : "/tmp", rest);
		place->name = xstrdup(given);
	} else {
		place->path = xstrdup(*given ? given : ".");
		choose_name(place, place->path);
	}
	return 0;
}

/* Landlock and seccomp stop an attempt that access(2), going by the modes, would let through. */
static bool modes_allow(const char *path, int attempt)
{
	if (access(path, attempt) == 0)
		return true;
	bool is_missing = errno == ENOENT;
	AUTO_FREE char *parent = parent_of(path);

	return is_missing && !text_equal(parent, path) && modes_allow(parent, attempt);
}

static const char *advise(const struct place *place, int attempt, int cause)
{
	bool is_sandbox = cause == EROFS || cause == EPERM ||
			  (cause == EACCES && modes_allow(place->path, attempt));

	if (is_sandbox && attempt == R_OK)
		return "; the sandbox probably hides it";
	if (is_sandbox && place->is_outside)
		return "; it is outside the workspace, where the sandbox probably forbids writing";
	if (is_sandbox)
		return "; the sandbox probably keeps this path read-only";
	if (cause == ENOENT && place->is_outside)
		return "; it is outside the workspace, where the sandbox may hide it";
	if (cause == ENOENT && attempt == R_OK)
		return "; to see which files there are, call glob with just the pattern *";
	return cause == ENOTDIR ? "; a part of the path is a file" : "";
}

int place_fail(const struct place *place, int attempt, struct error *why)
{
	int cause = errno;

	return error_set(why, FAULT_BAD_INPUT, "cannot %s %.700s: %s%s",
			 attempt == R_OK ? "read" : "write", place->name, strerror(cause),
			 advise(place, attempt, cause));
}

int place_refuse_kind(const struct place *place, const struct stat *status, struct error *why)
{
	if (S_ISDIR(status->st_mode))
		return error_set(why, FAULT_BAD_INPUT,
				 "%s is a folder (directory), not a file; glob lists what it holds",
				 place->name);
	return error_set(why, FAULT_BAD_INPUT, "%s is a %s, not a regular file", place->name,
			 S_ISFIFO(status->st_mode) ? "FIFO" :
			 S_ISSOCK(status->st_mode) ? "socket" :
						     "device");
}

int place_open(const struct place *place, struct stat *status, struct error *why)
{
	if (stat(place->path, status) < 0)
		return place_fail(place, R_OK, why);
	if (!S_ISREG(status->st_mode))
		return place_refuse_kind(place, status, why);
	/* Some files in /proc look regular, yet make a reader wait. */
	int fd = open(place->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	return fd < 0 ? place_fail(place, R_OK, why) : fd;
}
