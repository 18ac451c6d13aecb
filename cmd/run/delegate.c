/* The delegate tool: child runs, several at once. A child ends when its stdout loses its reader,
 * so none outlives this process. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "run/state.h"

#define ANSWER_MAX (64 * KIB)
#define WRITE_MS MINUTE_MS
#define STOP_MS (5 * SECOND_MS)

struct delegate {
	const cJSON *call;
	const char *agent; /* NULL for agent-run */
	cJSON *refusal;	   /* a tool_result, if it was not started */

	struct child child;
	struct event_reader output;
	struct event_writer input;
	bool is_running;
	cJSON *outcome; /* its result */
	struct usage usage;
	int64_t steps;
};

struct team {
	struct run *run;
	struct delegate members[DELEGATES_MAX];
	size_t count;
	int64_t started_at;
};

/* What the children took is the parent's, however they ended. */
static void team_release(struct team *team)
{
	for (size_t i = 0; i < team->count; i++)
		if (team->members[i].is_running)
			kill(team->members[i].child.pid, SIGTERM);
	for (size_t i = 0; i < team->count; i++) {
		struct delegate *delegate = &team->members[i];

		child_finish(&delegate->child, STOP_MS);
		usage_add(&team->run->client.usage, &delegate->usage);
		team->run->steps += delegate->steps;
		event_reader_release(&delegate->output);
		json_release(&delegate->refusal);
		json_release(&delegate->outcome);
	}
}

/* A child that has gone tells why in its output. */
static int tell_child(struct delegate *delegate, const cJSON *event, struct error *why)
{
	delegate->input.deadline = clock_ms() + WRITE_MS;
	if (event_write(&delegate->input, event, why) == 0)
		return 0;
	close_fd(&delegate->child.in_fd);
	return interrupt_check(why);
}

/* In one write, since a child that forwards its input could not take a second before we read. */
static int send_task(const struct run *run, struct delegate *delegate, struct error *why)
{
	const char *rules = run->settings->appended_prompt.text;
	const char *task = json_get_string(json_get(delegate->call, "arguments"), "task");
	AUTO_FREE char *text = xasprintf("%s%s%s", task, rules ? "\n\n" : "", rules ?: "");
	AUTO_JSON cJSON *message = event_new("message");

	json_add_string(message, "role", "user");
	json_add_string(message, "content", text);
	if (tell_child(delegate, message, why) < 0)
		return -1;
	if (!run->desk || delegate->agent)
		close_fd(&delegate->child.in_fd);
	return 0;
}

static int start(struct run *run, struct delegate *delegate, size_t children, struct error *why)
{
	AUTO_STRINGS struct strings argv = { 0 }, environment = { 0 };

	if (describe_child(run, delegate->agent, children, &argv, why) < 0)
		return -1;
	/* Our own child runs no tool itself, but a bridged agent does. */
	environment_without_keys(run, &environment);
	delegate->child =
		(struct child){ .argv = argv.items,
				.environment = delegate->agent ? environment.items : environ,
				.in = CHILD_PIPE,
				.out = CHILD_PIPE };
	if (child_start(&delegate->child, why) < 0)
		return -1;
	delegate->is_running = true;
	delegate->output = EVENT_READER(delegate->child.out_fd, "the delegate's output");
	delegate->input = (struct event_writer){ .fd = delegate->child.in_fd };
	fcntl(delegate->input.fd, F_SETFL, O_NONBLOCK);
	return send_task(run, delegate, why);
}

/* Sets delegate->refusal if it must not start. */
static int admit(struct run *run, struct delegate *delegate, int64_t steps_left, struct error *why)
{
	const cJSON *call = delegate->call, *arguments = json_get(call, "arguments");
	const char *task = json_get_string(arguments, "task"), *objection = NULL;

	delegate->agent = json_get_string(arguments, "agent");
	if (text_equal(delegate->agent, OWN_AGENT))
		delegate->agent = NULL;
	if (!task || text_is_blank(task))
		objection = "Not run: give the \"task\" as text.";
	else if (delegate->agent && !strings_contain(&run->settings->delegates, delegate->agent))
		objection = "Not run: there is no such agent.";
	else if (steps_left < 1)
		objection = "Not run: the run has too few steps left to share.";
	if (!objection)
		return permit_own_tool(run, call, delegate->agent != NULL, &delegate->refusal, why);
	delegate->refusal = our_result(call, "error", objection);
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
	AUTO_JSON cJSON *reply =
		is_question ? seek_answer(run, request, why) : seek_permission(run, request, why);

	if (!reply)
		return -1;
	json_remove(reply, "id");
	json_add(reply, "id", TAKE(own_id));
	return tell_child(delegate, reply, why);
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
	struct event *event = &delegate->output.current;
	const cJSON *call_id = json_get(delegate->call, "id");
	bool asks = event_is(event, "permission_request") || event_is(event, "question");

	if (asks && run->desk && !delegate->agent)
		return relay_request(run, delegate, event->json, why);
	if (event_is(event, "delta"))
		return 0;
	mask_keys(run, event->json);
	/* The workspace is the parent's too, so these are facts about its own run. */
	if (event_is(event, "file_read") || event_is(event, "file_change")) {
		json_remove(event->json, "id");
		json_add_copy(event->json, "id", call_id);
		return emit_event(run, TAKE(event->json), why);
	}
	note_spending(delegate, event);
	if (event_is(event, "result")) {
		json_release(&delegate->outcome);
		delegate->outcome = cJSON_Duplicate(event->json, true);
		adopt_reuse(run, event->json);
		close_fd(&delegate->child.in_fd);
	}
	cJSON *wrapper = event_new("child");

	json_add_copy(wrapper, "id", call_id);
	json_add(wrapper, "event", TAKE(event->json));
	return emit_event(run, wrapper, why);
}

static int hear_child(struct run *run, struct delegate *delegate, struct error *why)
{
	int got = lines_fill(&delegate->output.lines, why) < 0 ? -1 : 1;

	while (got > 0 && event_ready(&delegate->output))
		if ((got = event_read(&delegate->output, why)) > 0 &&
		    take_event(run, delegate, why) < 0)
			return -1;
	if (got < 0 && error_is_interruption(why))
		return -1;
	if (got < 0)
		json_release(&delegate->outcome);
	delegate->is_running = got > 0;
	return 0;
}

static int await_team(struct team *team, struct error *why)
{
	for (;;) {
		struct pollfd fds[DELEGATES_MAX];
		size_t running = 0;

		for (size_t i = 0; i < team->count; i++) {
			const struct delegate *delegate = &team->members[i];

			fds[i] =
				(struct pollfd){ delegate->is_running ? delegate->child.out_fd : -1,
						 POLLIN };
			running += delegate->is_running;
		}
		if (running == 0)
			return 0;
		if (interrupt_poll(fds, team->count, NEVER, why) < 0)
			return -1;
		for (size_t i = 0; i < team->count; i++)
			if (fds[i].revents && hear_child(team->run, &team->members[i], why) < 0)
				return -1;
	}
}

static cJSON *report(const struct team *team, struct delegate *delegate)
{
	const cJSON *outcome = delegate->outcome;
	int status = child_finish(&delegate->child, STOP_MS);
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
	cJSON *result = our_result(delegate->call, succeeded ? "ok" : "error", buf_text(&text));

	json_add_integer(result, "duration_ms", clock_ms() - team->started_at);
	return result;
}

/* Whatever the model makes of its own child's failure, this one must reach the user. */
static int check_protection(const struct delegate *delegate, struct error *why)
{
	const char *code = json_get_string(json_get(delegate->outcome, "error"), "code");

	if (!text_equal(code, fault_name(FAULT_PROTECTED_FILE_CHANGED)))
		return 0;
	return error_set(why, FAULT_PROTECTED_FILE_CHANGED, "%s",
			 result_message(delegate->outcome));
}

int run_delegates(struct run *run, const struct call *calls, size_t count, struct error *why)
{
	AUTO(team_release) struct team team = { .run = run, .count = count };
	/* One step stays, for the parent to answer. */
	int64_t steps_left = run->settings->max_steps - run->steps - 1;
	size_t admitted = 0;

	if (check_spending(run, why) < 0)
		return -1;
	for (size_t i = 0; i < count; i++) {
		team.members[i].call = calls[i].event;
		if (admit(run, &team.members[i], steps_left - (int64_t)admitted, why) < 0)
			return -1;
		admitted += !team.members[i].refusal;
	}
	team.started_at = clock_ms();
	for (size_t i = 0; i < count; i++)
		if (!team.members[i].refusal && start(run, &team.members[i], admitted, why) < 0)
			return -1;
	if (await_team(&team, why) < 0)
		return -1;
	for (size_t i = 0; i < count; i++) {
		struct delegate *delegate = &team.members[i];

		if (record_result(run, TAKE(delegate->refusal) ?: report(&team, delegate), why) <
			    0 ||
		    check_protection(delegate, why) < 0)
			return -1;
	}
	return 0;
}
