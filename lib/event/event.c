#include "event/event.h"

#include <inttypes.h>

#include "base/ci_log.h"
#include "base/interrupt.h"
#include "base/text.h"

static int parse_event(struct event *event, const struct line *line, struct error *why)
{
	event->text = line->text;
	event->length = line->length;
	event->json = json_parse(line->text, line->length, JSON_ENVELOPE, why);
	if (!event->json)
		return -1;
	event->type = json_get_string(event->json, "type");
	if (!event->type)
		return error_set(why, FAULT_BAD_INPUT,
				 "not an event, which is an object with a \"type\"");
	const cJSON *stated = json_get(event->json, "v");
	int64_t version = stated ? json_integer(stated, 0) : EVENT_VERSION;

	if (version < 1)
		return error_set(why, FAULT_BAD_INPUT, "\"v\" must be a whole number from 1 up");
	if (version > EVENT_VERSION)
		return error_set(why, FAULT_BAD_INPUT,
				 "the event is of version %" PRId64
				 ", newer than this program; upgrade agentpipe",
				 version);
	return 0;
}

static int next_line(struct lines *lines, int64_t deadline, struct line *line, struct error *why)
{
	while (deadline != NEVER && !lines_ready(lines) && !lines->at_end) {
		struct pollfd input = { .fd = lines->fd, .events = POLLIN };
		int ready = interrupt_poll(&input, 1, deadline, why);

		if (ready >= 0 && (ready == 0 || clock_ms() > deadline))
			return error_set(why, FAULT_INCOMPLETE_STREAM, "no answer came in time");
		if (ready < 0 || lines_fill(lines, why) < 0)
			return -1;
	}
	return lines_next(lines, line, why);
}

int event_read(struct event_reader *reader, struct error *why)
{
	return event_read_by(reader, NEVER, why);
}

int event_read_by(struct event_reader *reader, int64_t deadline, struct error *why)
{
	struct line line;
	int got;

	if (reader->lines.number == 0)
		ci_guard_waive(reader->lines.fd);
	json_release(&reader->current.json);
	do
		got = next_line(&reader->lines, deadline, &line, why);
	while (got > 0 && strspn(line.text, " \t\r") == line.length);
	if (got < 0)
		return error_prefix(why, "%s", reader->name);
	if (got == 0 || parse_event(&reader->current, &line, why) == 0)
		return got;

	if (strstr(line.text, "}\r{"))
		return error_set(why, FAULT_BAD_INPUT,
				 "%s: its lines end in CR alone; save it with LF", reader->name);
	bool looks_like_event = line.text[strspn(line.text, " \t")] == '{';

	if (!reader->current.json && !line.terminated && looks_like_event)
		return error_set(
			why, FAULT_INCOMPLETE_STREAM,
			"%s ends inside the event on line %zu (%s); was its writer killed?",
			reader->name, reader->lines.number, why->text);
	if (!reader->current.json && !looks_like_event)
		error_prefix(why, "expected one JSON event a line, as agent-prompt writes them");
	return error_prefix(why, "%s:%zu", reader->name, reader->lines.number);
}

bool event_ready(struct event_reader *reader)
{
	struct lines *lines = &reader->lines;

	while (lines_ready(lines)) {
		const char *text = lines->pending.data + lines->start;

		if (text[strspn(text, " \t\r")] != '\n')
			return true;
		lines->start = ++lines->scanned;
		lines->number++;
	}
	return lines->at_end;
}

void event_reader_release(struct event_reader *reader)
{
	json_release(&reader->current.json);
	lines_release(&reader->lines);
}

bool event_is(const struct event *event, const char *type)
{
	return text_equal(event->type, type);
}

cJSON *event_new(const char *type)
{
	cJSON *event = cJSON_CreateObject();

	json_add_string(event, "type", type);
	return event;
}

static int write_line(struct event_writer *writer, struct buf *line, struct error *why)
{
	if (writer->broken)
		return error_set(why, FAULT_WRITE_FAILED, "cannot write the stream any more");
	buf_putc(line, '\n');
	if (writer->corked || writer->queue.length > 0) {
		buf_append(&writer->queue, line->data, line->length);
		if (writer->corked)
			return 0;
		buf_release(line);
		*line = writer->queue;
		writer->queue = (struct buf){ 0 };
	}
	writer->broken = io_write_by(writer->fd, line->data, line->length,
				     writer->deadline ?: NEVER, why) < 0;
	return writer->broken ? error_prefix(why, "cannot write the stream") : 0;
}

static bool is_envelope_key(const char *key)
{
	return text_equal(key, "type") || text_equal(key, "v") || text_equal(key, "seq") ||
	       text_equal(key, "ts");
}

cJSON *event_new_read(const char *path)
{
	cJSON *event = event_new("file_read");

	json_add(event, "path", json_from_bytes(path, strlen(path)));
	return event;
}

int event_write(struct event_writer *writer, const cJSON *event, struct error *why)
{
	AUTO_BUF struct buf line = { 0 };

	buf_puts(&line, "{\"type\":");
	json_write(&line, json_get(event, "type"));
	buf_printf(&line, ",\"v\":%d,\"seq\":%" PRId64 ",\"ts\":%" PRId64, EVENT_VERSION,
		   ++writer->seq, clock_unix_ms());
	JSON_EACH(field, event) {
		if (is_envelope_key(field->string))
			continue;
		buf_putc(&line, ',');
		json_write_string(&line, field->string);
		buf_putc(&line, ':');
		json_write(&line, field);
	}
	buf_putc(&line, '}');
	if (line.length > EVENT_LINE_MAX)
		return error_set(why, FAULT_BAD_INPUT,
				 "an event is longer than the limit of %zu MiB",
				 EVENT_LINE_MAX / MIB);
	return write_line(writer, &line, why);
}

void event_writer_follow(struct event_writer *writer, const struct event *event)
{
	int64_t seq = json_get_integer(event->json, "seq", 0);

	if (seq > writer->seq && seq < INT64_MAX / 2)
		writer->seq = seq;
}

int event_forward(struct event_writer *writer, const struct event *event, struct error *why)
{
	AUTO_BUF struct buf line = { 0 };

	event_writer_follow(writer, event);
	buf_reserve(&line, event->length + 1);
	buf_append(&line, event->text, event->length);
	return write_line(writer, &line, why);
}
