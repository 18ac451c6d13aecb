#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/io.h"
#include "base/random.h"
#include "base/text.h"

#define ACL_ATTRIBUTE "system.posix_acl_access"

const char *file_label(const char *path)
{
	return text_equal(path, "-") ? "stdin" : path;
}

int file_open_input(const char *path, struct error *why)
{
	int fd = text_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
					 open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0 && errno == EINTR && interrupt_check(why) < 0)
		return -1;
	return fd < 0 ? error_sys(why, FAULT_BAD_INPUT, "%s", file_label(path)) : fd;
}

int file_read(const char *path, struct buf *into, size_t max, struct error *why)
{
	AUTO_CLOSE int fd = file_open_input(path, why);

	if (fd < 0)
		return -1;
	if (io_read_all(fd, into, max, why) < 0)
		return error_prefix(why, "%s", file_label(path));
	return 0;
}

int file_read_text(const char *path, struct buf *into, size_t max, struct error *why)
{
	if (file_read(path, into, max, why) < 0)
		return -1;
	if (text_check(into->data, into->length, why) < 0)
		return error_prefix(why, "%s", file_label(path));
	if (strlen(into->data) != into->length)
		return error_set(why, FAULT_BAD_INPUT,
				 "%s: holds NUL bytes, so it is not UTF-8 text; save it as UTF-8",
				 file_label(path));
	text_normalise(into);
	return 0;
}

/* The length of the path's directory part, with its last slash. */
static int dir_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash - path) + 1 : 0;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static char *follow_links(const char *path)
{
	char *current = xstrdup(path);
	char target[PATH_MAX];
	ssize_t length;

	for (int hops = 0; hops < 40 && (length = readlink(current, target, sizeof target)) > 0;
	     hops++) {
		AUTO_FREE char *link = current;

		current = xasprintf("%.*s%.*s", target[0] == '/' ? 0 : dir_length(link), link,
				    (int)length, target);
	}
	return current;
}

char *path_destination(const char *path)
{
	AUTO_FREE char *target = follow_links(path);
	AUTO_FREE char *given = xasprintf("%.*s.", dir_length(target), target);
	AUTO_FREE char *dir = realpath(given, NULL);

	return dir ? xasprintf("%s/%s", dir, target + dir_length(target)) : NULL;
}

int path_check_destination(const char *path, const char *before, struct error *why)
{
	AUTO_FREE char *now = path_destination(path);

	if (!now || text_equal(now, before))
		return 0;
	return error_set(why, FAULT_WRITE_FAILED,
			 "%s leads elsewhere than it did before the run, to %s; remove the link",
			 path, now);
}

static char *draft_beside(const char *target)
{
	return xasprintf("%.*s.agentpipe-%s", dir_length(target), target, random_id().text);
}

struct replacement {
	int source; /* a file, or -1 for the bytes */
	const void *bytes;
	size_t length;
	bool is_private;
	bool is_update;
	const struct stat *expected; /* by an update; NULL for no file */
};

static int write_and_close(int *fd, const char *path, struct replacement contents,
			   struct error *why)
{
	if (contents.source >= 0 ? io_write_file(*fd, contents.source, why) < 0 :
				   io_write(*fd, contents.bytes, contents.length, why) < 0)
		return error_prefix(why, "cannot write %s", path);
	/* Pipes and devices cannot be synced, and need not be. */
	if ((fdatasync(*fd) < 0 && errno != EINVAL) || close(TAKE_FD(*fd)) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", path);
	return 0;
}

/* Returns whether `fd` now has the attribute as `path` has it, or lacks it as `path` does. */
static bool copy_attribute(int fd, const char *path, const char *name)
{
	AUTO_FREE char *value = xmalloc(XATTR_SIZE_MAX), *present = xmalloc(XATTR_SIZE_MAX);
	ssize_t length = getxattr(path, name, value, XATTR_SIZE_MAX);

	if (length < 0 && errno != ENODATA)
		return errno == ENOTSUP;
	if (length < 0)
		return fremovexattr(fd, name) == 0 || errno == ENODATA;
	/* Setting a security label takes a privilege, even if the label stays the same. */
	if (fgetxattr(fd, name, present, XATTR_SIZE_MAX) == length &&
	    memcmp(value, present, (size_t)length) == 0)
		return true;
	return fsetxattr(fd, name, value, (size_t)length, 0) == 0;
}

/* These vouch for a file's old contents, so the kernel too drops or renews them on a write. */
static bool is_bound_to_contents(const char *name)
{
	return text_equal(name, "security.capability") || text_equal(name, "security.ima") ||
	       text_equal(name, "security.evm");
}

/* All but the ACL. Returns whether each was copied. */
static bool copy_attributes(int fd, const char *path)
{
	AUTO_FREE char *names = xmalloc(XATTR_LIST_MAX);
	ssize_t length = listxattr(path, names, XATTR_LIST_MAX);
	bool is_complete = length >= 0 || errno == ENOTSUP;

	for (const char *name = names; name - names < length; name += strlen(name) + 1)
		if (!is_bound_to_contents(name) && !text_equal(name, ACL_ATTRIBUTE))
			is_complete &= copy_attribute(fd, path, name);
	return is_complete;
}

int file_copy_metadata(int fd, const char *path, const struct stat *old)
{
	bool has_attributes = copy_attributes(fd, path);
	bool has_group = fchown(fd, (uid_t)-1, old->st_gid) == 0;
	/* This also removes an ACL that the draft has inherited from its directory. */
	bool has_acl = copy_attribute(fd, path, ACL_ATTRIBUTE);
	bool has_owner = fchown(fd, old->st_uid, (gid_t)-1) == 0;
	mode_t mode = old->st_mode & 07777;

	/* Nobody may gain access through what could not be copied. */
	if (!has_group)
		mode &= ~(mode_t)(S_ISGID | S_IRWXG) | (mode & S_IRWXO) << 3;
	if (!has_acl)
		mode &= S_IRWXU;
	if (!has_owner)
		mode &= ~(mode_t)S_ISUID;
	return fchmod(fd, mode) < 0 ? -1 : has_attributes && has_group && has_acl && has_owner;
}

static int keep_metadata(int fd, const char *path, const struct stat *old, bool is_update)
{
	int copied = file_copy_metadata(fd, path, old);

	if (copied == 0 && is_update && old->st_nlink == 1) {
		errno = EPERM;
		return -1;
	}
	return copied;
}

static bool is_as_expected(const char *path, const struct stat *expected)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return !expected;
	AUTO_FREE char *now = file_version(&status);
	AUTO_FREE char *before = expected ? file_version(expected) : NULL;

	return text_equal(now, before);
}

static int rename_draft(const char *draft, const char *target, struct replacement contents)
{
	if (contents.is_update && !is_as_expected(target, contents.expected)) {
		errno = EEXIST;
		return -1;
	}
	if (!contents.is_update || contents.expected)
		return rename(draft, target);
	int status = renameat2(AT_FDCWD, draft, AT_FDCWD, target, RENAME_NOREPLACE);

	/* NFS lacks that flag. */
	return status < 0 && errno == EINVAL ? rename(draft, target) : status;
}

static int replace(const char *path, struct replacement contents, struct error *why)
{
	struct stat old;
	bool exists = stat(path, &old) == 0;
	bool in_place = exists ? !S_ISREG(old.st_mode) : errno != ENOENT;
	AUTO_FREE char *target = follow_links(path);
	AUTO_FREE char *draft = draft_beside(target);
	AUTO_CLOSE int fd = in_place ? open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY) :
				       open(draft, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL,
					    exists || contents.is_private ? 0600 : 0666);

	if (fd < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", path);
	if (in_place)
		return write_and_close(&fd, path, contents, why);

	int status = 0;

	if (exists && keep_metadata(fd, path, &old, contents.is_update) < 0)
		status = error_sys(why, FAULT_WRITE_FAILED, "cannot keep the mode of %s", path);
	if (status == 0)
		status = write_and_close(&fd, path, contents, why);
	if (status == 0 && rename_draft(draft, target, contents) < 0)
		status = error_sys(why, FAULT_WRITE_FAILED, "cannot replace %s", path);
	if (status < 0)
		unlink(draft);
	return status;
}

int file_replace(const char *path, const void *bytes, size_t length, struct error *why)
{
	return replace(path, (struct replacement){ -1, bytes, length }, why);
}

int file_replace_private(const char *path, const void *bytes, size_t length, struct error *why)
{
	return replace(path, (struct replacement){ -1, bytes, length, true }, why);
}

int file_update(const char *path, const struct stat *expected, const void *bytes, size_t length,
		struct error *why)
{
	return replace(
		path,
		(struct replacement){ -1, bytes, length, .is_update = true, .expected = expected },
		why);
}

int file_replace_from(const char *path, int source, struct error *why)
{
	return replace(path, (struct replacement){ .source = source }, why);
}

/* Whether file_replace would rename a draft onto the path: 1, 0, or -1 if it would fail. */
static int needs_draft(const char *path)
{
	struct stat old;

	if (stat(path, &old) < 0)
		return errno == ENOENT && *path ? 1 : -1;
	if (S_ISDIR(old.st_mode)) {
		errno = EISDIR;
		return -1;
	}
	return S_ISREG(old.st_mode) ? 1 : access(path, W_OK);
}

int file_open_spool(const char *destined, struct error *why)
{
	int beside = destined ? needs_draft(destined) : 0;
	const char *dir = getenv("TMPDIR");

	if (beside < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", destined);
	AUTO_FREE char *place =
		beside ? follow_links(destined) : xasprintf("%s/", dir && *dir ? dir : P_tmpdir);
	AUTO_FREE char *name = draft_beside(place);
	AUTO_CLOSE int fd = open(name, O_RDWR | O_CLOEXEC | O_CREAT | O_EXCL, 0600);
	/* It must not stand in for a standard descriptor that the caller's parent closed. */
	int spool = fd < 0 || unlink(name) < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	if (spool < 0)
		error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", beside ? destined : place);
	return spool;
}

int file_make_dirs(const char *path, unsigned mode, struct error *why)
{
	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		AUTO_FREE char *dir = xstrndup(path, (size_t)(end - path));

		if (access(dir, F_OK) < 0 && mkdir(dir, mode) < 0 && errno != EEXIST)
			return error_sys(why, FAULT_WRITE_FAILED, "cannot create %s", dir);
	}
	return 0;
}

void file_remove_tree(const char *path)
{
	FTS *walk = fts_open((char *[]){ (char *)path, NULL }, FTS_PHYSICAL | FTS_XDEV, NULL);

	if (!walk)
		return;
	for (const FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info == FTS_D)
			chmod(entry->fts_accpath, S_IRWXU); /* Go, for one, leaves them read-only */
		else if (unlink(entry->fts_accpath) < 0)
			rmdir(entry->fts_accpath);
	}
	fts_close(walk);
}

bool file_is_same(const char *path, const char *other)
{
	struct stat a, b;

	return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

char *file_version(const struct stat *status)
{
	return xasprintf("%jx,%jx,%jx,%jx.%lx", (uintmax_t)status->st_ino,
			 (uintmax_t)status->st_size, (uintmax_t)status->st_mtim.tv_sec,
			 (uintmax_t)status->st_ctim.tv_sec, (unsigned long)status->st_ctim.tv_nsec);
}

int file_in_memory(const void *bytes, size_t length, struct error *why)
{
	AUTO_CLOSE int fd = memfd_create("agentpipe", MFD_CLOEXEC);

	if (fd < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot make a file in memory");
	if (io_write(fd, bytes, length, why) < 0)
		return error_prefix(why, "cannot write a file in memory");
	lseek(fd, 0, SEEK_SET);
	return TAKE_FD(fd);
}
