#include "common/target.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "common/hint.h"
#include "common/lookalike.h"
#include "policy/path.h"

void target_release(struct target *target)
{
	free(target->path);
	free(target->name);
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
	return path_join(dir, name);
}

static void choose_name(struct target *target, const char *given)
{
	AUTO_FREE char *resolved = resolve(given);
	AUTO_FREE char *workspace = getcwd(NULL, 0);

	target->is_outside = !workspace || !path_is_within(resolved, workspace);
	target->name = target->is_outside ? xstrdup(given) : path_relative(resolved, workspace);
}

int target_from_call(struct target *target, const struct tool *tool, struct error *why)
{
	return target_from_argument(target, tool, "path", why);
}

int target_from_argument(struct target *target, const struct tool *tool, const char *argument,
			 struct error *why)
{
	const char *given = json_get_string_or(tool->arguments, argument, "");
	const char *rest = text_after(given, "$TMPDIR"), *temporary = getenv("TMPDIR");

	target->tool = tool;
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
		target->path =
			xasprintf("%s%s", temporary && *temporary ? temporary : "/tmp", rest);
		target->name = xstrdup(given);
	} else {
		target->path = xstrdup(*given ? given : ".");
		choose_name(target, target->path);
	}
	return 0;
}

bool target_is_denied(const struct tool *tool, const char *name)
{
	static const enum path_links readings[] = { LINKS_KEPT, LINKS_FOLLOWED };

	if (!tool->rules)
		return false;
	AUTO_FREE char *workspace = getcwd(NULL, 0);
	struct path_context context = { workspace, json_get_string_or(tool->rules, "home", "/") };

	for (size_t i = 0; i < COUNT_OF(readings); i++) {
		AUTO_FREE char *path =
			workspace ? path_locate(&context, workspace, name, readings[i]) : NULL;

		JSON_EACH(pattern, json_get(tool->rules, "deny"))
			if (!path || path_is_denied_by(&context, path, json_string(pattern) ?: "/"))
				return true;
	}
	return false;
}

void target_note_rules(struct tool *tool)
{
	if (tool->rules)
		tool_note(tool, "any file that a deny rule covers is left out");
}

void target_hint_lookalike(const struct target *target)
{
	AUTO_FREE char *real = lookalike_path(
		target->is_outside || *target->name == '$' ? target->path : target->name);
	AUTO_BUF struct buf spelling = { 0 };

	if (!real || target_is_denied(target->tool, real))
		return;
	lookalike_spell(&spelling, real, strlen(real));
	tool_hint(target->tool, "a name that only looks the same exists: %s%s", real,
		  buf_text(&spelling));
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

static const char *hint_for(const struct target *target, int attempt, int cause)
{
	bool is_sandbox = cause == EROFS || cause == EPERM ||
			  (cause == EACCES && modes_allow(target->path, attempt));

	if (is_sandbox && attempt == R_OK)
		return "; the sandbox probably hides it";
	if (is_sandbox && target->is_outside)
		return "; it is outside the workspace, where the sandbox probably forbids writing";
	if (is_sandbox)
		return "; the sandbox probably keeps this path read-only";
	if (cause == ENOENT && target->is_outside)
		return "; it is outside the workspace, where the sandbox may hide it";
	if (cause == ENOENT && attempt == R_OK)
		return "; to see which files there are, call glob with just the pattern *";
	return cause == ENOTDIR ? "; a part of the path is a file" : "";
}

int target_fail(const struct target *target, int attempt, struct error *why)
{
	int cause = errno;

	if (cause == ENOENT && attempt == R_OK && strchr(target->name, '*'))
		tool_hint(target->tool,
			  "a path has no wildcards; they go in glob's `pattern` or grep's `glob`");
	else if (cause == ENOENT && attempt == R_OK)
		target_hint_lookalike(target);
	errno = cause;
	return error_set(why, FAULT_BAD_INPUT, "cannot %s %.700s: %s%s",
			 attempt == R_OK ? "read" : "write", target->name, strerror(cause),
			 hint_for(target, attempt, cause));
}

int target_refuse_kind(const struct target *target, const struct stat *status, struct error *why)
{
	if (S_ISDIR(status->st_mode))
		return error_set(why, FAULT_BAD_INPUT,
				 "%s is a folder (directory), not a file; glob lists what it holds",
				 target->name);
	return error_set(why, FAULT_BAD_INPUT, "%s is a %s, not a regular file", target->name,
			 S_ISFIFO(status->st_mode) ? "FIFO" :
			 S_ISSOCK(status->st_mode) ? "socket" :
						     "device");
}

int target_open(const struct target *target, struct stat *status, struct error *why)
{
	if (stat(target->path, status) < 0)
		return target_fail(target, R_OK, why);
	if (!S_ISREG(status->st_mode))
		return target_refuse_kind(target, status, why);
	/* Some files in /proc look regular, yet make a reader wait. */
	int fd = open(target->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	return fd < 0 ? target_fail(target, R_OK, why) : fd;
}
