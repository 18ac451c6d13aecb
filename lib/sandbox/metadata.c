#include "sandbox/metadata.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

#include "base/text.h"
#include "sandbox/pty.h"

/* What a call asks for. */
struct change {
	const struct caller *caller;
	const __u64 *values; /* the arguments after those that name the file */
	int file;	     /* with O_PATH */
	struct stat status;
};

static int set_mode(const struct change *change)
{
	if (S_ISLNK(change->status.st_mode))
		return errno = EOPNOTSUPP, -1;
	return chmod(caller_own_link(change->file).path, (mode_t)change->values[0]);
}

static int set_owner(const struct change *change)
{
	return fchownat(change->file, "", (uid_t)change->values[0], (gid_t)change->values[1],
			AT_EMPTY_PATH);
}

/* Each of the three forms of times may be NULL, which means the present. */

static int set_seconds(const struct change *change)
{
	struct utimbuf times;

	if (change->values[0] &&
	    caller_read(change->caller, change->values[0], &times, sizeof times) < 0)
		return -1;
	return utime(caller_own_link(change->file).path, change->values[0] ? &times : NULL);
}

static int set_microseconds(const struct change *change)
{
	struct timeval times[2];

	if (change->values[0] &&
	    caller_read(change->caller, change->values[0], times, sizeof times) < 0)
		return -1;
	return utimes(caller_own_link(change->file).path, change->values[0] ? times : NULL);
}

static int set_nanoseconds(const struct change *change)
{
	struct timespec times[2];

	if (change->values[0] &&
	    caller_read(change->caller, change->values[0], times, sizeof times) < 0)
		return -1;
	return utimensat(change->file, "", change->values[0] ? times : NULL, AT_EMPTY_PATH);
}

static int set_attribute(const struct change *change)
{
	char name[XATTR_NAME_MAX + 1], value[XATTR_SIZE_MAX];
	size_t size = change->values[2];

	if (size > sizeof value)
		return errno = E2BIG, -1;
	if (caller_read_text(change->caller, change->values[0], name, sizeof name) < 0 ||
	    caller_read(change->caller, change->values[1], value, size) < 0)
		return -1;
	return setxattr(caller_own_link(change->file).path, name, value, size,
			(int)change->values[3]);
}

static int remove_attribute(const struct change *change)
{
	char name[XATTR_NAME_MAX + 1];

	if (caller_read_text(change->caller, change->values[0], name, sizeof name) < 0)
		return -1;
	return removexattr(caller_own_link(change->file).path, name);
}

/* Which of a call's arguments, from 1, name the file. */
static const struct metadata_syscall {
	int call;
	int (*apply)(const struct change *change);
	unsigned fd, path, flags;
	int fixed_flags;
} metadata_syscalls[] = {
	{ SCMP_SYS(chmod), set_mode, .path = 1 },
	{ SCMP_SYS(fchmod), set_mode, .fd = 1 },
	{ SCMP_SYS(fchmodat), set_mode, .fd = 1, .path = 2 },
	{ CALL_FCHMODAT2, set_mode, .fd = 1, .path = 2, .flags = 4 },
	{ SCMP_SYS(chown), set_owner, .path = 1 },
	{ SCMP_SYS(lchown), set_owner, .path = 1, .fixed_flags = AT_SYMLINK_NOFOLLOW },
	{ SCMP_SYS(fchown), set_owner, .fd = 1 },
	{ SCMP_SYS(fchownat), set_owner, .fd = 1, .path = 2, .flags = 5 },
	{ SCMP_SYS(utime), set_seconds, .path = 1 },
	{ SCMP_SYS(utimes), set_microseconds, .path = 1 },
	{ SCMP_SYS(futimesat), set_microseconds, .fd = 1, .path = 2 },
	{ SCMP_SYS(utimensat), set_nanoseconds, .fd = 1, .path = 2, .flags = 4 },
	{ SCMP_SYS(setxattr), set_attribute, .path = 1 },
	{ SCMP_SYS(lsetxattr), set_attribute, .path = 1, .fixed_flags = AT_SYMLINK_NOFOLLOW },
	{ SCMP_SYS(fsetxattr), set_attribute, .fd = 1 },
	{ SCMP_SYS(removexattr), remove_attribute, .path = 1 },
	{ SCMP_SYS(lremovexattr), remove_attribute, .path = 1, .fixed_flags = AT_SYMLINK_NOFOLLOW },
	{ SCMP_SYS(fremovexattr), remove_attribute, .fd = 1 },
};

int metadata_add_rules(scmp_filter_ctx filter)
{
	int status = 0;

	for (size_t i = 0; i < COUNT_OF(metadata_syscalls); i++)
		if (metadata_syscalls[i].call >= 0)
			status = status ?:
					  seccomp_rule_add(filter, SCMP_ACT_NOTIFY,
							   metadata_syscalls[i].call, 0);
	return status;
}

static int open_target(const struct caller *caller, const struct metadata_syscall *use)
{
	const __u64 *arguments = caller->call.data.args;
	int fd = use->fd ? (int)arguments[use->fd - 1] : AT_FDCWD;
	int flags = use->flags ? (int)arguments[use->flags - 1] : use->fixed_flags;
	char path[PATH_MAX];

	if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
		return errno = EINVAL, -1;
	/* futimens is utimensat without a path. */
	if (!use->path || (fd != AT_FDCWD && !arguments[use->path - 1]))
		return fd < 0 ? (errno = EBADF, -1) : caller_open(caller, fd, "", 0);
	if (caller_read_text(caller, arguments[use->path - 1], path, sizeof path) < 0)
		return -1;
	if (!path[0] && !(flags & AT_EMPTY_PATH))
		return errno = ENOENT, -1;
	return caller_open(caller, fd, path, flags & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0);
}

/* No confined process can move or link a file across the border of Landlock's grants, so the answer
 * stays true. */
static bool may_change(const struct broker *broker, const struct change *change)
{
	char path[PATH_MAX] = "";

	if (readlink(caller_own_link(change->file).path, path, sizeof path - 1) < 0)
		return false;
	if (sandbox_view_grants_write(broker->view, path))
		return true;
	if (text_after(path, "/dev/shm/"))
		return sandbox_grants_shared_memory(broker->sandbox, broker->rights);
	return text_after(path, "/memfd:") || text_after(path, "pipe:") ||
	       text_after(path, "socket:") || pty_is_ours(&broker->ptys, &change->status);
}

int metadata_handle(const struct broker *broker, const struct caller *caller)
{
	const struct metadata_syscall *use = metadata_syscalls;

	while (use->call != caller->call.data.nr)
		if (++use == metadata_syscalls + COUNT_OF(metadata_syscalls))
			return REPLY_CONTINUE;
	AUTO_CLOSE int file = open_target(caller, use);
	struct change change = { caller, &caller->call.data.args[MAX(use->fd, use->path)], file };

	if (file < 0 || fstat(file, &change.status) < 0 || !caller_is_waiting(caller))
		return -1;
	return may_change(broker, &change) ? use->apply(&change) : (errno = EACCES, -1);
}
