#include "graph/recordings.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "graph/invocation.h"

static const cJSON *last_of(const cJSON *array)
{
	return json_first(array) ? array->child->prev : NULL;
}

static bool has_member(const cJSON *object, const char *key, const char *value)
{
	return json_member_is(object, key, value);
}

/* A merge shows first as `merging`, or as a `conflict` if its patch does not even apply. */
static void keep_move(struct tapes *tapes, const cJSON *event)
{
	const cJSON *last = last_of(tapes->moves);
	bool is_merging = has_member(last, "status", "merging") &&
			  has_member(last, "id", json_get_string(event, "id"));

	if (has_member(event, "status", "started") || has_member(event, "status", "merging") ||
	    (has_member(event, "status", "conflict") && !is_merging))
		json_add_copy(tapes->moves, NULL, event);
}

static void keep(struct tapes *tapes, struct event_reader *reader)
{
	cJSON *child = reader->current.json;
	const char *id = json_get_string(child, "id");

	if (event_is(&reader->current, "milestone"))
		keep_move(tapes, child);
	if (!event_is(&reader->current, "child") || !id)
		return;
	cJSON *events = table_get(&tapes->by_id, id);

	/* The checks of a merge belong to no run. */
	if (has_member(json_get(child, "event"), "type", "check") &&
	    (!events || has_member(json_get(last_of(events), "event"), "type", "result")))
		return;
	if (!events) {
		cJSON *entry = json_add_object(tapes->all, NULL);

		events = json_add_array(entry, "events");
		table_put(&tapes->by_id, json_string(json_add_string(entry, "id", id)), events);
	}
	cJSON *kept = json_add_object(events, NULL);

	json_add_integer(kept, "line", (int64_t)reader->lines.number);
	json_add(kept, "event", json_take(child, "event"));
}

int tapes_load(struct tapes *tapes, const char *path, struct error *why)
{
	if (!path)
		return 0;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	AUTO(event_reader_release) struct event_reader reader = EVENT_READER(fd, path);
	int got;

	if (fd < 0)
		return error_sys(why, FAULT_BAD_INPUT, "%s", path);
	*tapes = (struct tapes){ path, cJSON_CreateArray(), cJSON_CreateArray() };
	while ((got = event_read(&reader, why)) > 0)
		keep(tapes, &reader);
	if (got < 0 && why->fault != FAULT_INCOMPLETE_STREAM)
		return -1;
	if (!json_first(tapes->all))
		return error_set(
			why, FAULT_BAD_INPUT,
			"%s holds no run of a graph; record what agent-graph itself writes", path);
	return 0;
}

void tapes_release(struct tapes *tapes)
{
	table_release(&tapes->by_id);
	json_release(&tapes->all);
	json_release(&tapes->moves);
}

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
		has_ended = has_member(event, "type", "result");
	}
	buf_putc(text, '\n');
}

int tape_cut(struct tape *tape, struct tapes *tapes, const char *id, struct strings *argv,
	     struct error *why)
{
	cJSON *events = table_get(&tapes->by_id, id);
	AUTO_BUF struct buf text = { 0 };

	if (!tapes->name)
		return 0;
	if (!json_first(events))
		return error_set(why, FAULT_REPLAY_MISMATCH, "%s has no %srun of '%s'", tapes->name,
				 events ? "further " : "", id);
	AUTO_CLOSE int fd = file_open_spool(NULL, why);

	take_run(&text, events);
	if (fd < 0 || io_write(fd, text.data, text.length, why) < 0)
		return -1;
	tape->path = path_for_children(fd);
	tape->fd = TAKE_FD(fd);
	strings_addf(argv, "--replay=%s", tape->path);
	return 0;
}

void tape_explain(const struct tape *tape, const struct tapes *tapes, struct error *failure)
{
	const struct error told = *failure;
	const char *at = tape->path ? strstr(told.text, tape->path) : NULL;

	if (!at)
		return;
	error_set(failure, told.fault, "%.*s%s%s", (int)(at - told.text), told.text, tapes->name,
		  at + strlen(tape->path));
	failure->retryable = told.retryable;
}

void tape_release(struct tape *tape)
{
	if (tape->path)
		close_fd(&tape->fd);
	free(TAKE(tape->path));
}
