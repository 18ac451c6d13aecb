/* Reading a session back, wherever its writer was killed. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "store/session.h"
#include "store/session_dir.h"

#define HEADER_START "{\"type\":\"turn\""

struct loader {
	struct event_reader reader;
	cJSON *events;	  /* up to the last point at which nothing was half written */
	cJSON *group;	  /* those after it */
	int64_t missing;  /* how many more events make the group whole */
	off_t whole_size; /* of the file, at that point */
};

static void loader_release(struct loader *loader)
{
	event_reader_release(&loader->reader);
	json_release(&loader->events);
	json_release(&loader->group);
}

/* The file is only ever cut if it is plainly one of ours. */
static int check_start(int fd, const char *name, struct error *why)
{
	char start[64] = "";
	ssize_t length = pread(fd, start, sizeof start - 1, 0);

	if (length < 0)
		return error_sys(why, FAULT_BAD_INPUT, "%s", name);
	const char *text = text_after(start, UTF8_BOM) ?: start;

	text += strspn(text, " \t\r\n");
	size_t left = (size_t)(start + length - text);
	AUTO_JSON cJSON *header = store_read_header(fd);

	if (header || memcmp(text, HEADER_START, MIN(left, strlen(HEADER_START))) == 0)
		return 0;
	return error_set(why, FAULT_BAD_INPUT,
			 "%s is not a journal, and stays as it is; name a new file", name);
}

static int64_t events_that_belong_to(const struct event *event)
{
	if (event_is(event, "turn"))
		return MAX(0, json_get_integer(event->json, "prompt_events", 0));
	return event_is(event, "message") ? cJSON_GetArraySize(json_get(event->json, "call_ids")) :
					    0;
}

static void take_event(struct loader *loader)
{
	struct event *event = &loader->reader.current;
	const struct lines *lines = &loader->reader.lines;

	loader->missing = loader->missing > 0 ? loader->missing - 1 : events_that_belong_to(event);
	json_add(loader->group, NULL, TAKE(event->json));
	if (loader->missing > 0)
		return;
	while (loader->group->child)
		json_add(loader->events, NULL, cJSON_DetachItemFromArray(loader->group, 0));
	loader->whole_size =
		lseek(lines->fd, 0, SEEK_CUR) - (off_t)(lines->pending.length - lines->start);
}

static int repair_end(const struct session *session, off_t whole_size, struct error *why)
{
	int fd = session->writer.fd;
	char last = '\n';

	if (lseek(fd, 0, SEEK_END) > whole_size && ftruncate(fd, whole_size) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot repair the end of %s",
				 session->path);
	if (whole_size > 0 && pread(fd, &last, 1, whole_size - 1) == 1 && last != '\n' &&
	    io_write(fd, "\n", 1, why) < 0)
		return error_prefix(why, "cannot write %s", session->path);
	return 0;
}

cJSON *session_read(int fd, const char *name, off_t *whole_size, struct error *why)
{
	AUTO(loader_release)
	struct loader loader = { .reader = EVENT_READER(fd, name),
				 .events = cJSON_CreateArray(),
				 .group = cJSON_CreateArray() };
	int got;

	if (check_start(fd, name, why) < 0)
		return NULL;
	while ((got = event_read(&loader.reader, why)) > 0)
		take_event(&loader);
	/* A last line without its end was cut, or is the zeros that a power cut leaves. */
	const struct event *last = &loader.reader.current;
	bool was_cut = got < 0 &&
		       (why->fault == FAULT_INCOMPLETE_STREAM ||
			(loader.reader.lines.at_end && last->length > 0 && last->text[0] == '\0'));

	*whole_size = loader.whole_size;
	return got < 0 && !was_cut ? NULL : TAKE(loader.events);
}

cJSON *session_load(struct session *session, struct error *why)
{
	off_t whole_size;
	AUTO_JSON cJSON *events = session_read(session->writer.fd, session->path, &whole_size, why);

	if (!events || repair_end(session, whole_size, why) < 0)
		return NULL;
	session->loaded_size = lseek(session->writer.fd, 0, SEEK_END);
	/* It may have been made by touch or mktemp. Only its owner can tighten it. */
	if (session->loaded_size == 0)
		fchmod(session->writer.fd, 0600);
	JSON_EACH(event, events)
		event_writer_follow(&session->writer, &(struct event){ .json = (cJSON *)event });
	return TAKE(events);
}
