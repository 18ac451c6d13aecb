#include "client/tool_server.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "event/result.h"

#define START_MS (2 * MINUTE_MS)
#define FINISH_MS (30 * SECOND_MS)
/* In place of both under --scratch, where a large tree is copied, compared and removed. */
#define COPYING_MS HOUR_MS
/* A server ends its commands and itself when it loses its pipes. */
#define STOP_MS (2 * SECOND_MS)

/* Our own servers end when their pipes close, and nothing says that the user's will. */
static int start_watchdog(struct tool_server *server, struct error *why)
{
	AUTO_FREE char *group = xasprintf("-%d", server->group);
	char *argv[] = { "/bin/sh", "-c", "read -r _; sleep 1; kill -KILL \"$0\"", group, NULL };
	char *environment[] = { "PATH=/usr/bin:/bin", NULL };

	server->watchdog =
		(struct child){ .argv = argv, .environment = environment, .in = CHILD_PIPE };
	return child_start(&server->watchdog, why);
}

int tool_server_start(struct tool_server *server, const struct strings *argv,
		      const struct strings *environment, struct error *why)
{
	static char *const empty[] = { NULL };

	server->child = (struct child){ .argv = argv->items,
					.environment = environment->items ?: empty,
					.dir = server->child.dir,
					.in = CHILD_PIPE,
					.out = CHILD_PIPE,
					.err = CHILD_INHERIT };
	if (child_start(&server->child, why) < 0)
		return -1;
	server->group = server->is_foreign ? server->child.pid : 0;
	server->output = EVENT_READER(server->child.out_fd, "the tool server's output");
	server->input = (struct event_writer){ .fd = server->child.in_fd };
	fcntl(server->input.fd, F_SETFL, O_NONBLOCK);
	return server->is_foreign ? start_watchdog(server, why) : 0;
}

/* A server can fail the run, but its word never makes one succeed. */
static int adopt_failure(struct tool_server *server, struct error *why)
{
	const cJSON *result = server->output.current.json;
	const char *code = json_get_string_or(json_get(result, "error"), "code", "");

	result_error(result, why);
	if (error_is_interruption(why) || !text_equal(fault_name(why->fault), code)) {
		why->fault = FAULT_TOOL_SERVER_FAILED;
		return error_prefix(why, "the tool server stopped");
	}
	server->reported_failure = !server->is_foreign && json_get(result, "reported_to");
	return -1;
}

/* A child that a server leaves behind may keep its output open, so the server's own end counts as
 * the end of that. Leaves a missed deadline for the reader to report. */
static int await_output(struct tool_server *server, int64_t deadline, struct error *why)
{
	struct lines *lines = &server->output.lines;
	AUTO_CLOSE int ended = (int)syscall(SYS_pidfd_open, server->child.pid, 0);

	while (!event_ready(&server->output) && clock_ms() < deadline) {
		struct pollfd fds[] = { { lines->fd, POLLIN }, { ended, POLLIN } };

		if (interrupt_poll(fds, COUNT_OF(fds), deadline, why) < 0)
			return -1;
		/* Asked again, since it may have written just before it ended. */
		if (fds[1].revents && poll(fds, 1, 0) == 0)
			lines->at_end = true;
		else if (fds[0].revents && lines_fill(lines, why) < 0)
			return error_prefix(why, "%s", server->output.name);
	}
	return 0;
}

/* As event_read, but with a deadline. */
static int next_event(struct tool_server *server, int64_t deadline, struct error *why)
{
	bool failed = server->is_foreign && await_output(server, deadline, why) < 0;
	int got = failed ? -1 : event_read_by(&server->output, deadline, why);

	if (got < 0)
		return error_recast(why, FAULT_TOOL_SERVER_FAILED);
	if (got > 0 && event_is(&server->output.current, "result") &&
	    result_exit_code(server->output.current.json) != EXIT_DONE)
		return adopt_failure(server, why);
	return got;
}

static int report_death(struct tool_server *server, struct error *why)
{
	return error_set(why, FAULT_TOOL_SERVER_FAILED, "the tool server %s %s",
			 child_ending(child_finish(&server->child, SECOND_MS)).text,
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
	struct event *event = &server->output.current;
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

int tool_server_send(struct tool_server *server, const cJSON *call, int64_t deadline,
		     struct error *why)
{
	server->input.deadline = deadline;
	/* If the server has gone, its output tells why. */
	if (event_write(&server->input, call, why) < 0 && why->fault != FAULT_BROKEN_PIPE)
		return error_recast(why, FAULT_TOOL_SERVER_FAILED);
	return 0;
}

static bool belongs_to(const struct event *event, const cJSON *call)
{
	if (event_is(event, "tool_result"))
		return json_member_is(event->json, "id", json_get_string(call, "id"));
	return tool_event_is_valid(event->json);
}

cJSON *tool_server_receive(struct tool_server *server, const cJSON *call, int64_t deadline,
			   struct error *why)
{
	struct event *event = &server->output.current;
	int got;

	while ((got = next_event(server, deadline, why)) > 0 && !belongs_to(event, call))
		;
	if (got == 0)
		report_death(server, why);
	if (got <= 0)
		return NULL;
	if (event_is(event, "tool_result") &&
	    content_check(json_get(event->json, "content"), why) < 0) {
		error_prefix(why, "the tool server's result");
		error_recast(why, FAULT_TOOL_SERVER_FAILED);
		return NULL;
	}
	json_remove(event->json, "id");
	json_add_copy(event->json, "id", json_get(call, "id"));
	return TAKE(event->json);
}

static bool is_last_word(const struct event *event)
{
	if (event_is(event, "patch"))
		return json_get_string(event->json, "diff") != NULL;
	return event_is(event, "file_read") && tool_event_is_valid(event->json);
}

int tool_server_finish(struct tool_server *server, event_sink *sink, void *context,
		       struct error *why)
{
	struct event *event = &server->output.current;
	bool has_copy = json_get(json_get(server->hello, "sandbox"), "scratch");
	int64_t timeout = has_copy ? COPYING_MS : FINISH_MS, deadline = clock_ms() + timeout;
	int got;

	if (server->child.pid <= 0)
		return 0;
	close_fd(&server->child.in_fd);
	while ((got = next_event(server, deadline, why)) > 0)
		if (sink && is_last_word(event) && sink(context, TAKE(event->json), why) < 0)
			return -1;
	if (got < 0 && !error_is_interruption(why) && clock_ms() >= deadline)
		return error_set(why, FAULT_TOOL_SERVER_FAILED,
				 "the tool server still runs %s after the end of its stdin; "
				 "it must exit there",
				 duration_format(timeout).text);
	if (got < 0)
		return -1;
	int status = child_finish(&server->child, FINISH_MS);

	if (status != 0)
		return error_set(
			why, FAULT_TOOL_SERVER_FAILED,
			"the tool server %s, and so cannot vouch for the run; run it again",
			child_ending(status).text);
	return 0;
}

void tool_server_release(struct tool_server *server)
{
	child_finish(&server->child, STOP_MS);
	/* A server of the user's may not clean up after itself. */
	if (server->group)
		kill(-server->group, SIGKILL);
	if (server->watchdog.pid > 0)
		kill(-server->watchdog.pid, SIGKILL);
	child_finish(&server->watchdog, STOP_MS);
	event_reader_release(&server->output);
	json_release(&server->hello);
}
