/* Reading and writing descriptors. Every call here gives way to an interruption. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"

/* Writes everything, or fails with FAULT_BROKEN_PIPE or FAULT_WRITE_FAILED. The text of the error
 * is the bare cause, for the caller to prefix. A write in progress gets a moment to finish.
 * What goes to stdout is guarded as base/ci_log.h describes. */
int io_write(int fd, const void *bytes, size_t length, struct error *why);
/* The same, for a descriptor that does not block, with a deadline on clock_ms. */
int io_write_by(int fd, const void *bytes, size_t length, int64_t deadline, struct error *why);
/* Writes to stdout, and names it in the error. */
int io_print(const struct buf *text, struct error *why);

/* Writes the whole of a regular file, wherever its offset is. Fails as io_write does. */
int io_write_file(int fd, int source, struct error *why);

/* Appends what one read gives, and returns how much: 0 at the end, -1 with FAULT_BAD_INPUT. */
ssize_t io_read_some(int fd, struct buf *into, struct error *why);
/* Appends everything up to the end, and fails as soon as that is more than `max` bytes. */
int io_read_all(int fd, struct buf *into, size_t max, struct error *why);

/* As pipe2, with both ends closed on exec. */
int io_pipe(int *reader, int *writer);
/* For a descriptor that does not block: writes what it takes of the queue from *sent on, and
 * empties the queue once that is all. If the reader has gone, the rest is dropped. */
void io_drain(int fd, struct buf *queue, size_t *sent);

/* Before anything is opened: keeps files and pipes from taking the number of a standard stream that
 * was closed, which stays useless. */
void io_reserve_standard_streams(void);

/* Whether this is a terminal that takes control sequences, as far as TERM says. */
bool terminal_is_capable(int fd);

/* Splits a descriptor into lines. Set fd and max, and leave the rest zero. */
struct lines {
	int fd;
	size_t max;    /* a longer line is refused before it has all arrived */
	size_t number; /* of the line last returned, from 1 */
	bool at_end;
	struct buf pending;
	size_t start, scanned;
};

struct line {
	char *text; /* without LF, CRLF or a byte order mark; valid until the next call */
	size_t length;
	bool terminated; /* false for a last line that lacks its LF */
};

/* Waits for a line: 1, 0 at the end, or -1. */
int lines_next(struct lines *lines, struct line *line, struct error *why);
/* For poll loops: while lines_ready is false and at_end is not set, poll fd and call lines_fill,
 * which reads once. When either is true, lines_next will not wait. */
bool lines_ready(struct lines *lines);
int lines_fill(struct lines *lines, struct error *why);
/* Does not close fd. */
void lines_release(struct lines *lines);
