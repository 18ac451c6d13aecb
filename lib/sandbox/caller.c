#include "sandbox/caller.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

void caller_reply(const struct caller *caller, int reply)
{
	struct seccomp_notif_resp response = {
		.id = caller->call.id,
		.error = reply < 0 ? -(errno ?: EIO) : 0,
		.flags = reply == REPLY_CONTINUE ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0,
	};

	if (reply != REPLY_SENT)
		ioctl(caller->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

int caller_reply_fd(const struct caller *caller, int fd, bool closes_on_exec)
{
	struct seccomp_notif_addfd addition = { .id = caller->call.id,
						.flags = SECCOMP_ADDFD_FLAG_SEND,
						.srcfd = (uint32_t)fd,
						.newfd_flags = closes_on_exec ? O_CLOEXEC : 0 };

	return ioctl(caller->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &addition) < 0 ? -1 : REPLY_SENT;
}

bool caller_is_waiting(const struct caller *caller)
{
	return ioctl(caller->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &caller->call.id) == 0;
}

/* It stops at the first page that is not mapped. */
static ssize_t read_memory(const struct caller *caller, uint64_t address, void *into, size_t size)
{
	struct iovec here = { into, size };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process */
	struct iovec there = { (void *)(uintptr_t)address, size };

	return process_vm_readv((pid_t)caller->call.pid, &here, 1, &there, 1, 0);
}

int caller_read(const struct caller *caller, uint64_t address, void *into, size_t size)
{
	ssize_t got = read_memory(caller, address, into, size);

	if (got < 0)
		return -1;
	return (size_t)got == size ? 0 : (errno = EFAULT, -1);
}

int caller_read_text(const struct caller *caller, uint64_t address, char *into, size_t size)
{
	ssize_t got = read_memory(caller, address, into, size);

	if (got < 0)
		return -1;
	if (memchr(into, '\0', (size_t)got))
		return 0;
	errno = (size_t)got == size ? ENAMETOOLONG : EFAULT;
	return -1;
}

struct fd_link caller_link(const struct caller *caller, int fd)
{
	struct fd_link link;

	if (fd == AT_FDCWD)
		snprintf(link.path, sizeof link.path, "/proc/%u/cwd", caller->call.pid);
	else
		snprintf(link.path, sizeof link.path, "/proc/%u/fd/%d", caller->call.pid, fd);
	return link;
}

struct fd_link caller_own_link(int fd)
{
	struct fd_link link;

	snprintf(link.path, sizeof link.path, "/proc/self/fd/%d", fd);
	return link;
}

uint32_t caller_find_socket(const struct caller *caller, int fd)
{
	char target[32] = "";

	if (readlink(caller_link(caller, fd).path, target, sizeof target - 1) < 0) {
		errno = errno == ENOENT ? EBADF : errno;
		return 0;
	}
	errno = ENOTSOCK;
	return (uint32_t)strtoul(text_after(target, "socket:[") ?: "0", NULL, 10);
}

/* For us, /proc/self would be the supervisor. So a path that starts at one of the caller's
 * descriptors is split into that descriptor and the rest, which is returned. */
static const char *split_descriptor(const char *path, int *dir, int flags)
{
	const char *number = text_after(path, "/proc/self/fd/")		       ?:
				     text_after(path, "/proc/thread-self/fd/") ?:
				     text_after(path, "/dev/fd/");
	char *rest;

	if (!number || !isdigit((unsigned char)*number))
		return path;
	unsigned long fd = strtoul(number, &rest, 10);

	if (fd > INT_MAX || (*rest ? *rest != '/' : flags & O_NOFOLLOW))
		return path;
	*dir = (int)fd;
	return rest + strspn(rest, "/");
}

int caller_open(const struct caller *caller, int dir, const char *path, int flags)
{
	struct open_how how = { .flags = (unsigned)(O_PATH | flags),
				.resolve = RESOLVE_NO_MAGICLINKS };
	AUTO_CLOSE int base = -1;

	path = split_descriptor(path, &dir, flags);
	if (path[0] != '/' && (base = open(caller_link(caller, dir).path, O_PATH)) < 0) {
		errno = errno == ENOENT ? EBADF : errno;
		return -1;
	}
	return path[0] ? (int)syscall(SYS_openat2, base, path, &how, sizeof how) : TAKE_FD(base);
}
