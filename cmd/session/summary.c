#include "session/summary.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "store/session.h"

#define FIRST_TAIL (4 * KIB)

/* The end of a file, read further back only as far as it is looked at. */
struct tail {
	int fd;
	size_t file_size;
	struct buf bytes;
	size_t seen; /* how much of the end has been returned as lines */
};

static void tail_release(struct tail *tail)
{
	buf_release(&tail->bytes);
}

static bool read_further_back(struct tail *tail)
{
	size_t length = MIN(MAX(tail->bytes.length * 4, FIRST_TAIL), tail->file_size);

	if (length <= tail->bytes.length)
		return false;
	buf_truncate(&tail->bytes, 0);
	if (pread(tail->fd, buf_reserve(&tail->bytes, length), length,
		  (off_t)(tail->file_size - length)) != (ssize_t)length) {
		tail->seen = tail->file_size = 0;
		return false;
	}
	buf_advance(&tail->bytes, length);
	return true;
}

/* The line before those seen, if it is not blank. The first line is never returned. */
static bool previous_line(struct tail *tail, struct line *line)
{
	for (;;) {
		size_t end = tail->bytes.length - tail->seen;
		char *newline = end > 0 ? memrchr(tail->bytes.data, '\n', end) : NULL;

		if (!newline && !read_further_back(tail))
			return false;
		if (!newline)
			continue;
		line->text = newline + 1;
		line->length = end - (size_t)(line->text - tail->bytes.data);
		tail->seen += line->length + 1;
		if (strspn(line->text, " \t\r") < line->length)
			return true;
	}
}

/* Most lines can be passed over without parsing. */
static cJSON *parse_if(const struct line *line, const char *type)
{
	AUTO_FREE char *quoted = xasprintf("\"%s\"", type);
	AUTO_JSON cJSON *event = NULL;
	struct error ignored;

	if (memmem(line->text, line->length, quoted, strlen(quoted)))
		event = json_parse(line->text, line->length, JSON_ENVELOPE, &ignored);
	return json_member_is(event, "type", type) ? TAKE(event) : NULL;
}

static cJSON *last_result(struct tail *tail)
{
	struct line line;

	return previous_line(tail, &line) ? parse_if(&line, "result") : NULL;
}

cJSON *session_last_result(int fd)
{
	AUTO(tail_release) struct tail tail = { fd, (size_t)MAX(0, lseek(fd, 0, SEEK_END)) };

	return last_result(&tail);
}

static void describe_end(cJSON *summary, struct tail *tail)
{
	bool is_running = session_owner(tail->fd) != 0;
	AUTO_JSON cJSON *result = NULL, *usage = NULL;
	struct line line;

	tail->file_size = (size_t)MAX(0, lseek(tail->fd, 0, SEEK_END));
	result = last_result(tail);
	json_add_string(summary, "state",
			is_running ? "running" :
				     json_get_string_or(result, "status", "interrupted"));
	tail->seen = 0;
	while (!usage && previous_line(tail, &line))
		usage = parse_if(&line, "usage");
	json_add(summary, "usage", json_take(usage, "session_usage"));
}

cJSON *session_summarise(const struct store_entry *entry)
{
	AUTO_CLOSE int fd = open(entry->path, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return NULL;
	AUTO(tail_release) struct tail tail = { .fd = fd };
	AUTO_JSON cJSON *header = store_read_header(fd);
	cJSON *summary = cJSON_CreateObject();
	int64_t changed = entry->changed.tv_sec * SECOND_MS + entry->changed.tv_nsec / 1000000;

	json_add_string(summary, "id", entry->id);
	json_add_string(summary, "title", json_get_string_or(header, "title", ""));
	json_add_string(summary, "workspace", json_get_string_or(header, "workspace", ""));
	json_add_integer(summary, "started", json_get_integer(header, "ts", changed));
	json_add_integer(summary, "changed", changed);
	describe_end(summary, &tail);
	json_add_string(summary, "path", entry->path);
	json_add_integer(summary, "bytes", entry->size);
	return summary;
}
