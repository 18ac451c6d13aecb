/*
 * From nothing to a list of tools. We ask `server/discover`, which only the stateless revision
 * knows. An older server refuses it, ignores it or exits, and then gets `initialize`.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "mcp/server.h"

#define PROBE_MS (2 * SECOND_MS)
#define LISTED_MAX (16 * MIB)
enum { PAGES_MAX = 1000, UNSUPPORTED_REVISION = -32022 };

/* Newest first. */
static const char *const handshake_revisions[] = { "2025-11-25", "2025-06-18", "2025-03-26",
						   "2024-11-05", "2024-10-07" };

static void fail(struct mcp_server *server, const char *format, ...) PRINTF_LIKE(2);

static void fail(struct mcp_server *server, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	error_set(&server->failure, FAULT_TOOL_SERVER_FAILED, "%s", text);
	server_stop(server, NULL);
}

static void probe(struct mcp_server *server)
{
	server->state = SERVER_PROBING;
	server->transport->revision = STATELESS_REVISION;
	server->transport->stateless = server->handshake.was_probed = true;
	server_request(server, "server/discover", NULL, NULL);
}

static void initialize(struct mcp_server *server)
{
	cJSON *params = cJSON_CreateObject();

	server->state = SERVER_INITIALIZING;
	server->transport->revision = NULL;
	server->transport->stateless = false;
	server->handshake.probe_deadline = NEVER;
	json_add_string(params, "protocolVersion", handshake_revisions[0]);
	json_add(params, "capabilities", mcp_client_capabilities(server->config));
	json_add(params, "clientInfo", mcp_client_info());
	server_request(server, "initialize", params, NULL);
}

static void open_transport(struct mcp_server *server)
{
	struct server_config *config = server->config;
	bool is_sse = config->transport == TRANSPORT_SSE || server->needs_sse;

	server_stop(server, NULL);
	buf_truncate(&server->log, 0);
	server->handshake.was_probed = false;
	server->transport = config->url ?
				    transport_open_remote(config, server->pool, is_sse) :
				    transport_open_local(config, &server->log, &server->failure);
	if (server->transport && (server->needs_handshake || is_sse))
		initialize(server);
	else if (server->transport)
		probe(server);
}

void handshake_begin(struct mcp_server *server)
{
	int64_t now = clock_ms(), timeout = server->config->start_ms;

	server->handshake = (struct handshake){
		.deadline = now + timeout,
		/* Over HTTP, silence means an outage, not an older server. */
		.probe_deadline = server->config->url ? NEVER : now + MIN(PROBE_MS, timeout / 2),
	};
	open_transport(server);
}

static void list_tools(struct mcp_server *server, const cJSON *cursor)
{
	cJSON *params = cJSON_CreateObject();

	server->state = SERVER_LISTING;
	json_add_copy(params, "cursor", cursor);
	server_request(server, "tools/list", params, NULL);
}

static void finish_negotiation(struct mcp_server *server)
{
	server->handshake.probe_deadline = NEVER;
	server->handshake.offers_tools =
		json_get(json_get(server->answer.body, "capabilities"), "tools");
	server->state = SERVER_READY;
	if (server->is_listed)
		return;
	free(server->instructions);
	server->instructions = xstrdup(json_get_string_or(server->answer.body, "instructions", ""));
	json_release(&server->tools);
	server->tools = cJSON_CreateArray();
	list_tools(server, NULL);
}

static bool lists_stateless(const cJSON *revisions)
{
	JSON_EACH(revision, revisions)
		if (text_equal(json_string(revision), STATELESS_REVISION))
			return true;
	return false;
}

/* Whether a refusal names our stateless revision as one to use. */
static bool invites_probe(const cJSON *error)
{
	return json_get_integer(error, "code", 0) == UNSUPPORTED_REVISION &&
	       lists_stateless(json_get(json_get(error, "data"), "supported"));
}

static void after_probe(struct mcp_server *server)
{
	const struct mcp_answer *answer = &server->answer;

	if (answer->status == ANSWER_RESULT &&
	    lists_stateless(json_get(answer->body, "supportedVersions"))) {
		finish_negotiation(server);
	} else if (answer->status == ANSWER_CUT ||
		   (answer->status == ANSWER_FAILED && answer->why.fault == FAULT_AUTH_FAILED)) {
		server_stop(server, &answer->why);
	} else if (invites_probe(answer->body) && !server->handshake.probed_twice) {
		server->handshake.probed_twice = true;
		probe(server);
	} else {
		initialize(server);
	}
}

static void accept_revision(struct mcp_server *server)
{
	const char *revision = json_get_string_or(server->answer.body, "protocolVersion", "none");

	for (size_t i = 0; i < COUNT_OF(handshake_revisions); i++) {
		if (!text_equal(revision, handshake_revisions[i]))
			continue;
		server->transport->revision = handshake_revisions[i];
		server->needs_handshake = true;
		server_notify(server, "notifications/initialized", NULL);
		finish_negotiation(server);
		return;
	}
	AUTO_FREE char *quote = mcp_config_quote(server->config, revision);

	fail(server, "it speaks MCP revision %s, which we do not; upgrade agentpipe or the server",
	     quote);
}

static void after_initialize(struct mcp_server *server)
{
	const struct mcp_answer *answer = &server->answer;
	struct handshake *handshake = &server->handshake;
	bool is_refused = answer->status == ANSWER_REFUSED;

	if (answer->status == ANSWER_RESULT) {
		accept_revision(server);
	} else if (is_refused && !handshake->probed_twice &&
		   (handshake->probe_was_ignored || invites_probe(answer->body))) {
		/* The server is stateless after all, and was only slow to answer the probe. */
		handshake->probed_twice = true;
		probe(server);
	} else if (is_refused && server->config->transport == TRANSPORT_HTTP_OR_SSE &&
		   !server->needs_sse && !server->is_listed) {
		handshake->http_refusal = answer->why;
		server->needs_sse = true;
		open_transport(server);
	} else {
		server_stop(server, &answer->why);
	}
}

static void after_page(struct mcp_server *server)
{
	struct mcp_answer *answer = &server->answer;
	struct handshake *handshake = &server->handshake;
	AUTO_JSON cJSON *page =
		answer->status == ANSWER_RESULT ? json_take(answer->body, "tools") : NULL;
	AUTO_JSON cJSON *cursor = page ? json_take(answer->body, "nextCursor") : NULL;
	AUTO_BUF struct buf printed = { 0 };

	if (page)
		json_write(&printed, page);
	handshake->listed_bytes += printed.length + strlen(json_string(cursor) ?: "");
	while (cJSON_IsArray(page) && json_first(page))
		json_add(server->tools, NULL, cJSON_DetachItemFromArray(page, 0));
	/* A server that did not claim to have tools need not know tools/list. */
	bool may_lack_tools = !handshake->offers_tools && handshake->pages == 0 &&
			      (answer->status == ANSWER_RESULT || answer->status == ANSWER_REFUSED);

	if (answer->status != ANSWER_RESULT && !may_lack_tools) {
		server_stop(server, &answer->why);
	} else if (!cJSON_IsArray(page) && !may_lack_tools) {
		fail(server, "its answer to tools/list has no list of tools");
	} else if (++handshake->pages > PAGES_MAX || handshake->listed_bytes > LISTED_MAX) {
		fail(server, "its list of tools goes on past the limit of %d pages or %zu MiB",
		     PAGES_MAX, LISTED_MAX / MIB);
	} else if (json_string(cursor) && !strings_contain(&server->cursors, json_string(cursor))) {
		strings_add(&server->cursors, json_string(cursor));
		list_tools(server, cursor);
	} else {
		if (json_string(cursor))
			log_warn(
				"the MCP server %s repeats a cursor, so its list of tools may be incomplete",
				server->config->name);
		server->is_listed = true;
		server->state = SERVER_READY;
	}
}

static void after_silence(struct mcp_server *server)
{
	struct handshake *handshake = &server->handshake;

	if (clock_ms() >= handshake->deadline) {
		fail(server,
		     "it was not ready after %s; if it is that slow, raise its \"start_timeout\"",
		     duration_format(server->config->start_ms).text);
	} else if (clock_ms() >= handshake->probe_deadline) {
		handshake->probe_was_ignored = true;
		server_abandon(server, NULL);
		initialize(server);
	}
}

static void after_death(struct mcp_server *server, enum mcp_server_state state)
{
	const struct handshake *handshake = &server->handshake;

	if (state != SERVER_LISTING && handshake->was_probed && !server->needs_handshake &&
	    !server->is_listed && server->failure.fault != FAULT_BAD_CONFIG) {
		server->needs_handshake = true;
		open_transport(server);
	} else if (handshake->http_refusal.text[0] && server->failure.fault != FAULT_AUTH_FAILED) {
		error_set(&server->failure, FAULT_TOOL_SERVER_FAILED, "%s; and as HTTP+SSE, %s",
			  handshake->http_refusal.text, server->failure.text);
	}
}

void handshake_step(struct mcp_server *server)
{
	enum mcp_server_state state = server->state;

	server_step(server);
	if (!server->transport)
		after_death(server, state);
	else if (server->awaits_answer)
		after_silence(server);
	else if (state == SERVER_PROBING)
		after_probe(server);
	else if (state == SERVER_INITIALIZING)
		after_initialize(server);
	else
		after_page(server);
}

bool server_is_starting(const struct mcp_server *server)
{
	return server->state != SERVER_STOPPED && server->state != SERVER_READY;
}
