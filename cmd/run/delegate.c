#include "run/delegate.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "proc/sweep.h"
#include "run/calls.h"
#include "run/limits.h"
#include "run/permission.h"
#include "run/question.h"
#include "run/snapshot.h"

#define ANSWER_MAX (64 * KIB)
#define OWN_AGENT "agent-run"
#define STOP_MS SWEEP_STOP_MS

struct delegate {
	const cJSON *call;
	const char *agent; /* NULL for agent-run */
	cJSON *refusal;	   /* a tool_result, if it was not started */

	struct event_child child;
	bool is_running;
	cJSON *outcome; /* its result */
	struct usage usage;
	int64_t steps;
};

struct delegates {
	struct run *run;
	struct delegate each[DELEGATES_MAX];
	size_t count;
	int64_t started_at;
};

/* What the children spent counts for the parent, however they ended. */
static void delegates_release(struct delegates *delegates)
{
	for (size_t i = 0; i < delegates->count; i++)
		if (delegates->each[i].is_running)
			kill(delegates->each[i].child.process.pid, SIGTERM);
	for (size_t i = 0; i < delegates->count; i++) {
		struct delegate *delegate = &delegates->each[i];

		event_child_stop(&delegate->child, STOP_MS);
		usage_add(&delegates->run->replies.client.usage, &delegate->usage);
		if (!delegate->agent)
			usage_add(&delegates->run->replies.usage_of[MODEL_PRIMARY],
				  &delegate->usage);
		delegates->run->turn.steps += delegate->steps;
		json_release(&delegate->refusal);
		json_release(&delegate->outcome);
	}
}

void delegate_list_agents(cJSON *definition, const struct run_settings *settings)
{
	const struct strings *agents = &settings->delegates;
	cJSON *properties = (cJSON *)json_get(json_get(definition, "parameters"), "properties");

	if (agents->count == 0)
		return;
	cJSON *agent = json_add_object(properties, "agent");

	json_add_string(agent, "type", "string");
	json_add_string(agent, "description", "Who does it. Default: " OWN_AGENT ", one like you.");
	cJSON *names = json_add_array(agent, "enum");

	json_add_string(names, NULL, OWN_AGENT);
	for (size_t i = 0; i < agents->count; i++)
		json_add_string(names, NULL, agents->items[i]);
}

static void send_task(const struct run *run, struct delegate *delegate)
{
	const char *rules = run->settings->appended_prompt.text;
	const char *task = json_get_string(json_get(delegate->call, "arguments"), "task");
	AUTO_FREE char *text = xasprintf("%s%s%s", task, rules ? "\n\n" : "", rules ?: "");
	AUTO_JSON cJSON *message = event_new("message");

	json_add_string(message, "role", "user");
	json_add_string(message, "content", text);
	event_child_send(&delegate->child, message);
	if (!run->settings->duplex || delegate->agent)
		event_child_end_input(&delegate->child);
}

static int start(struct run *run, struct delegate *delegate, size_t children, struct error *why)
{
	AUTO_STRINGS struct strings flags = { 0 }, keyless = { 0 };

	delegate_flags(run, delegate->agent, children, &flags);
	/* A child agent-run needs the key, and runs no tool. A bridged agent does run tools. */
	models_add_keyless_environment(&run->models, &keyless);
	delegate->child.process.environment = delegate->agent ? keyless.items : environ;
	if (event_child_start(&delegate->child, delegate->agent ? "agent-bridge" : OWN_AGENT,
			      &flags, why) < 0)
		return -1;
	delegate->is_running = true;
	send_task(run, delegate);
	return 0;
}

/* Sets delegate->refusal if it must not start. */
static int check_call(struct run *run, struct delegate *delegate, int64_t steps_left,
		      struct error *why)
{
	const cJSON *call = delegate->call, *arguments = json_get(call, "arguments");
	const char *task = json_get_string(arguments, "task"), *error = NULL;

	delegate->agent = json_get_string(arguments, "agent");
	if (text_equal(delegate->agent, OWN_AGENT))
		delegate->agent = NULL;
	if (!task || text_is_blank(task))
		error = "Not run: give the \"task\" as text.";
	else if (delegate->agent && !strings_contain(&run->settings->delegates, delegate->agent))
		error = "Not run: there is no such agent.";
	else if (steps_left < 1)
		error = "Not run: the run has too few steps left to share.";
	if (!error)
		return permission_check_builtin(run, call, delegate->agent != NULL,
						&delegate->refusal, why);
	delegate->refusal = calls_new_result(call, "error", error);
	return 0;
}

/* The person is asked under an id that no other child's request has. */
static int relay_request(struct run *run, struct delegate *delegate, cJSON *request,
			 struct error *why)
{
	const char *call_id = json_get_string(delegate->call, "id");
	AUTO_JSON cJSON *own_id = json_take(request, "id");
	AUTO_FREE char *id = xasprintf("%s/%s", call_id, json_string(own_id) ?: "");
	bool is_question = json_member_is(request, "type", "question");

	json_add_string(request, "id", id);
	json_remove(request, "child");
	json_add_string(request, "child", call_id);
	AUTO_JSON cJSON *reply = is_question ? question_ask(run, request, why) :
					       question_ask_permission(run, request, why);

	if (!reply)
		return -1;
	json_set(reply, "id", TAKE(own_id));
	event_child_send(&delegate->child, reply);
	return 0;
}

static void note_spending(struct delegate *delegate, const struct event *event)
{
	bool is_result = event_is(event, "result");
	const cJSON *json = event->json;

	if (!is_result && !event_is(event, "usage"))
		return;
	usage_read(&delegate->usage, json_get(json, is_result ? "usage" : "session_usage"));
	if (!delegate->agent)
		delegate->steps =
			json_get_integer(json, is_result ? "steps" : "step", delegate->steps);
}

static int take_event(struct run *run, struct delegate *delegate, struct error *why)
{
	struct event *event = &delegate->child.output.current;
	const cJSON *call_id = json_get(delegate->call, "id");
	bool asks = event_is(event, "permission_request") || event_is(event, "question");

	if (asks && run->settings->duplex && !delegate->agent)
		return relay_request(run, delegate, event->json, why);
	if (event_is(event, "delta"))
		return 0;
	models_mask_json(&run->models, event->json);
	/* The workspace is the parent's too, so these are facts about its own run. */
	if (event_is(event, "file_read") || event_is(event, "file_change") ||
	    event_is(event, "host_refused")) {
		json_remove(event->json, "id");
		json_add_copy(event->json, "id", call_id);
		return run_emit(run, TAKE(event->json), why);
	}
	note_spending(delegate, event);
	if (event_is(event, "result")) {
		json_release(&delegate->outcome);
		delegate->outcome = cJSON_Duplicate(event->json, true);
		replies_adopt(&run->replies, event->json);
		event_child_end_input(&delegate->child);
	}
	cJSON *wrapper = event_new("child");

	json_add_copy(wrapper, "id", call_id);
	json_add(wrapper, "event", TAKE(event->json));
	return run_emit(run, wrapper, why);
}

static int read_child(struct run *run, struct delegate *delegate, struct error *why)
{
	int got = 1;

	while (got > 0 && event_child_ready(&delegate->child))
		if ((got = event_child_read(&delegate->child, NEVER, why)) > 0 &&
		    take_event(run, delegate, why) < 0)
			return -1;
	if (got < 0 && error_is_interruption(why))
		return -1;
	if (got < 0)
		json_release(&delegate->outcome);
	delegate->is_running = got > 0;
	return 0;
}

static int await_delegates(struct delegates *delegates, struct error *why)
{
	for (;;) {
		struct pollfd fds[DELEGATES_MAX * EVENT_CHILD_FDS];
		struct delegate *running[DELEGATES_MAX];
		size_t count = 0;

		for (size_t i = 0; i < delegates->count; i++)
			if (delegates->each[i].is_running)
				running[count++] = &delegates->each[i];
		if (count == 0)
			return 0;
		for (size_t i = 0; i < count; i++)
			event_child_poll(&running[i]->child, fds + i * EVENT_CHILD_FDS);
		if (interrupt_poll(fds, count * EVENT_CHILD_FDS, NEVER, why) < 0)
			return -1;
		for (size_t i = 0; i < count; i++) {
			event_child_pump(&running[i]->child, fds + i * EVENT_CHILD_FDS);
			if (read_child(delegates->run, running[i], why) < 0)
				return -1;
		}
	}
}

static cJSON *report(const struct delegates *delegates, struct delegate *delegate)
{
	const cJSON *outcome = delegate->outcome;
	int status = event_child_stop(&delegate->child, STOP_MS);
	bool succeeded = outcome && result_exit_code(outcome) == EXIT_DONE && status == 0;
	AUTO_BUF struct buf text = { 0 };

	if (succeeded)
		buf_puts(&text, json_get_string_or(outcome, "output", ""));
	else if (outcome && result_exit_code(outcome) != EXIT_DONE)
		buf_printf(&text, "The agent did not finish: %s", result_message(outcome));
	else
		buf_printf(&text, "The agent did not finish: it %s", child_ending(status).text);
	if (text.length > ANSWER_MAX) {
		buf_truncate(&text, text_floor(text.data, ANSWER_MAX));
		buf_puts(&text, "\n[The rest was cut. Have long output written to a file.]");
	}
	cJSON *result =
		calls_new_result(delegate->call, succeeded ? "ok" : "error", buf_text(&text));

	json_add_integer(result, "duration_ms", clock_ms() - delegates->started_at);
	return result;
}

/* The model may ignore a child's failure, but a changed protected file must reach the user. */
static int check_protection(const struct delegate *delegate, struct error *why)
{
	const char *code = json_get_string(json_get(delegate->outcome, "error"), "code");

	if (!text_equal(code, fault_name(FAULT_PROTECTED_FILE_CHANGED)))
		return 0;
	return error_set(why, FAULT_PROTECTED_FILE_CHANGED, "%s",
			 result_message(delegate->outcome));
}

int delegate_call(struct run *run, const struct call *calls, size_t count, struct error *why)
{
	AUTO(delegates_release) struct delegates delegates = { .run = run, .count = count };
	/* One step stays, for the parent to answer. */
	int64_t steps_left = run->settings->max_steps - run->turn.steps - 1;
	size_t admitted = 0;

	if (limits_check_spending(run, why) < 0)
		return -1;
	for (size_t i = 0; i < count; i++) {
		delegates.each[i].call = calls[i].event;
		if (check_call(run, &delegates.each[i], steps_left - (int64_t)admitted, why) < 0)
			return -1;
		admitted += !delegates.each[i].refusal;
	}
	if (admitted > 0 && snapshot_before_delegates(run, why) < 0)
		return -1;
	delegates.started_at = clock_ms();
	for (size_t i = 0; i < count; i++)
		if (!delegates.each[i].refusal && start(run, &delegates.each[i], admitted, why) < 0)
			return -1;
	if (await_delegates(&delegates, why) < 0)
		return -1;
	for (size_t i = 0; i < count; i++) {
		struct delegate *delegate = &delegates.each[i];

		if (calls_record_result(run,
					TAKE(delegate->refusal) ?: report(&delegates, delegate),
					why) < 0 ||
		    check_protection(delegate, why) < 0)
			return -1;
	}
	return 0;
}
