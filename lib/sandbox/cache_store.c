#include "sandbox/cache_store.h"

#include <fcntl.h>
#include <fts.h>
#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/file_status.h"
#include "base/lock.h"
#include "base/size.h"
#include "base/text.h"
#include "sandbox/git_config.h"
#include "sandbox/internal.h"

enum { NAME_LENGTH = 32, HOMES_MAX = 1024, PRUNE_INTERVAL_S = 600, LOWEST_PRIORITY = 19 };
#define SIZE_DEFAULT "10G"
#define REMOVED ".removed"

static int64_t size_limit(void)
{
	const char *given = getenv("AGENT_BUILD_CACHE_SIZE");
	int64_t size = size_parse(given && given[0] ? given : SIZE_DEFAULT);

	if (size < 0)
		log_warn("AGENT_BUILD_CACHE_SIZE is not a size such as 500M; using " SIZE_DEFAULT);
	return size < 0 ? size_parse(SIZE_DEFAULT) : size;
}

static int open_file(const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);

	return open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

static void touch(const char *dir, const char *name)
{
	AUTO_CLOSE int fd = open_file(dir, name);

	futimens(fd, NULL);
}

/* The store has one lock file, with a byte for each home of each scope. So a scope can be locked
 * before it is made, and while it is removed. */
static bool lock_homes(int fd, const char *scope, int first, int count)
{
	AUTO_FREE char *start = xstrndup(strrchr(scope, '/') + 1, 12);
	struct lock lock = { .kind = LOCK_RANGE,
			     .start = strtoll(start, NULL, 16) * HOMES_MAX + first,
			     .length = count };

	return lock_take(fd, scope, lock, &(struct error){ 0 }) > 0;
}

/* Pruning. The run may end at any step of it, and the next one goes on from there. */

/* Takes a scope out of use at once, unless it is in use. */
static bool retire(const char *store, const char *scope)
{
	AUTO_CLOSE int lock = open_file(store, "lock");
	AUTO_FREE char *name = xasprintf("%s.%d" REMOVED, scope, getpid());

	return lock_homes(lock, scope, 0, HOMES_MAX) && rename(scope, name) == 0;
}

static void remove_retired(const char *store)
{
	AUTO(globfree) glob_t found = { 0 };

	if (chdir(store) == 0)
		glob("*" REMOVED, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		file_remove_tree(found.gl_pathv[i]);
}

static int64_t measure(const char *dir)
{
	FTS *walk = fts_open((char *[]){ (char *)dir, NULL }, FTS_PHYSICAL | FTS_XDEV, NULL);
	int64_t bytes = 0;

	if (!walk)
		return 0;
	for (const FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info != FTS_DP && entry->fts_info != FTS_NS)
			bytes += entry->fts_statp->st_blocks * S_BLKSIZE;
	fts_close(walk);
	return bytes;
}

/* As last measured, or -1. */
static int64_t recorded_size(const char *scope)
{
	AUTO_FREE char *path = path_join(scope, "size");
	AUTO_BUF struct buf text = { 0 };

	return file_read(path, &text, KIB, &(struct error){ 0 }) < 0 ? -1 : size_parse(text.data);
}

/* A scope that is in use may still grow, so it counts as used after it was measured. */
static int64_t current_size(const char *store, const char *scope)
{
	if (file_status_in(scope, "size").st_mtime > file_status_in(scope, "used").st_mtime)
		return MAX(recorded_size(scope), 0);
	int lock = open_file(store, "lock");
	bool is_idle = lock_homes(lock, scope, 0, HOMES_MAX);

	close_fd(&lock);
	int64_t size = measure(scope);
	AUTO_FREE char *path = path_join(scope, "size");
	AUTO_FREE char *text = xasprintf("%jd", (intmax_t)size);

	file_replace_private(path, text, strlen(text), &(struct error){ 0 });
	if (!is_idle)
		touch(scope, "used");
	return size;
}

static int most_recent_first(const void *first, const void *second)
{
	time_t a = file_status_in(*(char *const *)first, "used").st_mtime;
	time_t b = file_status_in(*(char *const *)second, "used").st_mtime;

	return (a < b) - (a > b);
}

static void prune(const char *store, int64_t limit)
{
	AUTO_CLOSE int pruning = open_file(store, "pruned");
	AUTO(globfree) glob_t found = { 0 };
	int64_t total = 0;

	if (lock_take(pruning, store, (struct lock){ 0 }, &(struct error){ 0 }) <= 0)
		return;
	remove_retired(store);
	if (chdir(store) == 0 && glob("./*/", 0, NULL, &found) == 0)
		qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, most_recent_first);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_FREE char *scope = realpath(found.gl_pathv[i], NULL);

		if (!scope || strlen(scope) != strlen(store) + 1 + NAME_LENGTH)
			continue;
		int64_t size = current_size(store, scope);

		if (total + size <= limit || !retire(store, scope))
			total += size;
	}
	remove_retired(store);
	futimens(pruning, NULL);
}

static void start_pruning(const char *store, int64_t limit)
{
	pid_t parent = getpid();

	if (fork() != 0)
		return;
	closefrom(0);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent) {
		setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
		prune(store, limit);
	}
	_exit(EXIT_DONE);
}

static void prune_if_due(const char *store, int64_t limit)
{
	time_t pruned = file_status_in(store, "pruned").st_mtime;

	if (!pruned)
		touch(store, "pruned");
	else if (imaxabs(time(NULL) - pruned) > PRUNE_INTERVAL_S)
		start_pruning(store, limit);
}

/* Opening. */

/* CI clones different repositories at one path, so the path alone does not name one. */
static void identify_repository(const struct sandbox *sandbox, struct buf *identity)
{
	const char *dir = sandbox->git_common ?: sandbox->moved_from ?: sandbox->repository;
	AUTO_FREE char *path = path_join(dir, "config");
	AUTO_GIT_CONFIG struct git_config config = { 0 };
	struct statx status = { 0 };

	if (sandbox->git_common)
		git_config_read(&config, path);
	const char *url = git_config_get(&config, "remote", "origin", "url");

	/* The part before an @ is a credential, which differs from job to job. */
	if (url)
		buf_printf(identity, "%s\n%s\n", dir, strrchr(url, '@') ?: url);
	else if (statx(AT_FDCWD, dir, 0, STATX_INO | STATX_BTIME, &status) == 0)
		buf_printf(identity, "%s\n%llu %lld.%u\n", dir, status.stx_ino,
			   status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

/* A run that may not write, as a review of a stranger's branch, must plant nothing for one that
 * may. A run with --hide must not find what another has built from the hidden files. */
static char *find_scope(const struct sandbox *sandbox, const char *store)
{
	AUTO_BUF struct buf identity = { 0 };

	identify_repository(sandbox, &identity);
	if (identity.length == 0)
		return NULL;
	buf_printf(&identity, "%d\n", sandbox->mode);
	for (size_t i = 0; i < sandbox->rule_count; i++) {
		const char *path = sandbox->rules[i].path;

		if (sandbox->rules[i].kind == PATH_RULE_HIDDEN && !sandbox->rules[i].spares_checks)
			buf_printf(&identity, "%s\n",
				   text_after(path, sandbox->repository) ?: path);
	}
	return xasprintf("%s/%.*s", store, NAME_LENGTH,
			 digest_of(identity.data, identity.length).text);
}

/* Under sudo, HOME may be another user's, who could not remove what we made there. */
static bool may_make(const char *path)
{
	AUTO_FREE char *existing = xstrdup(path);
	struct stat status = { 0 };

	while (stat(existing, &status) < 0 && strrchr(existing, '/') > existing)
		*strrchr(existing, '/') = '\0';
	return status.st_uid == geteuid() || status.st_mode & S_IWOTH;
}

bool cache_path_is_untrusted(const struct sandbox *sandbox, const char *path)
{
	return sandbox_may_write(sandbox, path) || path_is_within(path, sandbox->repository) ||
	       (sandbox->moved_from && path_is_within(path, sandbox->moved_from));
}

static bool is_out_of_reach(const struct sandbox *sandbox, const char *path)
{
	return !cache_path_is_untrusted(sandbox, path) &&
	       !sandbox_rules_cover(sandbox, path, PATH_RULE_HIDDEN, PATH_RULE_HIDDEN);
}

static char *find_store(const struct sandbox *sandbox)
{
	AUTO_FREE char *ours = path_user_dir(USER_CACHE);
	AUTO_FREE char *path = ours ? path_join(ours, "builds") : NULL;

	if (!path || !is_out_of_reach(sandbox, path) || !may_make(path) ||
	    file_make_dirs(path, 0700, &(struct error){ 0 }) < 0)
		return NULL;
	AUTO_FREE char *real = realpath(path, NULL);
	struct stat status;

	/* Maven splits its options at blanks. */
	if (!real || !is_out_of_reach(sandbox, real) || strpbrk(real, " \t\n:") ||
	    stat(real, &status) < 0 || status.st_uid != geteuid() ||
	    (status.st_mode & (S_IRWXG | S_IRWXO) && chmod(real, 0700) < 0))
		return NULL;
	return TAKE(real);
}

int cache_scope_open(struct cache_scope *scope, const struct sandbox *sandbox)
{
	static bool is_first = true;
	int64_t limit = size_limit();
	AUTO_FREE char *store = limit > 0 ? find_store(sandbox) : NULL;
	AUTO_FREE char *dir = store ? find_scope(sandbox, store) : NULL;

	if (!dir)
		return -1;
	/* A scope that is too large by itself is in use whenever its own runs prune. */
	if (is_first && recorded_size(dir) > limit)
		retire(store, dir);
	AUTO_CLOSE int lock = open_file(store, "lock");
	int home = 0;

	while (home < HOMES_MAX && !lock_homes(lock, dir, home, 1))
		home++;
	if (home == HOMES_MAX || file_make_dirs(dir, 0700, &(struct error){ 0 }) < 0)
		return -1;
	touch(dir, "used");
	if (is_first)
		prune_if_due(store, limit);
	is_first = false;
	*scope = (struct cache_scope){ TAKE(dir), TAKE_FD(lock), home };
	return 0;
}
