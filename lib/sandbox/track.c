#include "sandbox/track.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/table.h"
#include "base/text.h"

struct tracker {
	const struct sandbox *sandbox;
	int log;
	struct table logged; /* the records so far */
};

/* What a call does with a path, and which of its arguments, from 1, tell of that. */
static const struct path_syscall {
	int call;
	unsigned dir, path, flags;
	int fixed_flags;
} path_syscalls[] = {
	{ SCMP_SYS(open), .path = 1, .flags = 2 },
	{ SCMP_SYS(openat), .dir = 1, .path = 2, .flags = 3 },
	{ SCMP_SYS(openat2), .dir = 1, .path = 2, .fixed_flags = O_RDONLY },
	{ SCMP_SYS(creat), .path = 1, .fixed_flags = O_TRUNC },
	{ SCMP_SYS(execve), .path = 1, .fixed_flags = O_RDONLY },
	{ SCMP_SYS(execveat), .dir = 1, .path = 2, .fixed_flags = O_RDONLY },
	{ SCMP_SYS(rename), .path = 1, .fixed_flags = O_RDONLY },
	{ SCMP_SYS(rename), .path = 2, .fixed_flags = O_TRUNC },
	{ SCMP_SYS(renameat), .dir = 1, .path = 2, .fixed_flags = O_RDONLY },
	{ SCMP_SYS(renameat), .dir = 3, .path = 4, .fixed_flags = O_TRUNC },
	{ SCMP_SYS(renameat2), .dir = 1, .path = 2, .fixed_flags = O_RDONLY },
	{ SCMP_SYS(renameat2), .dir = 3, .path = 4, .fixed_flags = O_TRUNC },
};

/* These take the descriptor of a directory. Opening one does not yet list it. */
static const int listing_syscalls[] = { SCMP_SYS(getdents), SCMP_SYS(getdents64) };

static int add_rule(scmp_filter_ctx filter, const struct path_syscall *use)
{
	if (use->call < 0)
		return 0;
	if (!use->flags)
		return seccomp_rule_add(filter, SCMP_ACT_NOTIFY, use->call, 0);
	return seccomp_rule_add(
		filter, SCMP_ACT_NOTIFY, use->call, 1,
		SCMP_CMP(use->flags - 1, SCMP_CMP_MASKED_EQ, O_DIRECTORY | O_PATH, 0));
}

int tracker_add_rules(scmp_filter_ctx filter)
{
	int status = 0;

	for (size_t i = 0; i < COUNT_OF(path_syscalls); i++)
		status = status ?: add_rule(filter, &path_syscalls[i]);
	for (size_t i = 0; i < COUNT_OF(listing_syscalls); i++)
		status = status ?: add_rule(filter, &(struct path_syscall){ listing_syscalls[i] });
	return status;
}

struct tracker *tracker_new(const struct sandbox *sandbox, int log)
{
	struct tracker *tracker = xmalloc(sizeof *tracker);

	*tracker = (struct tracker){ .sandbox = sandbox, .log = log };
	return tracker;
}

static int log_record(struct tracker *tracker, enum track_kind kind, const char *version,
		      const char *path)
{
	AUTO_FREE char *record = xasprintf("%c%s %s", kind, version, path);
	size_t size = strlen(record) + 1;

	if (table_get(&tracker->logged, record))
		return 0;
	if (write(tracker->log, record, size) != (ssize_t)size)
		return -1;
	const char *key = TAKE(record);

	table_put(&tracker->logged, key, key);
	return 0;
}

/* The path is absolute and tidy. `status` is NULL if there is no such file yet. */
static int log_file(struct tracker *tracker, enum track_kind kind, const char *path,
		    const struct stat *status)
{
	const struct sandbox *sandbox = tracker->sandbox;
	bool is_ours = path_is_within(path, sandbox->repository);

	if (!is_ours && !path_is_within_any(path, &sandbox->granted))
		return 0;
	AUTO_FREE char *version = kind == TRACK_LIST ? xasprintf("%" PRId64, clock_unix_ms()) :
				  status	     ? file_version(status) :
						       xstrdup("");
	AUTO_FREE char *name = is_ours ? path_relative(path, sandbox->workspace) : xstrdup(path);

	return log_record(tracker, kind, version, name);
}

static bool read_link(const char *link, char target[PATH_MAX])
{
	ssize_t length = readlink(link, target, PATH_MAX - 1);

	target[MAX(length, 0)] = '\0';
	return length > 0;
}

static int log_creation(struct tracker *tracker, const char *named)
{
	const char *name = strrchr(named, '/');
	AUTO_FREE char *dir = xstrndup(named, (size_t)(name - named));
	AUTO_FREE char *real = realpath(dir, NULL);
	AUTO_FREE char *path = real ? xasprintf("%s%s", real, name) : NULL;

	return path ? log_file(tracker, TRACK_REPLACE, path, NULL) : 0;
}

static int log_open(struct tracker *tracker, const char *named, int flags)
{
	AUTO_CLOSE int file = open(named, O_PATH);
	char real[PATH_MAX];
	struct stat status;

	if (file < 0)
		return errno == ENOENT && flags & (O_CREAT | O_TRUNC) ?
			       log_creation(tracker, named) :
			       0;
	if (fstat(file, &status) < 0 || !S_ISREG(status.st_mode) ||
	    !read_link(caller_own_link(file).path, real))
		return 0;
	if (flags & O_TRUNC)
		return log_file(tracker, TRACK_REPLACE, real, &status);
	if ((flags & O_ACCMODE) == O_WRONLY)
		return 0;
	/* A link on the way counts too, since its target may change. */
	if (!text_equal(named, real) && !strstr(named, "/../") &&
	    log_file(tracker, TRACK_READ, named, &status) < 0)
		return -1;
	return log_file(tracker, TRACK_READ, real, &status);
}

/* The absolute path that a call names, with no empty or "." parts; or NULL, with errno. */
static char *find_path(const struct caller *caller, const struct path_syscall *use)
{
	const struct seccomp_notif *call = &caller->call;
	int dir = use->dir ? (int)call->data.args[use->dir - 1] : AT_FDCWD;
	char given[PATH_MAX], base[PATH_MAX] = "";
	AUTO_BUF struct buf path = { 0 };

	if (caller_read_text(caller, call->data.args[use->path - 1], given, sizeof given) < 0 ||
	    (given[0] != '/' && !read_link(caller_link(caller, dir).path, base)))
		return NULL;
	char *rest = (char *)text_after(given, "/proc/self/") ?: given;

	if (rest != given)
		buf_printf(&path, "/proc/%u", call->pid);
	buf_puts(&path, text_equal(base, "/") ? "" : base);
	bool is_real = rest == given; /* so far: no link is on the way, so ".." can be undone */

	for (const char *name; (name = strsep(&rest, "/"));) {
		if (is_real && text_equal(name, "..") && strchr(path.data, '/')) {
			buf_truncate(&path, (size_t)(strrchr(path.data, '/') - path.data));
		} else if (*name && !text_equal(name, ".")) {
			buf_printf(&path, "/%s", name);
			is_real = false;
		}
	}
	return path.length > 0 && path.data[0] == '/' ? buf_detach(&path) : (errno = ENOENT, NULL);
}

/* A worker that runs commands is not dumpable, so we cannot read its memory. It reports its own
 * reads instead. */
static bool is_worker(unsigned pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%u/comm", pid);
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	char name[32] = "";

	return fd >= 0 && read(fd, name, sizeof name - 1) > 0 && text_equal(name, WORKER_NAME "\n");
}

static int log_use(struct tracker *tracker, const struct caller *caller,
		   const struct path_syscall *use)
{
	const struct seccomp_notif *call = &caller->call;
	AUTO_FREE char *path = find_path(caller, use);

	if (path)
		return log_open(tracker, path,
				use->flags ? (int)call->data.args[use->flags - 1] :
					     use->fixed_flags);
	/* In these cases nothing is missed: the call will fail, or its process has gone. */
	if (errno == EFAULT || errno == ENOENT || errno == ENAMETOOLONG || errno == ESRCH ||
	    is_worker(call->pid) || !caller_is_waiting(caller))
		return 0;
	return log_record(tracker, TRACK_UNSEEN, "", "");
}

/* A worker lists the project to set up its sandbox, which the model never sees. A process that we
 * cannot look into has been logged as unseen, for the files that it opened. */
static int log_listing(struct tracker *tracker, const struct caller *caller)
{
	char dir[PATH_MAX];

	if (is_worker(caller->call.pid) ||
	    !read_link(caller_link(caller, (int)caller->call.data.args[0]).path, dir))
		return 0;
	return log_file(tracker, TRACK_LIST, dir, NULL);
}

int tracker_log(struct tracker *tracker, const struct caller *caller)
{
	const struct seccomp_notif *call = &caller->call;

	/* A 32-bit program, which runs only without a sandbox. Its calls have other numbers. */
	if (call->data.arch != seccomp_arch_native())
		return log_record(tracker, TRACK_UNSEEN, "", "");
	for (size_t i = 0; i < COUNT_OF(path_syscalls); i++)
		if (path_syscalls[i].call == call->data.nr &&
		    log_use(tracker, caller, &path_syscalls[i]) < 0)
			return -1;
	for (size_t i = 0; i < COUNT_OF(listing_syscalls); i++)
		if (listing_syscalls[i] == call->data.nr)
			return log_listing(tracker, caller);
	return 0;
}
