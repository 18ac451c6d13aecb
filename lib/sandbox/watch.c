#include "sandbox/watch.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "sandbox/internal.h"

/* A small file is compared by its bytes, so that touching it is no change. A larger one is compared
 * by its inode and change time. */
#define BYTES_MAX (64 * KIB)
#define STATE_MAX (4 * MIB)
enum { DEPTH_MAX = 32 };

static void describe(struct buf *state, const struct sandbox *sandbox, const char *path, int depth);

static int counts(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	/* Git never runs its sample hooks, and they would be most of what there is to read. */
	return !text_equal(suffix, ".sample") && !text_equal(entry->d_name, ".") &&
	       !text_equal(entry->d_name, "..");
}

static void describe_dir(struct buf *state, const struct sandbox *sandbox, const char *path,
			 int depth)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(path, &entries, counts, alphasort);

	if (count < 0)
		buf_puts(state, "unreadable");
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *inner = path_join(path, entries[i]->d_name);

		describe(state, sandbox, inner, depth + 1);
		free(entries[i]);
	}
}

static void describe(struct buf *state, const struct sandbox *sandbox, const char *path, int depth)
{
	struct stat status;

	if (strings_contain(&sandbox->run_files, path) || lstat(path, &status) < 0)
		return;
	if (S_ISDIR(status.st_mode) && depth < DEPTH_MAX) {
		describe_dir(state, sandbox, path, depth);
		return;
	}
	size_t size = (size_t)status.st_size;
	ssize_t got = -1;

	buf_append(state, path, strlen(path) + 1);
	buf_printf(state, "%o %zu ", status.st_mode & (S_IFMT | S_IXUSR), size);
	if (S_ISLNK(status.st_mode)) {
		got = readlink(path, buf_reserve(state, PATH_MAX), PATH_MAX);
	} else if (S_ISREG(status.st_mode) && size <= BYTES_MAX && state->length < STATE_MAX) {
		AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

		got = fd < 0 ? -1 : read(fd, buf_reserve(state, size), size);
	}
	if (got >= 0)
		buf_advance(state, (size_t)got);
	else
		buf_printf(state, "%ju %jd.%ld", (uintmax_t)status.st_ino,
			   (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

static void describe_control(struct buf *state, const struct sandbox *sandbox, const char *path)
{
	AUTO_FREE char *located = sandbox_locate(sandbox, path);

	describe(state, sandbox, located, 0);
}

static void add(struct control_watch *watch, const struct sandbox *sandbox, const char *path)
{
	size_t count = watch->paths.count;

	if (!sandbox_may_write(sandbox, path))
		return;
	describe_control(PUSH(watch->states, count), sandbox, path);
	strings_add(&watch->paths, path);
}

void control_watch_start(struct control_watch *watch, const struct sandbox *sandbox)
{
	for (size_t i = 0; sandbox->tier != TIER_NONE && i < sandbox->controls.count; i++) {
		const char *path = sandbox->controls.items[i];
		AUTO_FREE char *real = realpath(path, NULL);

		/* A read-only mount cannot protect a link or a missing file. */
		if (!text_equal(path, real))
			add(watch, sandbox, path);
		if (real && sandbox->tier == TIER_LANDLOCK)
			add(watch, sandbox, real);
	}
}

int control_watch_check(const struct control_watch *watch, const struct sandbox *sandbox,
			struct error *why)
{
	for (size_t i = 0; i < watch->paths.count; i++) {
		const struct buf *before = &watch->states[i];
		AUTO_BUF struct buf now = { 0 };

		describe_control(&now, sandbox, watch->paths.items[i]);
		if (now.length == before->length &&
		    memcmp(buf_text(&now), buf_text(before), now.length) == 0)
			continue;
		AUTO_FREE char *name = sandbox_rewrite_paths(sandbox, watch->paths.items[i]);
		bool is_copy = sandbox->scratch_copy || sandbox->is_moved;

		return error_set(why, FAULT_PROTECTED_FILE_CHANGED,
				 "%s is protected, and was changed during the run; %s", name,
				 is_copy ? "the copy has been thrown away" :
					   "inspect it before you run git or an agent here");
	}
	return 0;
}

static bool is_guarded_by_mount(const struct sandbox *sandbox, const struct path_rule *rule)
{
	if (rule->kind == PATH_RULE_PROTECTED)
		return sandbox_may_write(sandbox, rule->path);
	return (rule->kind == PATH_RULE_SECRET || rule->kind == PATH_RULE_HIDDEN) &&
	       (sandbox_rules_cover(sandbox, rule->path, PATH_RULE_SYSTEM, PATH_RULE_SYSTEM) ||
		sandbox_rules_cover(sandbox, rule->path, PATH_RULE_READABLE, PATH_RULE_WRITABLE));
}

bool control_watch_mounts_lost(struct control_watch *watch, const struct sandbox *sandbox)
{
	AUTO_BUF struct buf before = watch->mounted;

	watch->mounted = (struct buf){ 0 };
	for (size_t i = 0; sandbox->tier == TIER_NAMESPACES && i < sandbox->rule_count; i++) {
		const struct path_rule *rule = &sandbox->rules[i];
		AUTO_FREE char *path = sandbox_locate(sandbox, rule->path);
		struct statx file;

		if (is_guarded_by_mount(sandbox, rule) &&
		    statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME, &file) == 0)
			buf_printf(&watch->mounted, "%llu %lld.%u ", file.stx_ino,
				   file.stx_btime.tv_sec, file.stx_btime.tv_nsec);
	}
	return !text_equal(buf_text(&before), buf_text(&watch->mounted));
}

void control_watch_release(struct control_watch *watch)
{
	buf_release(&watch->mounted);
	for (size_t i = 0; i < watch->paths.count; i++)
		buf_release(&watch->states[i]);
	free(watch->states);
	strings_release(&watch->paths);
}
