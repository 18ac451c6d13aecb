#include "acp/editor.h"

#include "base/interrupt.h"

#define BACKLOG_MAX (8 * MIB)

void editor_drain(struct acp_editor *editor, int64_t deadline)
{
	struct rpc_channel *channel = &editor->channel;
	struct pollfd output;
	struct error ignored;

	while ((output = rpc_channel_output_poll(channel)).fd >= 0 &&
	       interrupt_poll(&output, 1, deadline, &ignored) > 0)
		rpc_channel_flush(channel);
}

void editor_send(struct acp_editor *editor, cJSON *message)
{
	struct error ignored;

	if (editor->channel.outgoing.length > BACKLOG_MAX)
		editor_drain(editor, NEVER);
	rpc_channel_send(&editor->channel, message, &ignored);
	cJSON_Delete(message);
}

int64_t editor_request(struct acp_editor *editor, const char *method, cJSON *params)
{
	editor_send(editor, rpc_request(++editor->request_count, method, params));
	return editor->request_count;
}

void editor_cancel_request(struct acp_editor *editor, int64_t id)
{
	cJSON *params = cJSON_CreateObject();

	json_add_integer(params, "requestId", id);
	editor_send(editor, rpc_notification("$/cancel_request", params));
}

/* A notification gets no response. */
static void respond(struct acp_editor *editor, const cJSON *request, cJSON *response)
{
	if (rpc_kind(request) != RPC_NOTIFICATION)
		editor_send(editor, response);
	else
		cJSON_Delete(response);
}

void editor_reply(struct acp_editor *editor, const cJSON *request, cJSON *result)
{
	respond(editor, request, rpc_result(request, result ?: cJSON_CreateObject()));
}

void editor_refuse(struct acp_editor *editor, const cJSON *request, int code, const char *format,
		   ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);

	va_end(arguments);
	respond(editor, request, rpc_error(request, code, message));
}

static int code_of(const struct error *why)
{
	if (why->fault == FAULT_AUTH_FAILED)
		return ACP_AUTH_REQUIRED;
	if (why->fault == FAULT_CANCELLED)
		return ACP_CANCELLED;
	return error_exit_code(why) == EXIT_USAGE ? RPC_INVALID_PARAMS : RPC_INTERNAL_ERROR;
}

void editor_fail(struct acp_editor *editor, const cJSON *request, const struct error *why)
{
	cJSON *reply = rpc_error(request, code_of(why), why->text);
	cJSON *data = json_add_object((cJSON *)json_get(reply, "error"), "data");

	json_add_string(data, "code", fault_name(why->fault));
	json_add_bool(data, "retryable", why->retryable);
	respond(editor, request, reply);
}

cJSON *editor_session_params(const char *id)
{
	cJSON *params = cJSON_CreateObject();

	json_add_string(params, "sessionId", id);
	return params;
}
