#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/ci_log.h"
#include "base/interrupt.h"
#include "base/text.h"

#define READ_SIZE (64 * KIB)

static int write_all(int fd, const void *bytes, size_t length, int64_t deadline, struct error *why)
{
	for (size_t done = 0; done < length;) {
		ssize_t written = write(fd, (const char *)bytes + done, length - done);

		if (written >= 0)
			done += (size_t)written;
		else if (errno == EAGAIN && clock_ms() > deadline)
			return error_set(why, FAULT_WRITE_FAILED, "its reader has stopped reading");
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, SECOND_MS);
		else if (errno != EINTR)
			return error_set(why,
					 errno == EPIPE ? FAULT_BROKEN_PIPE : FAULT_WRITE_FAILED,
					 "%s", strerror(errno));
		if (done < length && interrupt_check_grace(why) < 0)
			return -1;
	}
	return 0;
}

int io_write_by(int fd, const void *bytes, size_t length, int64_t deadline, struct error *why)
{
	if (fd != STDOUT_FILENO || length == 0)
		return write_all(fd, bytes, length, deadline, why);
	ci_guard_begin(bytes, length);
	int status = write_all(fd, bytes, length, deadline, why);

	ci_guard_end(status == 0 && ((const char *)bytes)[length - 1] != '\n');
	return status;
}

int io_write(int fd, const void *bytes, size_t length, struct error *why)
{
	return io_write_by(fd, bytes, length, NEVER, why);
}

int io_print(const struct buf *text, struct error *why)
{
	if (io_write(STDOUT_FILENO, text->data, text->length, why) < 0)
		return error_prefix(why, "cannot write stdout");
	return 0;
}

int io_write_file(int fd, int source, struct error *why)
{
	AUTO_FREE char *block = xmalloc(READ_SIZE);
	ssize_t got;

	for (off_t done = 0; (got = pread(source, block, READ_SIZE, done)) > 0; done += got) {
		/* Whole lines, so that a marker of the CI guard never lands inside one. */
		const char *last_newline = memrchr(block, '\n', (size_t)got);

		if (last_newline)
			got = last_newline + 1 - block;
		if (io_write(fd, block, (size_t)got, why) < 0 || interrupt_check_grace(why) < 0)
			return -1;
	}
	return got < 0 ? error_set(why, FAULT_WRITE_FAILED, "%s", strerror(errno)) : 0;
}

static ssize_t read_up_to(int fd, struct buf *into, size_t size, struct error *why)
{
	for (;;) {
		if (interrupt_poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, NEVER, why) <
		    0)
			return -1;
		ssize_t got = read(fd, buf_reserve(into, size), size);

		if (got >= 0) {
			buf_advance(into, (size_t)got);
			return got;
		}
		if (errno != EINTR && errno != EAGAIN)
			return error_set(why, FAULT_BAD_INPUT, "%s", strerror(errno));
	}
}

ssize_t io_read_some(int fd, struct buf *into, struct error *why)
{
	return read_up_to(fd, into, READ_SIZE, why);
}

static int too_large(const char *what, size_t max, struct error *why)
{
	bool in_mib = max % MIB == 0;

	return error_set(why, FAULT_BAD_INPUT, "%s than the limit of %zu %s", what,
			 in_mib ? max / MIB : max, in_mib ? "MiB" : "bytes");
}

int io_read_all(int fd, struct buf *into, size_t max, struct error *why)
{
	size_t before = into->length;
	ssize_t got;

	/* Most files are small, so the reads grow with what has been read. */
	do {
		size_t size = MIN(MAX(into->length, 2 * KIB), READ_SIZE);

		got = read_up_to(fd, into, size, why);
		if (into->length - before > max)
			return too_large("larger", max, why);
	} while (got > 0);
	return (int)got;
}

int io_pipe(int *reader, int *writer)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	*reader = ends[0];
	*writer = ends[1];
	return 0;
}

void io_drain(int fd, struct buf *queue, size_t *sent)
{
	while (*sent < queue->length) {
		ssize_t written = write(fd, queue->data + *sent, queue->length - *sent);

		if (written < 0 && (errno == EAGAIN || errno == EINTR))
			return;
		if (written < 0)
			break;
		*sent += (size_t)written;
	}
	buf_release(queue);
	*sent = 0;
}

void io_reserve_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

bool terminal_is_capable(int fd)
{
	const char *kind = getenv("TERM");

	return kind && *kind && !text_equal(kind, "dumb") && isatty(fd);
}

bool lines_ready(struct lines *lines)
{
	struct buf *pending = &lines->pending;

	if (lines->scanned == pending->length)
		return false;
	const char *end =
		memchr(pending->data + lines->scanned, '\n', pending->length - lines->scanned);

	lines->scanned = end ? (size_t)(end - pending->data) : pending->length;
	return end != NULL;
}

static int check_length(const struct lines *lines, struct error *why)
{
	if (lines->scanned - lines->start <= lines->max)
		return 0;
	too_large("is longer", lines->max, why);
	return error_set(why, FAULT_BAD_INPUT, "line %zu %s", lines->number + 1, why->text);
}

int lines_fill(struct lines *lines, struct error *why)
{
	if (check_length(lines, why) < 0)
		return -1;
	buf_drop_front(&lines->pending, lines->start);
	lines->scanned -= lines->start;
	lines->start = 0;
	ssize_t got = io_read_some(lines->fd, &lines->pending, why);

	lines->at_end = got == 0;
	return got < 0 ? -1 : 0;
}

int lines_next(struct lines *lines, struct line *line, struct error *why)
{
	while (!(line->terminated = lines_ready(lines)) && !lines->at_end)
		if (lines_fill(lines, why) < 0)
			return -1;
	if (lines->start == lines->pending.length)
		return 0;
	if (check_length(lines, why) < 0)
		return -1;
	line->text = lines->pending.data + lines->start;
	line->length = lines->scanned - lines->start;
	lines->scanned += line->terminated;
	lines->start = lines->scanned;
	lines->number++;

	if (line->length > 0 && line->text[line->length - 1] == '\r')
		line->length--;
	line->text[line->length] = '\0';
	/* On any line, since files get joined by cat. */
	if (text_after(line->text, UTF8_BOM)) {
		line->text += 3;
		line->length -= 3;
	}
	return 1;
}

void lines_release(struct lines *lines)
{
	buf_release(&lines->pending);
}
