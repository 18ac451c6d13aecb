#include "common/change.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/io.h"
#include "base/line_diff.h"
#include "base/lock.h"

/* How long to wait for one holder of a lock, and for a file that others keep replacing. */
#define HOLDER_MS (5 * SECOND_MS)
#define QUEUE_MS MINUTE_MS

void original_release(struct original *original)
{
	if (original->exists)
		close(original->fd);
	buf_release(&original->bytes);
}

/* As lock_take. NFS locks only what is open for writing, so `fd` may be replaced. */
static int lock_file(int *fd, const struct target *target, struct error *why)
{
	struct lock lock = { .deadline = clock_ms() + HOLDER_MS };
	int got = lock_take(*fd, target->name, lock, why);

	if (got >= 0 || errno != EBADF)
		return got;
	close_fd(fd);
	*fd = open(target->path, O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	return *fd < 0 ? target_fail(target, W_OK, why) : lock_take(*fd, target->name, lock, why);
}

/* The lock is on the file itself, so that every run finds it, by any path and from any sandbox. Its
 * holder replaces the file, so whoever gets the lock next must start again with the new one. */
static int open_locked(const struct target *target, struct stat *status, struct error *why)
{
	for (int64_t deadline = clock_ms() + QUEUE_MS; clock_ms() < deadline;) {
		AUTO_CLOSE int fd = target_open(target, status, why);
		struct stat named;

		if (fd < 0)
			return -1;
		int got = lock_file(&fd, target, why);

		/* On a file system without locks, file_update's check is all that there is. */
		if (got < 0 && errno != ENOLCK && errno != ENOSYS && errno != ENOTSUP)
			return -1;
		if (fstat(fd, status) < 0 || stat(target->path, &named) < 0)
			return target_fail(target, R_OK, why);
		if (named.st_dev != status->st_dev || named.st_ino != status->st_ino)
			continue;
		if (got == 0)
			break;
		return TAKE_FD(fd);
	}
	return error_set(why, FAULT_BAD_INPUT,
			 "%s is locked by another process, and was not changed; try again later",
			 target->name);
}

int original_read(struct original *original, const struct tool *tool, const struct target *target,
		  struct error *why)
{
	int fd = open_locked(target, &original->status, why);

	if (fd < 0)
		return -1;
	original->exists = true;
	original->fd = fd;
	/* The mode is checked here, since neither a rename nor root is stopped by it. */
	if (!(original->status.st_mode & 0222))
		return error_set(
			why, FAULT_BAD_INPUT,
			"%s is read-only (mode %o); if it is meant to change, chmod it first",
			target->name, original->status.st_mode & 0777);
	if (faccessat(AT_FDCWD, target->path, W_OK, AT_EACCESS) < 0)
		return target_fail(target, W_OK, why);
	if ((size_t)original->status.st_size > CHANGE_FILE_MAX)
		return error_set(why, FAULT_BAD_INPUT,
				 "%s is larger than the limit of %zu MiB; change it with a command",
				 target->name, CHANGE_FILE_MAX / MIB);
	if (io_read_all(fd, &original->bytes, CHANGE_FILE_MAX, why) < 0)
		return error_prefix(why, "cannot read %s", target->name);
	original->seen = seen_check(tool, target, fd);
	return 0;
}

static int create(const struct target *target, const struct buf *contents, struct error *why)
{
	AUTO_FREE char *dir =
		xstrndup(target->path, (size_t)(basename(target->path) - target->path));

	if (file_make_dirs(dir, 0777, why) < 0)
		return -1;
	return file_update(target->path, NULL, contents->data, contents->length, why);
}

/* The file grows first, so that a full disk is met while the old bytes are all still there. */
static int overwrite(const char *path, size_t old_length, const struct buf *contents,
		     struct error *why)
{
	size_t overlap = MIN(old_length, contents->length);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

	if (fd < 0 || lseek(fd, (off_t)overlap, SEEK_SET) < 0)
		return -1;
	if (io_write(fd, contents->data + overlap, contents->length - overlap, why) < 0) {
		int cause = errno;

		if (ftruncate(fd, (off_t)old_length) == 0)
			errno = cause;
		return -1;
	}
	if (lseek(fd, 0, SEEK_SET) < 0 || io_write(fd, contents->data, overlap, why) < 0 ||
	    ftruncate(fd, (off_t)contents->length) < 0)
		return -1;
	return fdatasync(fd);
}

/* Returns 1 if the file was replaced, 0 if it was written in place, or -1 with errno. */
static int modify(const struct target *target, const struct original *original,
		  const struct buf *contents, struct error *why)
{
	if (file_update(target->path, &original->status, contents->data, contents->length, why) ==
	    0)
		return 1;
	/* With the right to a file but not to its directory, nothing can be renamed over it. Nor
	 * can a new file always be given the old one's owner and attributes. */
	if (errno == EACCES || errno == EPERM || errno == EROFS || errno == EBUSY)
		return overwrite(target->path, original->bytes.length, contents, why);
	return -1;
}

int change_refuse_size(const char *name, struct error *why)
{
	return error_set(why, FAULT_BAD_INPUT, "%s would be larger than the limit of %zu MiB", name,
			 CHANGE_FILE_MAX / MIB);
}

int change_file(struct tool *tool, const struct target *target, const struct original *original,
		const struct buf *contents, struct error *why)
{
	if (contents->length > CHANGE_FILE_MAX)
		return change_refuse_size(target->name, why);
	/* Lines are counted first, so that the event follows the write at once. */
	struct line_counts lines = line_diff(&original->bytes, contents, 0, NULL);
	int replaced = original->exists ? modify(target, original, contents, why) :
					  create(target, contents, why);

	if (replaced < 0 && errno == EEXIST)
		return error_set(why, FAULT_BAD_INPUT,
				 "another process wrote %s just now, so this change was not made; "
				 "read the file again",
				 target->name);
	if (replaced < 0)
		return target_fail(target, W_OK, why);
	AUTO_JSON cJSON *event = tool_event("file_change", target->name);

	json_add_string(event, "change", original->exists ? "modify" : "create");
	json_add_integer(event, "added", (int64_t)lines.added);
	json_add_integer(event, "removed", (int64_t)lines.removed);
	tool_emit(tool, event);
	buf_printf(&tool->reply, "%s %s (+%zu -%zu lines)",
		   original->exists ? "Changed" : "Created", target->name, lines.added,
		   lines.removed);
	if (replaced && original->status.st_nlink > 1)
		tool_note(tool, "its other hard links keep the old contents");
	return 0;
}
