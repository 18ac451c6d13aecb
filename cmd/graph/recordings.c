#include "graph/recordings.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"

static const cJSON *last_of(const cJSON *array)
{
	return json_first(array) ? array->child->prev : NULL;
}

/* A merge shows first as `merging`, or as a `conflict` if its patch does not even apply. */
static void keep_move(struct graph_recordings *recordings, const cJSON *event)
{
	const cJSON *last = last_of(recordings->moves);
	bool is_merging = json_member_is(last, "status", "merging") &&
			  json_member_is(last, "id", json_get_string(event, "id"));

	if (json_member_is(event, "status", "started") ||
	    json_member_is(event, "status", "merging") ||
	    (json_member_is(event, "status", "conflict") && !is_merging))
		json_add_copy(recordings->moves, NULL, event);
}

static void keep(struct graph_recordings *recordings, struct event_reader *reader)
{
	cJSON *child = reader->current.json;
	const char *id = json_get_string(child, "id");

	if (event_is(&reader->current, "milestone"))
		keep_move(recordings, child);
	if (!event_is(&reader->current, "child") || !id)
		return;
	cJSON *events = table_get(&recordings->by_id, id);

	/* The checks of a merge belong to no run. */
	if (json_member_is(json_get(child, "event"), "type", "check") &&
	    (!events || json_member_is(json_get(last_of(events), "event"), "type", "result")))
		return;
	if (!events) {
		cJSON *entry = json_add_object(recordings->all, NULL);

		events = json_add_array(entry, "events");
		table_put(&recordings->by_id, json_string(json_add_string(entry, "id", id)),
			  events);
	}
	cJSON *kept = json_add_object(events, NULL);

	json_add_integer(kept, "line", (int64_t)reader->lines.number);
	json_add(kept, "event", json_take(child, "event"));
}

int recordings_load(struct graph_recordings *recordings, const struct graph_invocation *args,
		    struct error *why)
{
	const char *path = args->run.replay, *name = args->run.replay_name;

	if (!path)
		return 0;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	AUTO(event_reader_release) struct event_reader reader = EVENT_READER(fd, name);
	int got;

	if (fd < 0)
		return error_sys(why, FAULT_BAD_INPUT, "%s", name);
	*recordings = (struct graph_recordings){ name, cJSON_CreateArray(), cJSON_CreateArray() };
	while ((got = event_read(&reader, why)) > 0)
		keep(recordings, &reader);
	if (got < 0 && why->fault != FAULT_INCOMPLETE_STREAM)
		return -1;
	if (!json_first(recordings->all))
		return error_set(
			why, FAULT_BAD_INPUT,
			"%s holds no run of a graph; record what agent-graph itself writes", name);
	return 0;
}

void recordings_release(struct graph_recordings *recordings)
{
	table_release(&recordings->by_id);
	json_release(&recordings->all);
	json_release(&recordings->moves);
}

/* Blank lines keep each event on the line that it has in the recording, for messages. */
static void take_run(struct buf *text, cJSON *events)
{
	bool has_ended = false;

	for (int64_t line = 1; events->child && !has_ended;) {
		AUTO_JSON cJSON *kept = cJSON_DetachItemFromArray(events, 0);
		const cJSON *event = json_get(kept, "event");

		for (; line < json_get_integer(kept, "line", 0); line++)
			buf_putc(text, '\n');
		if (event)
			json_write(text, event);
		has_ended = json_member_is(event, "type", "result");
	}
	buf_putc(text, '\n');
}

int recordings_extract(struct recorded_run *recorded, struct graph_recordings *recordings,
		       const char *id, struct error *why)
{
	cJSON *events = table_get(&recordings->by_id, id);
	AUTO_BUF struct buf text = { 0 };

	if (!recordings->name)
		return 0;
	if (!json_first(events))
		return error_set(why, FAULT_REPLAY_MISMATCH, "%s has no %srun of '%s'",
				 recordings->name, events ? "further " : "", id);
	AUTO_CLOSE int fd = file_open_spool(NULL, why);

	take_run(&text, events);
	if (fd < 0 || io_write(fd, text.data, text.length, why) < 0)
		return -1;
	recorded->path = path_for_children(fd);
	recorded->fd = TAKE_FD(fd);
	return 0;
}

void recorded_run_release(struct recorded_run *recorded)
{
	if (recorded->path)
		close_fd(&recorded->fd);
	free(TAKE(recorded->path));
}
