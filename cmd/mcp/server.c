#include "mcp/server.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"
#include "json/rpc_message.h"

#define META "io.modelcontextprotocol/"

static void clear(struct answer *answer)
{
	json_release(&answer->body);
	answer->fate = FATE_PENDING;
}

/* Without a handshake, every message says who sends it. */
static cJSON *with_meta(const struct server *server, cJSON *params)
{
	if (!server->link->stateless)
		return params;
	params = params ?: cJSON_CreateObject();
	cJSON *meta = json_add_object(params, "_meta");

	json_add_string(meta, META "protocolVersion", server->link->revision);
	json_add(meta, META "clientInfo", client_info());
	json_add(meta, META "clientCapabilities", client_capabilities(server->config));
	return params;
}

static void send(struct server *server, cJSON *message, const struct strings *headers)
{
	server->link->type->send(server->link, message, headers);
	cJSON_Delete(message);
}

void server_ask(struct server *server, const char *method, cJSON *params,
		const struct strings *headers)
{
	clear(&server->answer);
	server->is_asking = true;
	send(server, rpc_request(++server->last_id, method, with_meta(server, params)), headers);
}

void server_notify(struct server *server, const char *method, cJSON *params)
{
	send(server, rpc_notification(method, with_meta(server, params)), NULL);
}

void server_abandon(struct server *server, const char *reason)
{
	if (!server->is_asking)
		return;
	server->is_asking = false;
	server->link->type->forget(server->link);
	/* There, to hang up is to cancel. */
	if (!reason || (server->link->stateless && server->config->url))
		return;
	cJSON *params = cJSON_CreateObject();

	json_add_integer(params, "requestId", server->last_id);
	json_add_string(params, "reason", reason);
	server_notify(server, "notifications/cancelled", params);
}

static void take_answer(struct server *server, cJSON *message)
{
	struct answer *answer = &server->answer;
	enum rpc_kind kind = rpc_kind(message);

	server_abandon(server, NULL);
	answer->body = json_take(message, kind == RPC_ERROR ? "error" : "result");
	if (kind == RPC_ERROR) {
		const char *said = json_string(answer->body) ?: "";
		AUTO_FREE char *quote = quote_server(
			server->config, json_get_string_or(answer->body, "message", said));

		answer->fate = FATE_REFUSED;
		error_set(&answer->why, FAULT_TOOL_SERVER_FAILED,
			  "it answered with error %" PRId64 " (%s)",
			  json_get_integer(answer->body, "code", 0), quote);
	} else if (cJSON_IsObject(answer->body)) {
		answer->fate = FATE_RESULT;
	} else {
		answer->fate = FATE_FAILED;
		error_set(&answer->why, FAULT_TOOL_SERVER_FAILED,
			  "its answer has neither a result object nor an error");
	}
}

static void take_message(struct server *server, cJSON *message)
{
	if (rpc_kind(message) == RPC_REQUEST) {
		cJSON *result = client_serve(server->config, message);

		send(server,
		     result ? rpc_result(message, result) :
			      rpc_error(message, RPC_METHOD_NOT_FOUND, "Method not found"),
		     NULL);
	} else if (server->is_asking && rpc_answers(message, server->last_id)) {
		take_answer(server, message);
	}
}

void server_step(struct server *server)
{
	struct link *link = server->link;

	if (!link)
		return;
	link->type->step(link);
	while (json_first(link->received)) {
		AUTO_JSON cJSON *message = cJSON_DetachItemFromArray(link->received, 0);

		take_message(server, message);
	}
	if (link->trouble.fate == FATE_PENDING)
		return;
	struct answer trouble = link->trouble;

	link->trouble = (struct answer){ 0 };
	if (server->is_asking) {
		server_abandon(server, NULL);
		server->answer = trouble;
	} else {
		cJSON_Delete(trouble.body);
	}
	if (trouble.fate != FATE_GONE)
		return;
	/* A stream that drops between calls is opened again, and costs nothing. */
	server->death_is_new = server->stage == STAGE_READY && !server->config->url;
	server_stop(server, &trouble.why);
}

void server_stop(struct server *server, const struct error *why)
{
	struct link *link = TAKE(server->link);

	if (why)
		server->failure = *why;
	server->stage = STAGE_STOPPED;
	server->is_asking = server->may_be_stuck = false;
	if (!link)
		return;
	json_release(&link->received);
	json_release(&link->trouble.body);
	link->type->close(link);
}

void server_release(struct server *server)
{
	server_stop(server, NULL);
	clear(&server->answer);
	buf_release(&server->log);
	json_release(&server->tools);
}

void server_append_log(struct buf *out, const struct server *server, size_t max)
{
	AUTO_BUF struct buf log = { 0 };

	buf_append(&log, buf_text(&server->log), server->log.length);
	mask_secrets(&log, server->config, true);
	while (log.length > 0 && isspace((unsigned char)log.data[log.length - 1]))
		log.length--;
	size_t from = log.length > max ? text_floor(log.data, log.length - max) : 0;

	buf_puts(out, from > 0 ? "..." : "");
	text_append_visible(out, log.data + from, log.length - from, TEXT_LINES);
}
