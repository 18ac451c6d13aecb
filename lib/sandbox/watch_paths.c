/* Protects one path: by a read-only mount where that works, and else by saving it. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "sandbox/watch_parts.h"

enum { LINKS_MAX = 40 };

char *watch_as_tools_see(const struct sandbox *sandbox, const char *path)
{
	const char *copy = sandbox->scratch_copy;

	return copy && path_is_within(path, copy) ?
		       xasprintf("%s%s", sandbox->repository, path + strlen(copy)) :
		       xstrdup(path);
}

/* The outermost writable directory above a path, which no tool can replace; or NULL. */
static char *writable_top(const struct sandbox *sandbox, const char *path)
{
	AUTO_FREE char *seen = watch_as_tools_see(sandbox, path);
	const char *top = NULL;

	for (size_t i = 0; i < sandbox->rule_count; i++) {
		const struct path_rule *rule = &sandbox->rules[i];

		if ((rule->kind == PATH_RULE_PRODUCTS || rule->kind == PATH_RULE_WRITABLE) &&
		    path_is_within(top ?: seen, rule->path) && !text_equal(seen, rule->path))
			top = rule->path;
	}
	return top ? sandbox_locate(sandbox, top) : NULL;
}

struct path_rule *watch_find_mount(const struct sandbox *sandbox, const char *path)
{
	AUTO_FREE char *seen = watch_as_tools_see(sandbox, path);

	for (size_t i = 0; sandbox->tier == TIER_NAMESPACES && i < sandbox->rule_count; i++)
		if (sandbox->rules[i].kind == PATH_RULE_PROTECTED &&
		    text_equal(seen, sandbox->rules[i].path))
			return access(path, F_OK) == 0 ? &sandbox->rules[i] : NULL;
	return NULL;
}

/* Whether the index may list the path or something below it. An error only decides whether the
 * file is read-only or restored. */
static bool may_be_tracked(const struct control_watch *watch, const char *path)
{
	const struct sandbox *sandbox = watch->sandbox;
	const char *below = text_after(path, watch->checkout);
	AUTO_FREE char *index = path_join(sandbox->git_dir ?: "/dev/null", "index");
	AUTO_CLOSE int fd = open(index, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	enum { VERSION_AT = 7, COMPRESSED = 4 };
	struct stat status;

	if (!below || !below[0] || fstat(fd, &status) < 0 || status.st_size <= VERSION_AT)
		return false;
	size_t size = (size_t)status.st_size;
	char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return true;
	bool is_listed = bytes[VERSION_AT] >= COMPRESSED ||
			 memmem(bytes, size, below + 1, strlen(below + 1));

	munmap(bytes, size);
	return is_listed;
}

static bool holds_lifted(const struct control_watch *watch, const char *path)
{
	AUTO_FREE char *seen = watch_as_tools_see(watch->sandbox, path);

	return sandbox_lifts_within(watch->sandbox, seen);
}

/* Makes an existing file read-only, unless that would get in git's way. */
static void adjust_mount(struct control_watch *watch, const char *path, enum saved_role role,
			 bool may_mount)
{
	struct sandbox *sandbox = watch->sandbox;
	struct stat status;

	if (!watch->temp || sandbox->tier != TIER_NAMESPACES || watch->has_begun ||
	    lstat(path, &status) < 0 || S_ISLNK(status.st_mode))
		return;
	AUTO_FREE char *seen = watch_as_tools_see(sandbox, path);
	bool is_tracked = role == SAVED_TRACKED && may_be_tracked(watch, path);

	if (is_tracked)
		sandbox_remove_protection(sandbox, seen);
	else if (may_mount && !holds_lifted(watch, path) && !watch_find_mount(sandbox, path))
		*PUSH(sandbox->rules, sandbox->rule_count) =
			(struct path_rule){ .path = TAKE(seen), .kind = PATH_RULE_PROTECTED };
}

struct saved_file *watch_protect_exactly(struct control_watch *watch, const char *path,
					 enum saved_role role, bool may_mount)
{
	AUTO_FREE char *top = writable_top(watch->sandbox, path);

	if (!top || strings_contain(&watch->exempt, path))
		return NULL;
	adjust_mount(watch, path, role, may_mount);
	if (may_mount && watch_find_mount(watch->sandbox, path))
		return NULL;
	return saved_tree_add(&watch->tree, top, path, role, watch->has_begun);
}

struct saved_file *watch_protect(struct control_watch *watch, const char *dir, const char *name,
				 enum saved_role role, bool may_mount)
{
	AUTO_BUF struct buf path = { 0 }, rest = { 0 };

	buf_puts(&path, name[0] == '/' ? "" : dir);
	buf_puts(&rest, name);
	for (int links = 0; rest.length > 0 && links < LINKS_MAX;) {
		AUTO_FREE char *next = xstrndup(rest.data, strcspn(rest.data, "/"));
		size_t before = path.length;
		char target[PATH_MAX] = "";

		buf_drop_front(&rest, MIN(strlen(next) + 1, rest.length));
		if (text_equal(next, "..") && before > 0)
			buf_truncate(&path, (size_t)(strrchr(path.data, '/') - path.data));
		if (!next[0] || text_equal(next, ".") || text_equal(next, ".."))
			continue;
		buf_printf(&path, "/%s", next);
		/* A link that appears once tools have run is theirs. */
		if (watch->has_begun || readlink(path.data, target, sizeof target - 1) <= 0)
			continue;
		AUTO_FREE char *remaining = buf_detach(&rest);
		AUTO_FREE char *located = sandbox_locate(watch->sandbox, target);

		watch_protect_exactly(watch, path.data, role == SAVED_TRACKED ? role : SAVED_FIXED,
				      false);
		buf_truncate(&path, target[0] == '/' ? 0 : before);
		buf_printf(&rest, "%s/%s", located, remaining);
		links++;
	}
	AUTO_FREE char *workspace = sandbox_locate(watch->sandbox, watch->sandbox->workspace);

	/* A checkout that names itself as its hooks path would leave nothing to work on. */
	if (path.length == 0 || path_is_within(workspace, path.data))
		return NULL;
	return watch_protect_exactly(watch, path.data, role, may_mount);
}
