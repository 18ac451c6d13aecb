#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "common/seen.h"

#define CHUNK (64 * KIB)
/* How far into a file a NUL makes it binary. */
#define SNIFF_LENGTH (8 * KIB)

/* A window that slides along the file, so that memory does not grow with it. */
struct file_window {
	const struct target *target;
	int fd;
	struct buf window;
	bool at_end;
};

static void reader_release(struct file_window *reader)
{
	close_fd(&reader->fd);
	buf_release(&reader->window);
}

/* Reads until the window is longer than `length`, or the file ends. */
static int read_beyond(struct file_window *reader, size_t length, struct error *why)
{
	while (!reader->at_end && reader->window.length <= length) {
		ssize_t got = read(reader->fd, buf_reserve(&reader->window, CHUNK), CHUNK);

		if (got < 0)
			return target_fail(reader->target, R_OK, why);
		buf_advance(&reader->window, (size_t)got);
		reader->at_end = got == 0;
	}
	return 0;
}

static int show_image(struct tool *tool, struct file_window *reader, const char *media_type,
		      struct error *why)
{
	if (read_beyond(reader, IMAGE_MAX, why) < 0)
		return -1;
	if (reader->window.length > IMAGE_MAX)
		return error_set(why, FAULT_BAD_INPUT,
				 "%s is an image larger than the limit of %zu bytes; "
				 "read a smaller copy",
				 reader->target->name, IMAGE_MAX);
	tool_emit_image(tool, reader->target->name, media_type, &reader->window);
	tool_note(tool, "%s: %s, %zu bytes", reader->target->name, media_type,
		  reader->window.length);
	return 0;
}

static int check_text(const struct file_window *reader, struct error *why)
{
	const struct buf *window = &reader->window;

	if (text_after(window->data, "\xFF\xFE") || text_after(window->data, "\xFE\xFF"))
		return error_set(why, FAULT_BAD_INPUT,
				 "%s is UTF-16, not UTF-8; read it with a command such as iconv",
				 reader->target->name);
	if (memchr(window->data, '\0', MIN(window->length, SNIFF_LENGTH)))
		return error_set(
			why, FAULT_BAD_INPUT,
			"%s is a binary file, neither text nor a PNG, JPEG, GIF or WebP image; "
			"look at it with a command such as od",
			reader->target->name);
	return 0;
}

/* Moves the window to the start of that line, and fills it. */
static int skip_to(struct file_window *reader, int64_t offset, struct error *why)
{
	struct buf *window = &reader->window;
	int64_t line = 1;
	bool inside_line = false;

	while (line < offset && window->length > 0) {
		size_t passed = 0;

		while (line < offset && passed < window->length) {
			const char *end =
				memchr(window->data + passed, '\n', window->length - passed);

			passed = end ? (size_t)(end + 1 - window->data) : window->length;
			inside_line = !end;
			line += !inside_line;
		}
		buf_drop_front(window, passed);
		if (read_beyond(reader, TOOL_TEXT_MAX, why) < 0)
			return -1;
	}
	if (offset > 1 && window->length == 0)
		return error_set(why, FAULT_BAD_INPUT,
				 "offset %" PRId64
				 " is past the end of %s, whose line count is %" PRId64,
				 offset, reader->target->name, line - !inside_line);
	return 0;
}

/* Replies with as many whole lines as fit, or else with the start of the first. */
static void show_lines(struct tool *tool, const struct buf *window, int64_t offset, int64_t limit)
{
	struct buf *reply = &tool->reply;
	bool is_numbered = json_get_bool(tool->arguments, "line_numbers");
	size_t used = 0;
	int64_t shown = 0;

	for (; shown < limit && used < window->length; shown++) {
		const char *start = window->data + used;
		const char *end = memchr(start, '\n', window->length - used);
		size_t length = end ? (size_t)(end + 1 - start) : window->length - used;
		size_t before = reply->length;

		if (is_numbered)
			buf_printf(reply, "%" PRId64 "\t", offset + shown);
		tool_append_text(reply, start, length);
		if (reply->length > TOOL_TEXT_MAX) {
			buf_truncate(reply,
				     shown ? before : text_floor(reply->data, TOOL_TEXT_MAX));
			break;
		}
		used += length;
	}
	if (window->length == 0)
		tool_note(tool, "the file is empty");
	else if (shown == 0)
		tool_note(tool,
			  "line %" PRId64 " is too long, and is cut here; a command such as cut -b "
			  "shows the rest; for later lines, if any, use offset=%" PRId64,
			  offset, offset + 1);
	else if (used < window->length)
		tool_note(tool,
			  "lines %" PRId64 "-%" PRId64 " shown; to go on, use offset=%" PRId64,
			  offset, offset + shown - 1, offset + shown);
}

static int get_range(const struct tool *tool, int64_t *offset, int64_t *limit, struct error *why)
{
	int64_t last = INT64_MAX;

	if (tool_get_count(tool, "offset", offset, why) < 0 ||
	    tool_get_count(tool, "limit", limit, why) < 0 ||
	    tool_get_count(tool, "end_line", &last, why) < 0)
		return -1;
	if (last < *offset)
		return error_set(why, FAULT_BAD_INPUT, "`end_line` comes before the first line");
	*limit = MIN(*limit, last - *offset + 1);
	return 0;
}

static int show_text(struct tool *tool, struct file_window *reader, struct error *why)
{
	int64_t offset = 1, limit = INT64_MAX;

	if (get_range(tool, &offset, &limit, why) < 0 || check_text(reader, why) < 0)
		return -1;
	if (text_after(reader->window.data, UTF8_BOM))
		buf_drop_front(&reader->window, strlen(UTF8_BOM));
	if (read_beyond(reader, TOOL_TEXT_MAX, why) < 0 || skip_to(reader, offset, why) < 0)
		return -1;
	show_lines(tool, &reader->window, offset, limit);
	return 0;
}

static int read_file(struct tool *tool, struct error *why)
{
	AUTO_TARGET struct target target = { 0 };
	struct stat status;

	if (target_from_call(&target, tool, why) < 0)
		return -1;
	AUTO(reader_release)
	struct file_window reader = { &target, target_open(&target, &status, why) };

	if (reader.fd < 0)
		return -1;
	/* Before the read, so that a change in between counts as one that the model has not seen.
	 */
	struct digest version = seen_version(reader.fd);

	if (read_beyond(&reader, SNIFF_LENGTH, why) < 0)
		return -1;
	const char *media_type = image_media_type(reader.window.data, reader.window.length);

	if (media_type ? show_image(tool, &reader, media_type, why) : show_text(tool, &reader, why))
		return -1;
	AUTO_JSON cJSON *event = tool_event("file_read", target.name);

	tool_emit(tool, event);
	seen_report(tool, &target, version);
	return 0;
}

TOOL_PLUGIN(read_file);
