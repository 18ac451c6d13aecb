/* One poll loop over the editor and every session's child. */
#include "acp/server.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "acp/choices.h"
#include "acp/mcode.h"
#include "acp/turns.h"
#include "base/interrupt.h"
#include "base/text.h"

/* After stdin ends, we wait this long for sessions that are opening, and again to flush stdout. */
#define SHUTDOWN_MS SECOND_MS

enum { POLL_INPUT, POLL_OUTPUT, POLL_SESSIONS };

struct acp_session *server_find_session(const struct acp_server *server, const char *id)
{
	struct acp_session *session = server->sessions;

	while (session && (session->is_closed || !text_equal(session->id, id)))
		session = session->next;
	return session;
}

static void on_cancel_request(struct acp_server *server, const cJSON *request)
{
	for (struct acp_session *session = server->sessions; session; session = session->next)
		turns_cancel_request(session, editor_param(request, "requestId"));
	editor_reply(&server->editor, request, NULL);
}

static const struct acp_method {
	const char *name;
	server_handler *for_server;
	session_handler *for_session;
	bool is_notification;
} methods[] = {
	{ "initialize", acp_initialize },
	{ "authenticate", acp_authenticate },
	{ "$/cancel_request", on_cancel_request, .is_notification = true },
	{ "session/new", acp_new_session },
	{ "session/load", acp_load_session },
	{ "session/resume", acp_resume_session },
	{ "session/fork", acp_fork_session },
	{ "session/list", acp_list_sessions },
	{ "session/delete", acp_delete_session },
	{ "session/close", .for_session = acp_close_session },
	{ "session/prompt", .for_session = turns_prompt },
	{ "session/cancel", .for_session = turns_cancel, .is_notification = true },
	{ "session/set_mode", .for_session = choices_set_mode },
	{ "session/set_config_option", .for_session = choices_set_option },
	{ "_" EXTENSION "/steer", .for_session = turns_steer },
	{ "_" EXTENSION "/queue/add", .for_session = turns_queue_add },
	{ "_" EXTENSION "/queue/list", .for_session = turns_queue_list },
	{ "_" EXTENSION "/queue/remove", .for_session = turns_queue_remove },
	{ "mcode/session/steer", .for_session = mcode_steer },
	{ "mcode/session/queue/list", .for_session = mcode_queue_list },
	{ "mcode/session/queue/enqueue", .for_session = mcode_queue_enqueue },
	{ "mcode/session/queue/update", .for_session = mcode_queue_update },
	{ "mcode/session/queue/delete", .for_session = mcode_queue_delete },
	{ "mcode/session/queue/steer", .for_session = mcode_queue_steer },
	{ 0 },
};

static void on_request(struct acp_server *server, const cJSON *request)
{
	const char *name = json_get_string(request, "method");
	const char *id = json_string(editor_param(request, "sessionId"));
	struct acp_session *session = server_find_session(server, id);
	struct acp_editor *editor = &server->editor;
	const struct acp_method *method = methods;

	while (method->name && !text_equal(method->name, name))
		method++;
	if (rpc_kind(request) == RPC_NOTIFICATION && !method->is_notification)
		return;
	if (!method->name)
		editor_refuse(editor, request, RPC_METHOD_NOT_FOUND, "no method '%.200s'", name);
	else if (method->for_server)
		method->for_server(server, request);
	else if (!id)
		editor_refuse(editor, request, RPC_INVALID_PARAMS, "\"sessionId\" is missing");
	else if (!session || !session->is_open)
		editor_refuse(editor, request, ACP_NOT_FOUND, "no session '%.200s' is open", id);
	else
		method->for_session(session, request);
}

/* A response that comes after its request or turn was cancelled is dropped, even if it is a yes. */
static void on_response(struct acp_server *server, const cJSON *response)
{
	int64_t id = json_get_integer(response, "id", 0);

	for (struct acp_session *session = server->sessions; id && session;
	     session = session->next) {
		struct permission_request *request = &session->permission_request;

		if (request->id != id)
			continue;
		if (session->running->is_cancelled)
			request->id = 0;
		else
			permission_request_answer(request, response);
	}
}

static void on_message(struct acp_server *server, const cJSON *message)
{
	enum rpc_kind kind = rpc_kind(message);

	if (kind == RPC_RESULT || kind == RPC_ERROR)
		on_response(server, message);
	else if (kind == RPC_REQUEST || (kind == RPC_NOTIFICATION && !json_get(message, "id")))
		on_request(server, message);
	else
		editor_refuse(&server->editor, kind == RPC_INVALID ? message : NULL,
			      RPC_INVALID_REQUEST,
			      "expected one JSON-RPC request, notification or response a line");
}

static void on_line(struct acp_server *server, const struct line *line)
{
	struct error why;
	AUTO_JSON cJSON *message = json_parse(line->text, line->length, JSON_STRICT, &why);
	AUTO_JSON cJSON *request = message ? NULL : rpc_salvage(line->text, line->length);

	if (message)
		on_message(server, message);
	else
		editor_refuse(&server->editor, request, RPC_PARSE_ERROR, "%s", why.text);
}

static int read_editor(struct acp_server *server, struct error *why)
{
	struct rpc_channel *channel = &server->editor.channel;
	int got = rpc_channel_fill(channel, why) < 0 ? -1 : 1;
	struct line line;

	while (got != 0) {
		AUTO_JSON cJSON *request = NULL;

		if (got < 0 && !rpc_channel_skip(channel, &request))
			return error_is_interruption(why) ? -1 : error_prefix(why, "stdin");
		if (got < 0)
			editor_refuse(&server->editor, request, RPC_INVALID_REQUEST, "%s",
				      why->text);
		if ((got = rpc_channel_next(channel, &line, why)) > 0)
			on_line(server, &line);
	}
	return 0;
}

static void free_closed_sessions(struct acp_server *server)
{
	for (struct acp_session **place = &server->sessions, *session; (session = *place);) {
		if (!session->is_closed) {
			place = &session->next;
			continue;
		}
		*place = session->next;
		acp_session_free(session);
	}
}

static int serve_once(struct acp_server *server, int64_t deadline, struct error *why)
{
	struct rpc_channel *channel = &server->editor.channel;
	size_t count = POLL_SESSIONS;
	struct acp_session *session;

	for (session = server->sessions; session; session = session->next)
		count += EVENT_CHILD_FDS;
	AUTO_FREE struct pollfd *fds = xcalloc(count, sizeof *fds);
	struct pollfd *own = fds + POLL_SESSIONS;

	fds[POLL_INPUT] = rpc_channel_input_poll(channel);
	fds[POLL_OUTPUT] = rpc_channel_output_poll(channel);
	for (session = server->sessions; session; session = session->next, own += EVENT_CHILD_FDS)
		event_child_poll(&session->agent.child, own);
	if (interrupt_poll(fds, count, deadline, why) < 0 || interrupt_check(why) < 0)
		return -1;
	rpc_channel_flush(channel);
	own = fds + POLL_SESSIONS;
	for (session = server->sessions; session; session = session->next, own += EVENT_CHILD_FDS)
		acp_session_pump(session, own);
	if (fds[POLL_INPUT].revents && read_editor(server, why) < 0)
		return -1;
	free_closed_sessions(server);
	return 0;
}

static bool is_opening_any(const struct acp_server *server)
{
	const struct acp_session *session = server->sessions;

	while (session && session->is_open)
		session = session->next;
	return session != NULL;
}

static int serve(struct acp_server *server, struct error *why)
{
	while (!server->editor.channel.input.at_end)
		if (serve_once(server, NEVER, why) < 0)
			return -1;
	int64_t deadline = clock_ms() + SHUTDOWN_MS;

	while (is_opening_any(server) && clock_ms() < deadline)
		if (serve_once(server, deadline, why) < 0)
			return -1;
	return 0;
}

int server_run(const struct strings *flags, const char *root, struct error *why)
{
	struct acp_server server = { { RPC_CHANNEL(STDIN_FILENO, STDOUT_FILENO) }, flags, root };
	int stdout_flags = fcntl(STDOUT_FILENO, F_GETFL);

	/* A blocking write could deadlock with an editor that is writing a large prompt. A terminal
	 * stays blocking, since other processes share its flags. */
	if (!isatty(STDOUT_FILENO))
		fcntl(STDOUT_FILENO, F_SETFL, stdout_flags | O_NONBLOCK);
	interrupt_watch_output(STDOUT_FILENO);
	int status = serve(&server, why);

	for (struct acp_session *session = server.sessions; session; session = session->next)
		acp_session_close(session);
	free_closed_sessions(&server);
	editor_drain(&server.editor, clock_ms() + SHUTDOWN_MS);
	rpc_channel_release(&server.editor.channel);
	fcntl(STDOUT_FILENO, F_SETFL, stdout_flags);
	return status;
}
