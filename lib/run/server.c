#include "run/server.h"

#include "base/interrupt.h"
#include "base/text.h"
#include "event/result.h"

#define START_MS MINUTE_MS
#define FINISH_MS MINUTE_MS
/* A server times its calls out by itself. This is for one that has stopped doing anything. */
#define CALL_MS (10 * MINUTE_MS)
#define CALL_MARGIN_MS MINUTE_MS

int tool_server_start(struct tool_server *server, const struct strings *argv,
		      const struct strings *environment, struct error *why)
{
	static char *const empty[] = { NULL };

	server->child = (struct child){ .argv = argv->items,
					.environment = environment->items ?: empty,
					.in = CHILD_PIPE,
					.out = CHILD_PIPE,
					.err = CHILD_INHERIT };
	if (child_start(&server->child, why) < 0)
		return -1;
	server->output = EVENT_READER(server->child.out_fd, "the tool server's output");
	server->input = (struct event_writer){ .fd = server->child.in_fd };
	return 0;
}

/* A server can fail the run, but its word never makes one succeed. */
static int adopt_failure(struct tool_server *server, struct error *why)
{
	server->failure = TAKE(server->output.current.json);
	const char *code = json_get_string_or(json_get(server->failure, "error"), "code", "");

	error_set(why, fault_by_name(code), "%s", result_message(server->failure));
	if (error_is_interruption(why) || !text_equal(fault_name(why->fault), code)) {
		json_release(&server->failure);
		why->fault = FAULT_TOOL_SERVER_FAILED;
		error_prefix(why, "the tool server stopped");
	}
	return -1;
}

/* As event_read, but with a deadline. */
static int next_event(struct tool_server *server, int64_t deadline, struct error *why)
{
	int got = event_read_by(&server->output, deadline, why);

	if (got < 0)
		return error_recast(why, FAULT_TOOL_SERVER_FAILED);
	if (got > 0 && event_is(&server->output.current, "result") &&
	    result_exit_code(server->output.current.json) != EXIT_DONE)
		return adopt_failure(server, why);
	return got;
}

static int report_death(struct tool_server *server, struct error *why)
{
	return error_set(why, FAULT_TOOL_SERVER_FAILED,
			 "the tool server %s in the middle of the run; run it again",
			 child_ending(child_finish(&server->child, SECOND_MS)).text);
}

int tool_server_greet(struct tool_server *server, struct error *why)
{
	struct event *event = &server->output.current;
	int got = next_event(server, clock_ms() + START_MS, why);

	if (got <= 0)
		return got < 0 ? -1 : report_death(server, why);
	if (!event_is(event, "tools") || !cJSON_IsArray(json_get(event->json, "tools")))
		return error_set(why, FAULT_TOOL_SERVER_FAILED,
				 "the tool server's first line is not a \"tools\" event");
	server->hello = TAKE(event->json);
	return 0;
}

int tool_server_send(struct tool_server *server, const cJSON *call, struct error *why)
{
	/* If the server has gone, its output tells why. */
	if (event_write(&server->input, call, why) < 0 && why->fault != FAULT_BROKEN_PIPE)
		return error_recast(why, FAULT_TOOL_SERVER_FAILED);
	return 0;
}

static bool belongs_to(const struct event *event, const cJSON *call)
{
	struct error ignored;

	if (event_is(event, "tool_result"))
		return text_equal(json_get_string(event->json, "id"),
				  json_get_string(call, "id")) &&
		       content_check(json_get(event->json, "content"), &ignored) == 0;
	return event_is(event, "file_read") || event_is(event, "file_change") ||
	       event_is(event, "todo");
}

cJSON *tool_server_receive(struct tool_server *server, const cJSON *call, struct error *why)
{
	double asked_s = json_double(json_get(json_get(call, "arguments"), "timeout"), 0);
	int64_t asked_ms = (int64_t)MIN(MAX(asked_s, 0), 1e7) * SECOND_MS;
	int64_t deadline = clock_ms() + MAX(asked_ms, CALL_MS) + CALL_MARGIN_MS;
	int got;

	while ((got = next_event(server, deadline, why)) > 0)
		if (belongs_to(&server->output.current, call))
			return TAKE(server->output.current.json);
	if (got == 0)
		report_death(server, why);
	return NULL;
}

int tool_server_finish(struct tool_server *server, struct error *why)
{
	int64_t deadline = clock_ms() + FINISH_MS;
	int got;

	if (server->child.pid <= 0)
		return 0;
	close_fd(&server->child.in_fd);
	while ((got = next_event(server, deadline, why)) > 0)
		;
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
	child_finish(&server->child, 0);
	event_reader_release(&server->output);
	json_release(&server->hello);
	json_release(&server->failure);
}
