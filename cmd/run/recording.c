#include "run/recording.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "event/event.h"

struct recording_loader {
	struct event_reader reader;
	struct conversation trial; /* finds a malformed event before any tool has run */
};

static void loader_release(struct recording_loader *loader)
{
	close_fd(&loader->reader.lines.fd);
	event_reader_release(&loader->reader);
	conversation_release(&loader->trial);
}

static bool bears_on_replay(const struct event *event)
{
	static const char *const types[] = { "message", "tool_call", "tool_result", "compaction",
					     "usage",	"run_start", "result" };

	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (event_is(event, types[i]))
			return true;
	return false;
}

static int take_event(struct recording *recording, struct recording_loader *loader,
		      struct error *why)
{
	struct event *event = &loader->reader.current;
	AUTO_JSON cJSON *copy = cJSON_Duplicate(event->json, true);

	if (conversation_add(&loader->trial, &copy, why) < 0)
		return error_prefix(why, "%s:%zu", recording->name, loader->reader.lines.number);
	if (event_is(event, "run_start") && !recording->model) {
		recording->model = xstrdup(json_get_string_or(event->json, "model", "unknown"));
		recording->lacks_history = json_get_bool(event->json, "resumed");
	}
	recording->was_cut = !event_is(event, "result");
	json_remove(event->json, RECORDED_LINE);
	json_add_integer(event->json, RECORDED_LINE, (int64_t)loader->reader.lines.number);
	json_add(recording->events, NULL, TAKE(event->json));
	return 0;
}

static int read_events(struct recording *recording, struct error *why)
{
	int fd = open(recording->name, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	AUTO(loader_release) struct recording_loader loader = { EVENT_READER(fd, recording->name) };
	int got;

	if (fd < 0)
		return error_sys(why, FAULT_BAD_INPUT, "%s", recording->name);
	while ((got = event_read(&loader.reader, why)) > 0)
		if (bears_on_replay(&loader.reader.current) &&
		    take_event(recording, &loader, why) < 0)
			return -1;
	if (got < 0 && why->fault != FAULT_INCOMPLETE_STREAM)
		return -1;
	if (!recording->model)
		return error_set(why, FAULT_BAD_INPUT,
				 "%s holds no run; record what agent-run itself writes, "
				 "or use a journal or session",
				 recording->name);
	/* A run that was resumed in mid-turn has written all of that turn again. */
	if (conversation_our_system_prompt(&loader.trial))
		recording->lacks_history = false;
	return 0;
}

int recording_load(struct recording *recording, const char *path, struct error *why)
{
	if (path_is_stdin(path))
		return error_set(why, FAULT_BAD_INVOCATION, "stdin has the prompt; name a file");
	*recording = (struct recording){ .name = path, .events = cJSON_CreateArray() };
	if (read_events(recording, why) == 0)
		return 0;
	recording_release(recording);
	return -1;
}

void recording_release(struct recording *recording)
{
	free(recording->model);
	free(recording->workspace);
	json_release(&recording->events);
	conversation_release(&recording->conversation);
	*recording = (struct recording){ 0 };
}
