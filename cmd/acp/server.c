/* One poll loop over the editor and every session's child. */
#include "acp/server.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/text.h"

/* After the end of stdin: for sessions that are opening, and again for our last words. */
#define PARTING_MS SECOND_MS

enum { POLL_INPUT, POLL_OUTPUT, POLL_DIALOGS };

struct dialog *find_dialog(const struct server *server, const char *id)
{
	struct dialog *dialog = server->dialogs;

	while (dialog && (dialog->is_over || !text_equal(dialog->id, id)))
		dialog = dialog->next;
	return dialog;
}

static void take_cancel_request(struct server *server, const cJSON *request)
{
	for (struct dialog *dialog = server->dialogs; dialog; dialog = dialog->next)
		cancel_request(dialog, parameter(request, "requestId"));
	editor_reply(&server->editor, request, NULL);
}

static const struct method {
	const char *name;
	server_handler *for_server;
	dialog_handler *for_dialog;
	bool is_notification;
} methods[] = {
	{ "initialize", initialize },
	{ "authenticate", authenticate },
	{ "$/cancel_request", take_cancel_request, .is_notification = true },
	{ "session/new", new_session },
	{ "session/load", load_session },
	{ "session/resume", resume_session },
	{ "session/fork", fork_session },
	{ "session/list", list_sessions },
	{ "session/delete", delete_session },
	{ "session/close", .for_dialog = close_session },
	{ "session/prompt", .for_dialog = take_prompt },
	{ "session/cancel", .for_dialog = take_cancel, .is_notification = true },
	{ "session/set_mode", .for_dialog = set_mode },
	{ "session/set_config_option", .for_dialog = set_option },
	{ "_" EXTENSION "/steer", .for_dialog = take_steer },
	{ "_" EXTENSION "/queue/add", .for_dialog = queue_add },
	{ "_" EXTENSION "/queue/list", .for_dialog = queue_list },
	{ "_" EXTENSION "/queue/remove", .for_dialog = queue_remove },
	{ 0 },
};

static void take_call(struct server *server, const cJSON *request)
{
	const char *name = json_get_string(request, "method");
	const char *id = json_string(parameter(request, "sessionId"));
	struct dialog *dialog = find_dialog(server, id);
	struct editor *editor = &server->editor;
	const struct method *method = methods;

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
	else if (!dialog || !dialog->is_open)
		editor_refuse(editor, request, ACP_NOT_FOUND, "no session '%.200s' is open", id);
	else
		method->for_dialog(dialog, request);
}

/* One that nothing waits for has come late. */
static void take_response(struct server *server, const cJSON *response)
{
	int64_t id = json_get_integer(response, "id", 0);

	for (struct dialog *dialog = server->dialogs; id && dialog; dialog = dialog->next)
		if (dialog->inquiry.request_id == id)
			inquiry_hear(dialog, response);
}

static void take_message(struct server *server, const cJSON *message)
{
	enum rpc_kind kind = rpc_kind(message);

	if (kind == RPC_RESULT || kind == RPC_ERROR)
		take_response(server, message);
	else if (kind == RPC_REQUEST || (kind == RPC_NOTIFICATION && !json_get(message, "id")))
		take_call(server, message);
	else
		editor_refuse(&server->editor, kind == RPC_INVALID ? message : NULL,
			      RPC_INVALID_REQUEST,
			      "expected one JSON-RPC request, notification or response a line");
}

static void take_line(struct server *server, const struct line *line)
{
	struct error why;
	AUTO_JSON cJSON *message = json_parse(line->text, line->length, JSON_STRICT, &why);
	AUTO_JSON cJSON *request = message ? NULL : rpc_salvage(line->text, line->length);

	if (message)
		take_message(server, message);
	else
		editor_refuse(&server->editor, request, RPC_PARSE_ERROR, "%s", why.text);
}

static int hear_editor(struct server *server, struct error *why)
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
			take_line(server, &line);
	}
	return 0;
}

static void free_closed_dialogs(struct server *server)
{
	for (struct dialog **place = &server->dialogs, *dialog; (dialog = *place);) {
		if (!dialog->is_over) {
			place = &dialog->next;
			continue;
		}
		*place = dialog->next;
		dialog_free(dialog);
	}
}

static int serve_once(struct server *server, int timeout_ms, struct error *why)
{
	struct rpc_channel *channel = &server->editor.channel;
	size_t count = POLL_DIALOGS;
	struct dialog *dialog;

	for (dialog = server->dialogs; dialog; dialog = dialog->next)
		count += EVENT_CHILD_FDS;
	AUTO_FREE struct pollfd *fds = xcalloc(count, sizeof *fds);
	struct pollfd *own = fds + POLL_DIALOGS;

	fds[POLL_INPUT] = rpc_channel_input_poll(channel);
	/* Also with nothing to write, to learn that its reader has gone. */
	fds[POLL_OUTPUT] =
		(struct pollfd){ channel->output, channel->outgoing.length > 0 ? POLLOUT : 0 };
	for (dialog = server->dialogs; dialog; dialog = dialog->next, own += EVENT_CHILD_FDS)
		event_child_poll(&dialog->agent.child, own);
	if (poll(fds, count, timeout_ms) < 0 && errno != EINTR)
		return error_sys(why, FAULT_INTERNAL_ERROR, "poll");
	if (interrupt_check(why) < 0)
		return -1;
	rpc_channel_flush(channel);
	own = fds + POLL_DIALOGS;
	for (dialog = server->dialogs; dialog; dialog = dialog->next, own += EVENT_CHILD_FDS)
		dialog_pump(dialog, own);
	if (fds[POLL_INPUT].revents && hear_editor(server, why) < 0)
		return -1;
	free_closed_dialogs(server);
	return 0;
}

static bool is_opening_any(const struct server *server)
{
	const struct dialog *dialog = server->dialogs;

	while (dialog && dialog->is_open)
		dialog = dialog->next;
	return dialog != NULL;
}

static int serve(struct server *server, struct error *why)
{
	while (!server->editor.channel.input.at_end)
		if (serve_once(server, -1, why) < 0)
			return -1;
	for (int64_t deadline = clock_ms() + PARTING_MS, left;
	     is_opening_any(server) && (left = deadline - clock_ms()) > 0;)
		if (serve_once(server, (int)left, why) < 0)
			return -1;
	return 0;
}

int acp_serve(const struct strings *flags, const char *fence, struct error *why)
{
	struct server server = { { RPC_CHANNEL(STDIN_FILENO, STDOUT_FILENO) }, flags, fence };
	int usual = fcntl(STDOUT_FILENO, F_GETFL);

	/* An editor may be writing a large prompt, and not reading. A terminal is shared. */
	if (!isatty(STDOUT_FILENO))
		fcntl(STDOUT_FILENO, F_SETFL, usual | O_NONBLOCK);
	interrupt_watch_output(STDOUT_FILENO);
	int status = serve(&server, why);

	for (struct dialog *dialog = server.dialogs; dialog; dialog = dialog->next)
		dialog_close(dialog);
	free_closed_dialogs(&server);
	editor_drain(&server.editor, clock_ms() + PARTING_MS);
	rpc_channel_release(&server.editor.channel);
	fcntl(STDOUT_FILENO, F_SETFL, usual);
	return status;
}
