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

int original_read(struct original *original, const struct place *place, struct error *why)
{
	AUTO_CLOSE int fd = place_open(place, &original->status, why);

	if (fd < 0)
		return -1;
	original->exists = true;
	/* A rename would get past the file's mode, and so would root. */
	if (!(original->status.st_mode & 0222))
		return error_set(
			why, FAULT_BAD_INPUT,
			"%s is read-only (mode %o); if it is meant to change, chmod it first",
			place->name, original->status.st_mode & 0777);
	if (faccessat(AT_FDCWD, place->path, W_OK, AT_EACCESS) < 0)
		return place_fail(place, W_OK, why);
	if ((size_t)original->status.st_size > CHANGE_FILE_MAX)
		return error_set(why, FAULT_BAD_INPUT,
				 "%s is larger than the limit of %zu MiB; change it with a command",
				 place->name, CHANGE_FILE_MAX / MIB);
	if (io_read_all(fd, &original->bytes, CHANGE_FILE_MAX, why) < 0)
		return error_prefix(why, "cannot read %s", place->name);
	return 0;
}

static int create(const struct place *place, const struct buf *contents, struct error *why)
{
	AUTO_FREE char *dir = xstrndup(place->path, (size_t)(basename(place->path) - place->path));

	if (file_make_dirs(dir, 0777, why) < 0)
		return -1;
	return file_replace(place->path, contents->data, contents->length, why);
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
static int modify(const struct place *place, const struct original *original,
		  const struct buf *contents, struct error *why)
{
	if (file_replace(place->path, contents->data, contents->length, why) == 0)
		return 1;
	/* With the right to a file but not to its directory, nothing can be renamed over it. */
	if (errno == EACCES || errno == EPERM || errno == EROFS || errno == EBUSY)
		return overwrite(place->path, original->bytes.length, contents, why);
	return -1;
}

int change_file(struct tool *tool, const struct place *place, const struct original *original,
		const struct buf *contents, struct error *why)
{
	if (contents->length > CHANGE_FILE_MAX)
		return error_set(why, FAULT_BAD_INPUT,
				 "%s would be larger than the limit of %zu MiB", place->name,
				 CHANGE_FILE_MAX / MIB);
	/* Counted first, so that little lies between a change and the news of it. */
	struct diffstat lines = diffstat(&original->bytes, contents);
	int replaced = original->exists ? modify(place, original, contents, why) :
					  create(place, contents, why);

	if (replaced < 0)
		return place_fail(place, W_OK, why);
	AUTO_JSON cJSON *event = tool_event("file_change", place->name);

	json_add_string(event, "change", original->exists ? "modify" : "create");
	json_add_integer(event, "added", (int64_t)lines.added);
	json_add_integer(event, "removed", (int64_t)lines.removed);
	tool_emit(tool, event);
	buf_printf(&tool->reply, "%s %s (+%zu -%zu lines)",
		   original->exists ? "Changed" : "Created", place->name, lines.added,
		   lines.removed);
	if (replaced && original->status.st_nlink > 1)
		tool_note(tool, "its other hard links keep the old contents");
	return 0;
}
