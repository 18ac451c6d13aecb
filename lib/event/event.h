/* Events: one JSON object a line. schemas/event.json describes each type. */
#pragma once

#include "base/io.h"
#include "json/json.h"

#define EVENT_VERSION 1
/* Holds the 100 MiB of attachments that a prompt may have, encoded. */
#define EVENT_LINE_MAX (256 * MIB)

struct event {
	const char *type;
	cJSON *json; /* the reader's; fields may be taken from it */
	const char *text;
	size_t length;
};

/* Start with EVENT_READER. Its `lines` can be polled, as base/io.h describes. */
struct event_reader {
	const char *name; /* for messages */
	struct lines lines;
	struct event current;
};

#define EVENT_READER(input_fd, input_name) \
	((struct event_reader){ .name = (input_name), \
				.lines = { .fd = (input_fd), .max = EVENT_LINE_MAX } })

/* Waits for the next event, and leaves it in reader->current until the next call. Returns 1, 0 at
 * the end, or -1: FAULT_INCOMPLETE_STREAM for a last line that was cut, else FAULT_BAD_INPUT. */
int event_read(struct event_reader *reader, struct error *why);
/* Whether event_read would return without waiting. Unlike lines_ready, it sees past blank lines. */
bool event_ready(struct event_reader *reader);
/* The same, but fails if the event has not come by a deadline on clock_ms. */
int event_read_by(struct event_reader *reader, int64_t deadline, struct error *why);
void event_reader_release(struct event_reader *reader);

bool event_is(const struct event *event, const char *type);

/* Start with { .fd = FD }. */
struct event_writer {
	int fd;
	int64_t seq;	  /* the highest seen or written */
	int64_t deadline; /* as for io_write_by; 0 for none */
	bool corked;	  /* lines wait in `queue` until one is written without this */
	struct buf queue;
	bool broken; /* a write failed, perhaps halfway: nothing more is written */
};

/* A callback that writes an event, and takes it over. */
typedef int event_sink(void *context, cJSON *event, struct error *why);

/* An object with its `type`, for the caller to fill in and write. */
cJSON *event_new(const char *type);
/* A file_read event. The path may be any bytes. */
cJSON *event_new_read(const char *path);
/* Writes the event with a fresh `v`, `seq` and `ts`, in place of any that it has. */
int event_write(struct event_writer *writer, const cJSON *event, struct error *why);
/* Numbers later events on from this one, which was read. */
void event_writer_follow(struct event_writer *writer, const struct event *event);
/* Writes the text of an event that was read, unchanged. */
int event_forward(struct event_writer *writer, const struct event *event, struct error *why);

/* Whether it is a well-formed file_read, file_change, todo or question event. A tool must not be
 * able to speak for the run, or to make the stream invalid. */
bool tool_event_is_valid(const cJSON *event);

/* Appends the text of a `content`: the string, or its text parts, joined by newlines. */
void content_append_text(struct buf *out, const cJSON *content);
/* Whether it holds no image, and no text but spaces. */
bool content_is_blank(const cJSON *content);
/* FAULT_BAD_INPUT unless the value is a string, or a list of well-formed parts. */
int content_check(const cJSON *content, struct error *why);
