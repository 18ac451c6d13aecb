#include "client/tool_server.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "event/result.h"
#include "policy/host.h"
#include "proc/sweep.h"

#define START_MS (2 * MINUTE_MS)
#define FINISH_MS (30 * SECOND_MS)
/* In place of both under --scratch, where a large tree is copied, compared and removed. */
#define COPYING_MS HOUR_MS
/* A server ends its commands and itself when it loses its pipes. */
#define STOP_MS (2 * SECOND_MS)

int tool_server_start(struct tool_server *server, const char *program, const struct strings *flags,
		      const struct strings *environment, struct error *why)
{
	server->runs_commands = text_equal(program, "agent-tools");
	server->child.process =
		(struct child){ .environment = environment->items, .err = CHILD_INHERIT };
	return event_child_start(&server->child, program, flags, why);
}

int tool_server_start_foreign(struct tool_server *server, const char *command, const char *dir,
			      const struct strings *environment, struct error *why)
{
	server->is_foreign = true;
	/* Our own servers end when their pipes close, but nothing says that the user's will. */
	server->child.process = (struct child){ .environment = environment->items,
						.dir = dir,
						.err = CHILD_INHERIT,
						.is_supervised = true };
	return event_child_start_argv(&server->child,
				      (char *[]){ "/bin/sh", "-c", (char *)command, NULL },
				      "the tool server's output", why);
}

/* A server's result can fail the run, but never makes it succeed. */
static int adopt_failure(struct tool_server *server, struct error *why)
{
	const cJSON *result = server->child.output.current.json;
	const char *code = json_get_string_or(json_get(result, "error"), "code", "");

	result_error(result, why);
	if (error_is_interruption(why) || !text_equal(fault_name(why->fault), code)) {
		why->fault = FAULT_TOOL_SERVER_FAILED;
		return error_prefix(why, "the tool server stopped");
	}
	server->reported_failure = !server->is_foreign && json_get(result, "reported_to");
	return -1;
}

/* As event_child_read, but a failed result is an error. */
static int next_event(struct tool_server *server, int64_t deadline, struct error *why)
{
	int got = event_child_read(&server->child, deadline, why);

	if (got < 0)
		return error_recast(why, FAULT_TOOL_SERVER_FAILED);
	if (got > 0 && event_is(&server->child.output.current, "result") &&
	    result_exit_code(server->child.output.current.json) != EXIT_DONE)
		return adopt_failure(server, why);
	return got;
}

static int report_death(struct tool_server *server, struct error *why)
{
	return error_set(why, FAULT_TOOL_SERVER_FAILED, "the tool server %s %s",
			 child_ending(event_child_stop(&server->child, SECOND_MS)).text,
			 server->hello ? "in the middle of the run; run it again" :
					 "before it listed its tools; try its command by itself");
}

static bool is_portable_name(const char *name)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789-";
	size_t length = strspn(name, allowed);

	return length > 0 && length <= 64 && !name[length] && !strchr("0123456789-", name[0]);
}

/* Fills in what a short server leaves out. One that names no sandbox has none. */
static int complete_hello(cJSON *hello, struct error *why)
{
	cJSON *sandbox = (cJSON *)json_get(hello, "sandbox") ?: json_add_object(hello, "sandbox");

	if (!json_get(hello, "workspace"))
		json_add_string(hello, "workspace", "");
	if (!cJSON_IsObject(sandbox))
		return error_set(why, FAULT_TOOL_SERVER_FAILED,
				 "the tool server's \"sandbox\" is not an object");
	if (!json_get(sandbox, "mode"))
		json_add_string(sandbox, "mode", "none");
	if (!json_get(sandbox, "tier"))
		json_add_string(sandbox, "tier", "none");
	if (!json_get(sandbox, "gaps"))
		json_add_array(sandbox, "gaps");
	JSON_EACH(tool, json_get(hello, "tools")) {
		const char *name = json_get_string_or(tool, "name", "");

		if (!is_portable_name(name) || !cJSON_IsObject(json_get(tool, "parameters")))
			return error_set(
				why, FAULT_TOOL_SERVER_FAILED,
				"the tool server's tool \"%s\" needs a name of up to 64 letters, digits, "
				"_ or - that starts with a letter or _, and a schema as \"parameters\"",
				name);
	}
	return 0;
}

int tool_server_greet(struct tool_server *server, struct error *why)
{
	struct event *event = &server->child.output.current;
	int got =
		next_event(server, clock_ms() + (server->makes_copy ? COPYING_MS : START_MS), why);

	if (got <= 0)
		return got < 0 ? -1 : report_death(server, why);
	if (!event_is(event, "tools") || !cJSON_IsArray(json_get(event->json, "tools")))
		return error_set(why, FAULT_TOOL_SERVER_FAILED,
				 "the tool server's first line is not a \"tools\" event");
	server->hello = TAKE(event->json);
	return complete_hello(server->hello, why);
}

bool tool_server_supports(const struct tool_server *server, const char *feature)
{
	JSON_EACH(each, json_get(server->hello, "supports"))
		if (text_equal(json_string(each), feature))
			return true;
	return false;
}

/* What a sandbox tells of its guards, during a call or at the end. */
static bool is_sandbox_report(const struct event *event)
{
	if (event_is(event, "host_refused"))
		return json_get_string(event->json, "host") &&
		       url_host_pattern_is_valid(json_get_string_or(event->json, "allow_host", ""));
	return event_is(event, "file_restored") && json_get_string(event->json, "path");
}

static bool belongs_to(const struct event *event, const cJSON *call)
{
	if (event_is(event, "tool_result"))
		return json_member_is(event->json, "id", json_get_string(call, "id"));
	return is_sandbox_report(event) || tool_event_is_valid(event->json);
}

cJSON *tool_server_receive(struct tool_server *server, const cJSON *call, int64_t deadline,
			   struct error *why)
{
	struct event *event = &server->child.output.current;
	int got;

	server->was_called = true;
	if (!server->call_id)
		server->call_id = xstrdup(json_get_string_or(call, "id", ""));
	while ((got = next_event(server, deadline, why)) > 0 && !belongs_to(event, call))
		;
	if (got == 0)
		report_death(server, why);
	if (got <= 0)
		return NULL;
	if (event_is(event, "tool_result"))
		free(TAKE(server->call_id));
	if (event_is(event, "tool_result") &&
	    content_check(json_get(event->json, "content"), why) < 0) {
		error_prefix(why, "the tool server's result");
		error_recast(why, FAULT_TOOL_SERVER_FAILED);
		return NULL;
	}
	json_set(event->json, "id", cJSON_Duplicate(json_get(call, "id"), true));
	return TAKE(event->json);
}

static bool is_final_event(const struct event *event)
{
	if (event_is(event, "patch"))
		return json_get_string(event->json, "diff") != NULL;
	return is_sandbox_report(event) ||
	       (event_is(event, "file_read") && tool_event_is_valid(event->json));
}

int tool_server_finish(struct tool_server *server, event_sink *sink, void *context,
		       struct error *why)
{
	struct event *event = &server->child.output.current;
	bool has_copy = json_get(json_get(server->hello, "sandbox"), "scratch");
	int64_t timeout = has_copy ? COPYING_MS : FINISH_MS, deadline = clock_ms() + timeout;
	int got;

	if (server->child.process.pid <= 0)
		return 0;
	event_child_end_input(&server->child);
	while ((got = next_event(server, deadline, why)) > 0)
		if (sink && is_final_event(event) && sink(context, TAKE(event->json), why) < 0)
			return -1;
	if (got < 0 && !error_is_interruption(why) && clock_ms() >= deadline)
		return error_set(why, FAULT_TOOL_SERVER_FAILED,
				 "the tool server still runs %s after the end of its stdin; "
				 "it must exit there",
				 duration_format(timeout).text);
	if (got < 0)
		return -1;
	int status = event_child_stop(&server->child, FINISH_MS);

	if (status != 0)
		return error_set(
			why, FAULT_TOOL_SERVER_FAILED,
			"the tool server %s, and so cannot vouch for the run; run it again",
			child_ending(status).text);
	return 0;
}

/* Closed pipes tell a server that we have died, and agent-tools then kills its commands at once. So
 * they stay open while a server has commands to end. A signal would not get through ssh, so the
 * user's server is sent `cancel`. */
void tool_server_dismiss(struct tool_server *server)
{
	struct child *process = &server->child.process;

	if (process->pid <= 0 || process->out_fd < 0 || server->stop_deadline)
		return;
	if (server->runs_commands && server->was_called) {
		child_signal(process, SIGTERM);
	} else if (server->is_foreign && server->call_id) {
		AUTO_JSON cJSON *cancel = event_new("cancel");

		json_add_string(cancel, "id", server->call_id);
		event_child_send(&server->child, cancel);
	} else {
		child_close_pipes(process);
		return;
	}
	server->stop_deadline = clock_ms() + SWEEP_GRACE_MS + SECOND_MS;
}

/* agent-tools ends once its commands have. The user's server answers the cancelled call. */
static void await_commands(struct tool_server *server)
{
	while (event_child_read_last(&server->child, server->stop_deadline))
		if (server->is_foreign && event_is(&server->child.output.current, "tool_result"))
			return;
}

void tool_server_release(struct tool_server *server)
{
	tool_server_dismiss(server);
	await_commands(server);
	server->stop_deadline = 0;
	free(TAKE(server->call_id));
	event_child_stop(&server->child, STOP_MS);
	json_release(&server->hello);
}
