#include "common/change.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/io.h"
#include "common/diffstat.h"

void original_release(struct original *original)
{
	buf_release(&original->bytes);
}

int original_read(struct original *original, const struct target *target, struct error *why)
{
	AUTO_CLOSE int fd = target_open(target, &original->status, why);

	if (fd < 0)
		return -1;
	original->exists = true;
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
	return 0;
}

static int create(const struct target *target, const struct buf *contents, struct error *why)
{
	AUTO_FREE char *dir =
		xstrndup(target->path, (size_t)(basename(target->path) - target->path));

	if (file_make_dirs(dir, 0777, why) < 0)
		return -1;
	return file_replace(target->path, contents->data, contents->length, why);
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
	if (file_replace(target->path, contents->data, contents->length, why) == 0)
		return 1;
	/* With the right to a file but not to its directory, nothing can be renamed over it. */
	if (errno == EACCES || errno == EPERM || errno == EROFS || errno == EBUSY)
		return overwrite(target->path, original->bytes.length, contents, why);
	return -1;
}

int change_file(struct tool *tool, const struct target *target, const struct original *original,
		const struct buf *contents, struct error *why)
{
	if (contents->length > CHANGE_FILE_MAX)
		return error_set(why, FAULT_BAD_INPUT,
				 "%s would be larger than the limit of %zu MiB", target->name,
				 CHANGE_FILE_MAX / MIB);
	/* Lines are counted first, so that the event follows the write at once. */
	struct diffstat lines = diffstat(&original->bytes, contents);
	int replaced = original->exists ? modify(target, original, contents, why) :
					  create(target, contents, why);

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
