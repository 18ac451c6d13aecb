#include "client/agent.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "config/config.h"
#include "proc/sweep.h"
#include "store/session.h"
#include "store/session_dir.h"

#define STOP_MS SWEEP_STOP_MS

int agent_start(struct agent *agent, const struct strings *flags, enum child_stream err,
		struct error *why)
{
	AUTO_STRINGS struct strings duplex = { 0 };

	agent_stop(agent);
	strings_add_all(&duplex, flags);
	strings_add(&duplex, "--duplex");
	agent->child.process = (struct child){ .environment = environ, .err = err };
	return event_child_start(&agent->child, "agent-run", &duplex, why);
}

int agent_stop(struct agent *agent)
{
	json_release(&agent->request);
	agent->open_turns = 0;
	return event_child_stop(&agent->child, STOP_MS);
}

void agent_release(struct agent *agent)
{
	agent_stop(agent);
	json_release(&agent->ready);
	json_release(&agent->options);
	json_release(&agent->todo);
	free(TAKE(agent->model));
	undo_release(&agent->undo);
}

void agent_reset(struct agent *agent)
{
	cJSON *options = TAKE(agent->options);

	agent_release(agent);
	*agent = (struct agent){ .options = options };
}

static void keep_copy(cJSON **kept, const cJSON *value)
{
	json_release(kept);
	*kept = cJSON_Duplicate(value, true);
}

/* Records the plan and the usage, from a live or a stored event. */
static void note_progress(struct agent *agent, const cJSON *event)
{
	const char *type = json_get_string(event, "type");
	struct usage step = { 0 };

	if (text_equal(type, "todo")) {
		keep_copy(&agent->todo, json_get(event, "items"));
	} else if (text_equal(type, "compaction")) {
		agent->context_used = json_get_integer(event, "tokens_after", agent->context_used);
	} else if (text_equal(type, "usage")) {
		usage_read(&agent->usage, json_get(event, "session_usage"));
		usage_read(&step, json_get(event, "saved") ?: json_get(event, "usage"));
		agent->context_used = step.known ? usage_tokens(&step) : agent->context_used;
	}
}

static void note(struct agent *agent, const struct event *event)
{
	bool is_result = event_is(event, "result");

	note_progress(agent, event->json);
	undo_note_event(&agent->undo, agent->ready, event->json);
	if (event_is(event, "ready"))
		keep_copy(&agent->ready, event->json);
	if (event_is(event, "ready") || event_is(event, "run_start")) {
		free(agent->model);
		agent->model = xstrdup(json_get_string_or(event->json, "model", ""));
		agent->context_window = json_get_integer(event->json, "context_window", 0);
	}
	if (event_is(event, "permission_request") || event_is(event, "question"))
		keep_copy(&agent->request, event->json);
	if (is_result || event_is(event, "permission_reply") || event_is(event, "answer"))
		json_release(&agent->request);
	if (is_result && agent->open_turns > 0)
		agent->open_turns--;
}

int agent_next(struct agent *agent, struct error *why)
{
	if (!event_child_ready(&agent->child))
		return 0;
	int got = event_child_read(&agent->child, NEVER, why);

	if (got > 0) {
		note(agent, &agent->child.output.current);
		return 1;
	}
	int status = agent_stop(agent);

	if (got < 0 && why->fault != FAULT_INCOMPLETE_STREAM)
		return -1;
	return error_set(why, FAULT_INCOMPLETE_STREAM, "agent-run %s", child_ending(status).text);
}

static void agent_send(struct agent *agent, cJSON *event)
{
	event_child_send(&agent->child, event);
	cJSON_Delete(event);
}

static cJSON *event_for(const char *type, const char *id)
{
	cJSON *event = event_new(type);

	json_add_string(event, "id", id);
	return event;
}

/* The options go with every turn, so that a new child has them too. */
static void start_turn(struct agent *agent, cJSON *opener)
{
	if (agent->options)
		agent_send(agent, cJSON_Duplicate(agent->options, true));
	agent_send(agent, opener);
	agent->open_turns += agent->child.process.pid > 0;
}

void agent_prompt(struct agent *agent, const char *id, cJSON *content)
{
	cJSON *message = event_for("message", id);

	json_add_string(message, "role", "user");
	json_add(message, "content", undo_add_note(&agent->undo, agent->ready, content));
	start_turn(agent, message);
}

void agent_compact(struct agent *agent, const char *id)
{
	start_turn(agent, event_for("compact", id));
}

void agent_steer(struct agent *agent, cJSON *content)
{
	cJSON *steer = event_new("steer");

	json_add(steer, "content", content);
	agent_send(agent, steer);
}

void agent_cancel(struct agent *agent, const char *id)
{
	agent_send(agent, event_for("cancel", id));
}

void agent_permit(struct agent *agent, const char *id, const char *decision)
{
	cJSON *reply = event_for("permission_reply", id);

	json_add_string(reply, "decision", decision);
	agent_send(agent, reply);
}

void agent_answer(struct agent *agent, const char *id, cJSON *answers)
{
	cJSON *answer = event_for("answer", id);

	json_add(answer, "answers", answers);
	agent_send(agent, answer);
}

int agent_set_option(struct agent *agent, const char *option, const char *value, struct error *why)
{
	const char *first = json_get_string(agent->ready, "model");

	if (value && first && text_equal(option, "model") && !config_same_provider(value, first))
		return error_set(why, FAULT_BAD_INPUT,
				 "%s is not of the provider of %s; start again with --model", value,
				 first);
	agent->options = agent->options ?: event_new("options");
	json_set(agent->options, option,
		 value ? json_from_bytes(value, strlen(value)) : cJSON_CreateNull());
	return 0;
}

const char *agent_model(const struct agent *agent)
{
	return json_get_string_or(agent->options, "model", json_get_string(agent->ready, "model"));
}

const char *agent_session(const struct agent *agent)
{
	return json_get_string(agent->ready, "session_id");
}

cJSON *agent_load_session(struct agent *agent, const char *session_id, struct error *why)
{
	AUTO_FREE char *path = store_path(session_id, why);
	AUTO_CLOSE int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	off_t whole_size;

	if (!path)
		return NULL;
	if (fd < 0 && errno == ENOENT)
		return cJSON_CreateArray();
	if (fd < 0) {
		error_sys(why, FAULT_BAD_INPUT, "%s", path);
		return NULL;
	}
	cJSON *events = session_read(fd, path, &whole_size, why);

	JSON_EACH(event, events)
		note_progress(agent, event);
	return events;
}
