#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/io.h"
#include "base/random.h"
#include "base/text.h"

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

struct contents {
	int source; /* a file, or -1 for the bytes */
	const void *bytes;
	size_t length;
	bool is_private;
};

static int write_and_close(int *fd, const char *path, struct contents contents, struct error *why)
{
	if (contents.source >= 0 ? io_write_file(*fd, contents.source, why) < 0 :
				   io_write(*fd, contents.bytes, contents.length, why) < 0)
		return error_prefix(why, "cannot write %s", path);
	/* Pipes and devices cannot be synced, and need not be. */
	if ((fdatasync(*fd) < 0 && errno != EINVAL) || close(TAKE_FD(*fd)) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", path);
	return 0;
}

static int copy_ownership(int fd, const struct stat *from)
{
	/* Only root may give a file away; for others the new file is simply theirs. */
	if (fchown(fd, from->st_uid, from->st_gid) < 0 && errno != EPERM && errno != EINVAL)
		return -1;
	return fchmod(fd, from->st_mode & 07777);
}

static int replace(const char *path, struct contents contents, struct error *why)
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

	if (exists && copy_ownership(fd, &old) < 0)
		status = error_sys(why, FAULT_WRITE_FAILED, "cannot keep the mode of %s", path);
	if (status == 0)
		status = write_and_close(&fd, path, contents, why);
	if (status == 0 && rename(draft, target) < 0)
		status = error_sys(why, FAULT_WRITE_FAILED, "cannot replace %s", path);
	if (status < 0)
		unlink(draft);
	return status;
}

int file_replace(const char *path, const void *bytes, size_t length, struct error *why)
{
	return replace(path, (struct contents){ -1, bytes, length }, why);
}

int file_replace_private(const char *path, const void *bytes, size_t length, struct error *why)
{
	return replace(path, (struct contents){ -1, bytes, length, true }, why);
}

int file_replace_from(const char *path, int source, struct error *why)
{
	return replace(path, (struct contents){ .source = source }, why);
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
