#include "event/tool_outcome.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"

#define SHOWN_MAX ((size_t)30000)
#define END_MAX (SHOWN_MAX / 2 - 100) /* of the head, and of the tail */
#define LINE_SEARCH (2 * KIB)
#define FILTER_BATCH MIB
#define TOTAL_MAX (256 * MIB)
#define EMITTED_MAX (32 * MIB)
#define HINTS_MAX (8 * KIB)	     /* of those that a plugin emits */
#define EMITTED_LEAST ((size_t)1024) /* so that the count is bounded too */

static void close_file(struct outcome *outcome)
{
	if (outcome->file_number)
		close(outcome->file);
	outcome->file_number = 0;
}

void outcome_release(struct outcome *outcome)
{
	close_file(outcome);
	buf_release(&outcome->unfiltered);
	buf_release(&outcome->head);
	buf_release(&outcome->tail);
	buf_release(&outcome->notes);
	buf_release(&outcome->hints);
	json_release(&outcome->emitted);
}

/* Tools can write this directory, so a name that is taken, perhaps by a link, is passed over. */
static void open_file(struct outcome *outcome)
{
	do {
		AUTO_FREE char *name = xasprintf("output-%u.log", ++outcome->spill_dir->files);

		outcome->file = openat(outcome->spill_dir->fd, name,
				       O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	} while (outcome->file < 0 && errno == EEXIST);
	outcome->file_number = outcome->file < 0 ? 0 : outcome->spill_dir->files;
}

static void spill(struct outcome *outcome, const char *bytes, size_t length)
{
	struct error ignored;

	if (outcome->file_number && io_write(outcome->file, bytes, length, &ignored) < 0)
		close_file(outcome);
	buf_append(&outcome->tail, bytes, length);
	if (outcome->tail.length > 4 * SHOWN_MAX)
		buf_drop_front(&outcome->tail, outcome->tail.length - SHOWN_MAX);
}

static void add_text(struct outcome *outcome, const char *bytes, size_t length)
{
	bool was_short = outcome->total <= SHOWN_MAX;
	size_t for_head = was_short ? MIN(length, SHOWN_MAX + 1) : 0;

	outcome->total += length;
	buf_append(&outcome->head, bytes, for_head);
	if (outcome->total <= SHOWN_MAX)
		return;
	if (was_short && outcome->spill_dir)
		open_file(outcome);
	if (was_short)
		spill(outcome, outcome->head.data, outcome->head.length);
	spill(outcome, bytes + for_head, length - for_head);
}

static void run_filter(struct outcome *outcome, bool has_more)
{
	AUTO_BUF struct buf filtered = { 0 };

	outcome->filter(outcome->filter_context, &outcome->unfiltered, &filtered, has_more);
	add_text(outcome, buf_text(&filtered), filtered.length);
}

int outcome_write(struct outcome *outcome, const char *bytes, size_t length, struct error *why)
{
	if (outcome->total + outcome->unfiltered.length + length > TOTAL_MAX)
		return error_set(why, FAULT_BAD_INPUT, "its output passed the limit of %zu MiB",
				 TOTAL_MAX / MIB);
	if (!outcome->filter) {
		add_text(outcome, bytes, length);
		return 0;
	}
	buf_append(&outcome->unfiltered, bytes, length);
	if (outcome->unfiltered.length >= FILTER_BATCH)
		run_filter(outcome, true);
	return 0;
}

void outcome_flush(struct outcome *outcome)
{
	if (outcome->filter)
		run_filter(outcome, false);
}

int outcome_emit(struct outcome *outcome, const char *json, size_t length, struct error *why)
{
	struct error ignored;

	outcome->emitted_bytes += MAX(length, EMITTED_LEAST);
	if (outcome->emitted_bytes > EMITTED_MAX) {
		json_release(&outcome->emitted);
		return error_set(why, FAULT_BAD_INPUT, "it emitted too many events or images");
	}
	AUTO_JSON cJSON *value = json_parse(json, length, JSON_STRICT, &ignored);

	if (json_member_is(value, "type", "hint")) {
		const char *text = json_get_string_or(value, "text", "");

		if (*text && outcome->hints.length + strlen(text) <= HINTS_MAX)
			outcome_hint(outcome, "%s", text);
		return 0;
	}
	if (!outcome->emitted)
		outcome->emitted = cJSON_CreateArray();
	if (cJSON_IsObject(value))
		json_add(outcome->emitted, NULL, TAKE(value));
	return 0;
}

void outcome_note(struct outcome *outcome, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *note = xvasprintf(format, arguments);
	va_end(arguments);
	buf_printf(&outcome->notes, "[%s]\n", note);
}

void outcome_hint(struct outcome *outcome, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *hint = xvasprintf(format, arguments);
	va_end(arguments);
	buf_printf(&outcome->hints, "[%s]\n", hint);
}

static void end_line(struct buf *text)
{
	if (text->length > 0 && text->data[text->length - 1] != '\n')
		buf_putc(text, '\n');
}

static void append_ends(struct buf *text, const struct outcome *outcome)
{
	const char *head = outcome->head.data, *tail = outcome->tail.data;
	const char *last_break = memrchr(head + END_MAX - LINE_SEARCH, '\n', LINE_SEARCH);
	size_t head_length =
		last_break ? (size_t)(last_break + 1 - head) : text_floor(head, END_MAX);
	size_t from = text_floor(tail, outcome->tail.length - END_MAX);
	const char *first_break = memchr(tail + from, '\n', LINE_SEARCH);

	from = first_break ? (size_t)(first_break + 1 - tail) : from;
	buf_append(text, head, head_length);
	end_line(text);
	buf_printf(text, "[%zu bytes left out; ",
		   outcome->total - head_length - (outcome->tail.length - from));
	if (outcome->file_number)
		buf_printf(text, "the whole output is in $TMPDIR/output-%u.log]\n",
			   outcome->file_number);
	else
		buf_puts(text, "they could not be saved]\n");
	buf_append(text, tail + from, outcome->tail.length - from);
}

cJSON *outcome_text(const struct outcome *outcome)
{
	AUTO_BUF struct buf text = { 0 };

	if (outcome->total <= SHOWN_MAX)
		buf_append(&text, buf_text(&outcome->head), outcome->head.length);
	else
		append_ends(&text, outcome);
	if (outcome->notes.length > 0) {
		end_line(&text);
		buf_puts(&text, outcome->notes.data);
	}
	return json_from_bytes(text.data, text.length);
}
