#include "mcp/server.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "json/rpc_message.h"

#define META "io.modelcontextprotocol/"

cJSON *mcp_client_info(void)
{
	cJSON *info = cJSON_CreateObject();

	json_add_string(info, "name", "agentpipe");
	json_add_string(info, "version", VERSION);
	return info;
}

/* We offer no roots, since some servers let roots replace the directories that the user allowed. */
cJSON *mcp_client_capabilities(const struct server_config *config)
{
	cJSON *capabilities = cJSON_CreateObject();

	if (config->accepts_defaults)
		json_add_object(json_add_object(capabilities, "elicitation"), "form");
	return capabilities;
}

/* NULL if the defaults do not fill the form. */
static cJSON *fill_form(const cJSON *schema)
{
	const cJSON *fields = json_get(schema, "properties");
	AUTO_JSON cJSON *content = cJSON_CreateObject();

	if (!cJSON_IsObject(fields))
		return NULL;
	JSON_EACH(field, fields)
		json_add_copy(content, field->string, json_get(field, "default"));
	JSON_EACH(name, json_get(schema, "required"))
		if (!json_get(content, json_string(name) ?: ""))
			return NULL;
	return TAKE(content);
}

/* A form often asks for consent, so by default none is accepted. */
static cJSON *answer_form(const struct server_config *config, const cJSON *params)
{
	cJSON *result = cJSON_CreateObject();
	cJSON *content =
		config->accepts_defaults ? fill_form(json_get(params, "requestedSchema")) : NULL;

	json_add_string(result, "action", content ? "accept" : "decline");
	json_add(result, "content", content);
	return result;
}

cJSON *mcp_client_serve(const struct server_config *config, const cJSON *request)
{
	const char *method = json_get_string(request, "method");

	if (text_equal(method, "elicitation/create"))
		return answer_form(config, json_get(request, "params"));
	return text_equal(method, "ping") ? cJSON_CreateObject() : NULL;
}

static void clear(struct mcp_answer *answer)
{
	json_release(&answer->body);
	answer->status = ANSWER_PENDING;
}

/* Without a handshake, every message says who sends it. */
static cJSON *with_meta(const struct mcp_server *server, cJSON *params)
{
	if (!server->transport->stateless)
		return params;
	params = params ?: cJSON_CreateObject();
	cJSON *meta = json_add_object(params, "_meta");

	json_add_string(meta, META "protocolVersion", server->transport->revision);
	json_add(meta, META "clientInfo", mcp_client_info());
	json_add(meta, META "clientCapabilities", mcp_client_capabilities(server->config));
	return params;
}

static void send(struct mcp_server *server, cJSON *message, const struct strings *headers)
{
	server->transport->type->send(server->transport, message, headers);
	cJSON_Delete(message);
}

void server_request(struct mcp_server *server, const char *method, cJSON *params,
		    const struct strings *headers)
{
	clear(&server->answer);
	server->awaits_answer = true;
	send(server, rpc_request(++server->last_id, method, with_meta(server, params)), headers);
}

void server_notify(struct mcp_server *server, const char *method, cJSON *params)
{
	send(server, rpc_notification(method, with_meta(server, params)), NULL);
}

void server_abandon(struct mcp_server *server, const char *reason)
{
	if (!server->awaits_answer)
		return;
	server->awaits_answer = false;
	server->transport->type->forget(server->transport);
	/* Over stateless HTTP, closing the connection cancels the request. */
	if (!reason || (server->transport->stateless && server->config->url))
		return;
	cJSON *params = cJSON_CreateObject();

	json_add_integer(params, "requestId", server->last_id);
	json_add_string(params, "reason", reason);
	server_notify(server, "notifications/cancelled", params);
}

static void take_answer(struct mcp_server *server, cJSON *message)
{
	struct mcp_answer *answer = &server->answer;
	enum rpc_kind kind = rpc_kind(message);

	server_abandon(server, NULL);
	answer->body = json_take(message, kind == RPC_ERROR ? "error" : "result");
	if (kind == RPC_ERROR) {
		const char *said = json_string(answer->body) ?: "";
		AUTO_FREE char *quote = mcp_config_quote(
			server->config, json_get_string_or(answer->body, "message", said));

		answer->status = ANSWER_REFUSED;
		error_set(&answer->why, FAULT_TOOL_SERVER_FAILED,
			  "it answered with error %" PRId64 " (%s)",
			  json_get_integer(answer->body, "code", 0), quote);
	} else if (cJSON_IsObject(answer->body)) {
		answer->status = ANSWER_RESULT;
	} else {
		answer->status = ANSWER_FAILED;
		error_set(&answer->why, FAULT_TOOL_SERVER_FAILED,
			  "its answer has neither a result object nor an error");
	}
}

static void take_message(struct mcp_server *server, cJSON *message)
{
	if (rpc_kind(message) == RPC_REQUEST) {
		cJSON *result = mcp_client_serve(server->config, message);

		send(server,
		     result ? rpc_result(message, result) :
			      rpc_error(message, RPC_METHOD_NOT_FOUND, "Method not found"),
		     NULL);
	} else if (server->awaits_answer && rpc_answers(message, server->last_id)) {
		take_answer(server, message);
	}
}

void server_step(struct mcp_server *server)
{
	struct transport *transport = server->transport;

	if (!transport)
		return;
	transport->type->step(transport);
	while (json_first(transport->received)) {
		AUTO_JSON cJSON *message = cJSON_DetachItemFromArray(transport->received, 0);

		take_message(server, message);
	}
	if (transport->failure.status == ANSWER_PENDING)
		return;
	struct mcp_answer failure = transport->failure;

	transport->failure = (struct mcp_answer){ 0 };
	if (server->awaits_answer) {
		server_abandon(server, NULL);
		server->answer = failure;
	} else {
		cJSON_Delete(failure.body);
	}
	if (failure.status != ANSWER_GONE)
		return;
	/* A stream that drops between calls is opened again, and costs nothing. */
	server->death_is_new = server->state == SERVER_READY && !server->config->url;
	server_stop(server, &failure.why);
}

void server_stop(struct mcp_server *server, const struct error *why)
{
	struct transport *transport = TAKE(server->transport);

	if (why)
		server->failure = *why;
	server->state = SERVER_STOPPED;
	server->awaits_answer = server->may_be_stuck = false;
	if (!transport)
		return;
	json_release(&transport->received);
	json_release(&transport->failure.body);
	transport->type->close(transport);
}

void server_release(struct mcp_server *server)
{
	server_stop(server, NULL);
	clear(&server->answer);
	buf_release(&server->log);
	json_release(&server->tools);
	free(server->instructions);
	strings_release(&server->cursors);
}

void server_append_log(struct buf *out, const struct mcp_server *server, size_t max)
{
	AUTO_BUF struct buf log = { 0 };

	buf_append(&log, buf_text(&server->log), server->log.length);
	mcp_config_mask(&log, server->config, true);
	checkout_secrets_mask(server->secrets, &log);
	while (log.length > 0 && isspace((unsigned char)log.data[log.length - 1]))
		log.length--;
	size_t from = log.length > max ? text_floor(log.data, log.length - max) : 0;

	buf_puts(out, from > 0 ? "..." : "");
	text_append_visible(out, log.data + from, log.length - from, TEXT_LINES);
}
