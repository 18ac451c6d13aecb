#include "workspace/copy.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/process.h"

#define READING (O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)

struct copier {
	struct buf path; /* of the original that is being copied */
	size_t top_length;
	const struct strings *skipped;
	struct error *why;
};

static int fail(const struct copier *copier)
{
	return error_sys(copier->why, FAULT_WRITE_FAILED, "cannot copy %s into $TMPDIR",
			 copier->path.data);
}

/* A file may vanish while it is copied, and one that we cannot read is of no use to tools. */
static int fail_to_read(const struct copier *copier)
{
	return errno == ENOENT || errno == EACCES ? 0 : fail(copier);
}

static int copy_attributes(const struct copier *copier, int to, const struct stat *status)
{
	const struct timespec times[] = { status->st_atim, status->st_mtim };

	return fchmod(to, status->st_mode & 0777) < 0 || futimens(to, times) < 0 ? fail(copier) : 0;
}

static int copy_file(struct copier *copier, int from, int dir, const char *name,
		     const struct stat *status)
{
	AUTO_CLOSE int to = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (to < 0)
		return fail(copier);
	for (off_t left = ioctl(to, FICLONE, from) == 0 ? 0 : status->st_size; left > 0;) {
		ssize_t sent = sendfile(to, from, NULL, (size_t)left);

		if (sent < 0 && errno != EINTR)
			return fail(copier);
		left = sent == 0 ? 0 : left - MAX(sent, 0);
		if (left > 0 && interrupt_check(copier->why) < 0)
			return -1;
	}
	return copy_attributes(copier, to, status);
}

static int copy_link(struct copier *copier, int from, int to, const char *name,
		     const struct stat *status)
{
	const struct timespec times[] = { status->st_atim, status->st_mtim };
	char target[PATH_MAX] = "";

	if (readlinkat(from, name, target, sizeof target - 1) < 0)
		return fail_to_read(copier);
	if (symlinkat(target, to, name) < 0 || utimensat(to, name, times, AT_SYMLINK_NOFOLLOW) < 0)
		return fail(copier);
	return 0;
}

static int copy_entries(struct copier *copier, int from, int to);

static int copy_entry(struct copier *copier, int from, int to, const char *name)
{
	struct stat status;

	if (strings_contain(copier->skipped, copier->path.data + copier->top_length + 1))
		return 0;
	if (fstatat(from, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return fail_to_read(copier);
	if (S_ISLNK(status.st_mode))
		return copy_link(copier, from, to, name, &status);
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return 0;
	AUTO_CLOSE int source = openat(from, name, READING);

	if (source < 0 || fstat(source, &status) < 0)
		return fail_to_read(copier);
	if (!S_ISDIR(status.st_mode))
		return copy_file(copier, source, to, name, &status);
	AUTO_CLOSE int dir = mkdirat(to, name, S_IRWXU) < 0 ? -1 : openat(to, name, READING);

	if (dir < 0)
		return fail(copier);
	if (copy_entries(copier, TAKE_FD(source), dir) < 0)
		return -1;
	return copy_attributes(copier, dir, &status);
}

/* Closes `from`. */
static int copy_entries(struct copier *copier, int from, int to)
{
	DIR *dir = fdopendir(from);
	size_t length = copier->path.length;

	if (!dir)
		return fail(copier);
	int status = interrupt_check(copier->why);

	for (const struct dirent *entry; status == 0 && (entry = readdir(dir));) {
		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, ".."))
			continue;
		buf_printf(&copier->path, "/%s", entry->d_name);
		status = copy_entry(copier, from, to, entry->d_name);
		buf_truncate(&copier->path, length);
	}
	closedir(dir);
	return status;
}

int copy_tree(const char *from, const char *to, const struct strings *skipped, struct error *why)
{
	struct copier copier = { .top_length = strlen(from), .skipped = skipped, .why = why };
	AUTO_CLOSE int dir = open(to, READING);

	buf_puts(&copier.path, from);
	int status = copy_entries(&copier, open(from, READING), dir);

	buf_release(&copier.path);
	return status;
}

#define OPAQUE "user.overlay.opaque"

bool copy_is_opaque(const char *dir)
{
	char value = 0;

	return lgetxattr(dir, OPAQUE, &value, 1) == 1 && value == 'y';
}

/* An overlay would show a mount point below its top as an empty directory. */
static bool holds_mount(const char *top)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	bool found = !table;

	for (const struct mntent *each; !found && (each = getmntent(table));)
		found = path_is_within(each->mnt_dir, top) && !text_equal(each->mnt_dir, top);
	if (table)
		endmntent(table);
	return found;
}

/* The layers are named by descriptor, since a comma or colon in a path would be syntax. */
static int mount_layers(const char *lower, const char *upper, const char *work, const char *at)
{
	AUTO_CLOSE int lower_fd = open(lower, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int upper_fd = open(upper, O_PATH | O_CLOEXEC);
	AUTO_CLOSE int work_fd = open(work, O_PATH | O_CLOEXEC);
	AUTO_FREE char *options = xasprintf("lowerdir=/proc/self/fd/%d,upperdir=/proc/self/fd/%d,"
					    "workdir=/proc/self/fd/%d,userxattr,volatile",
					    lower_fd, upper_fd, work_fd);

	return mount("overlay", at, "overlay", MS_NOSUID | MS_NODEV, options);
}

char *copy_by_overlay(const char *from, const char *to, const char *store)
{
	AUTO_FREE char *upper = path_join(store, "upper");
	AUTO_FREE char *work = path_join(store, "work");
	struct stat top;

	if (stat(from, &top) < 0 || holds_mount(from))
		return NULL;
	/* In a user namespace, a file of another user or group could not be written. */
	if (geteuid() != 0 && (top.st_uid != geteuid() || top.st_gid != getegid()))
		return NULL;
	/* Without extended attributes, an overlay mounts but cannot replace a directory. */
	if (mkdir(upper, top.st_mode | S_IRWXU) < 0 || mkdir(work, S_IRWXU) < 0 ||
	    setxattr(work, "user.agentpipe", "", 0, 0) < 0)
		return NULL;
	if (sandbox_unshare_mounts() < 0 || mount_layers(from, upper, work, to) < 0)
		return NULL;
	return TAKE(upper);
}
