#include "sandbox/hard_links.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/random.h"
#include "base/text.h"

/* Which of a call's arguments, from 1, name the file and hold the flags of an open. */
static const struct changing_syscall {
	int call;
	unsigned dir, path, flags;
	bool makes_link;
} changing_syscalls[] = {
	{ SCMP_SYS(open), .path = 1, .flags = 2 },
	{ SCMP_SYS(openat), .dir = 1, .path = 2, .flags = 3 },
	{ SCMP_SYS(openat2), .dir = 1, .path = 2 },
	{ SCMP_SYS(creat), .path = 1 },
	{ SCMP_SYS(truncate), .path = 1 },
	{ SCMP_SYS(chmod), .path = 1 },
	{ SCMP_SYS(fchmodat), .dir = 1, .path = 2 },
	{ CALL_FCHMODAT2, .dir = 1, .path = 2 },
	{ SCMP_SYS(link), .path = 1, .makes_link = true },
	{ SCMP_SYS(linkat), .dir = 1, .path = 2, .makes_link = true },
};

/* With O_EXCL the file is new, so most writes of git and of package managers do not wait for us. */
static int add_rule(scmp_filter_ctx filter, const struct changing_syscall *use, uint32_t access)
{
	if (use->call < 0)
		return 0;
	if (!use->flags)
		return seccomp_rule_add(filter, SCMP_ACT_NOTIFY, use->call, 0);
	return seccomp_rule_add(
		filter, SCMP_ACT_NOTIFY, use->call, 1,
		SCMP_CMP(use->flags - 1, SCMP_CMP_MASKED_EQ, O_ACCMODE | O_EXCL, access));
}

int hard_links_add_rules(scmp_filter_ctx filter)
{
	int status = 0;

	for (size_t i = 0; i < COUNT_OF(changing_syscalls); i++) {
		status = status ?: add_rule(filter, &changing_syscalls[i], O_WRONLY);
		status = status ?: add_rule(filter, &changing_syscalls[i], O_RDWR);
	}
	return status;
}

/* The filter cannot read the flags of openat2, and other duties ask for opens that only read. */
static bool only_reads(const struct caller *caller, const struct changing_syscall *use)
{
	const __u64 *arguments = caller->call.data.args;
	__u64 flags = use->flags ? arguments[use->flags - 1] : O_WRONLY;

	if (use->call == SCMP_SYS(openat2))
		caller_read(caller, arguments[2], &flags, sizeof flags);
	return (flags & O_ACCMODE) == O_RDONLY || flags & O_EXCL;
}

static int open_target(const struct caller *caller, const struct changing_syscall *use)
{
	const __u64 *arguments = caller->call.data.args;
	char path[PATH_MAX];

	if (caller_read_text(caller, arguments[use->path - 1], path, sizeof path) < 0)
		return -1;
	return caller_open(caller, use->dir ? (int)arguments[use->dir - 1] : AT_FDCWD, path, 0);
}

static int fill_copy(int copy, int file, const struct stat *status)
{
	AUTO_CLOSE int source = open(caller_own_link(file).path, O_RDONLY);
	ssize_t sent = source < 0 ? -1 : 1;

	while (sent > 0)
		sent = sendfile(copy, source, NULL, INT_MAX);
	if (sent < 0)
		return -1;
	struct stat kept = *status;

	/* A tool is about to write to the copy, so it must not be set-user-ID. */
	kept.st_mode &= ACCESSPERMS;
	if (file_copy_metadata(copy, caller_own_link(file).path, &kept) < 0)
		return -1;
	return futimens(copy, (struct timespec[]){ status->st_atim, status->st_mtim });
}

/* We are not confined, so unlike file_replace this follows no link that a tool may have made. */
static int replace_with_copy(const char *dir_path, const char *name, int file,
			     const struct stat *status)
{
	AUTO_FREE char *draft = xasprintf(".agentpipe-%s", random_id().text);
	AUTO_CLOSE int dir = sandbox_open_planned(dir_path);
	AUTO_CLOSE int copy = dir < 0 ? -1 : openat(dir, draft, O_WRONLY | O_CREAT | O_EXCL, 0600);

	if (copy < 0)
		return -1;
	if (fill_copy(copy, file, status) == 0 && renameat(dir, draft, dir, name) == 0)
		return REPLY_CONTINUE;
	int cause = errno;

	unlinkat(dir, draft, 0);
	return errno = cause, -1;
}

/* Where the process cannot replace the file, the sandbox refuses the call, unless --writable names
 * that very file. */
static int unshare_file(const struct broker *broker, int file, const struct stat *status)
{
	char path[PATH_MAX] = "";
	struct statvfs mount;

	if (readlink(caller_own_link(file).path, path, sizeof path - 1) < 0 ||
	    fstatvfs(file, &mount) < 0)
		return -1;
	AUTO_FREE char *dir = xstrndup(path, (size_t)(basename(path) - path));

	if (mount.f_flag & ST_RDONLY || !sandbox_view_grants_write(broker->view, dir))
		return REPLY_CONTINUE;
	return replace_with_copy(dir, basename(path), file, status);
}

static const void *key_of(const struct stat *status)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the table only compares it */
	return (const void *)(uintptr_t)hash_mix(hash_mix(0, status->st_dev), status->st_ino);
}

int hard_links_handle(struct broker *broker, const struct caller *caller)
{
	const struct changing_syscall *use = changing_syscalls;
	struct stat status;

	while (use->call != caller->call.data.nr)
		if (++use == changing_syscalls + COUNT_OF(changing_syscalls))
			return REPLY_CONTINUE;
	AUTO_CLOSE int file = only_reads(caller, use) ? -1 : open_target(caller, use);

	if (file < 0 || fstat(file, &status) < 0 || !S_ISREG(status.st_mode))
		return REPLY_CONTINUE;
	/* No link can be made across the sandbox's border, so all of this file's will be inside. */
	if (use->makes_link && status.st_nlink <= 1)
		table_put_at(&broker->linked_inside, key_of(&status), broker);
	if (use->makes_link || status.st_nlink <= 1 ||
	    table_get_at(&broker->linked_inside, key_of(&status)) || !caller_is_waiting(caller))
		return REPLY_CONTINUE;
	return unshare_file(broker, file, &status);
}
