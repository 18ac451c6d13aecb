/*
 * From nothing to a list of tools. We ask `server/discover`, which only the stateless revision
 * knows. An older server refuses it, ignores it or dies of it, and then gets `initialize`.
 */
#include "base/clock.h"
#include "base/text.h"
#include "mcp/server.h"

#define PROBE_MS (2 * SECOND_MS)
#define LISTED_MAX (16 * MIB)
enum { PAGES_MAX = 1000, UNSUPPORTED_REVISION = -32022 };

/* Newest first. */
static const char *const handshake_revisions[] = { "2025-11-25", "2025-06-18", "2025-03-26",
						   "2024-11-05", "2024-10-07" };

static void fail(struct server *server, const char *format, ...) PRINTF_LIKE(2);

static void fail(struct server *server, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	error_set(&server->failure, FAULT_TOOL_SERVER_FAILED, "%s", text);
	server_stop(server, NULL);
}

static void probe(struct server *server)
{
	server->stage = STAGE_PROBING;
	server->link->revision = STATELESS_REVISION;
	server->link->stateless = server->opening.was_probed = true;
	server_ask(server, "server/discover", NULL, NULL);
}

static void greet(struct server *server)
{
	cJSON *params = cJSON_CreateObject();

	server->stage = STAGE_GREETING;
	server->link->revision = NULL;
	server->link->stateless = false;
	server->opening.probe_deadline = NEVER;
	json_add_string(params, "protocolVersion", handshake_revisions[0]);
	json_add(params, "capabilities", client_capabilities(server->config));
	json_add(params, "clientInfo", client_info());
	server_ask(server, "initialize", params, NULL);
}

static void open_link(struct server *server)
{
	const struct server_config *config = server->config;
	bool is_sse = config->transport == TRANSPORT_SSE || server->needs_sse;

	server_stop(server, NULL);
	buf_truncate(&server->log, 0);
	server->opening.was_probed = false;
	server->link = config->url ? link_open_remote(config, server->pool, is_sse) :
				     link_open_local(config, &server->log, &server->failure);
	if (server->link && (server->needs_handshake || is_sse))
		greet(server);
	else if (server->link)
		probe(server);
}

void opening_begin(struct server *server)
{
	int64_t now = clock_ms(), timeout = server->config->start_ms;

	server->opening = (struct opening){
		.deadline = now + timeout,
		/* Over HTTP, silence is an outage and no sign of age. */
		.probe_deadline = server->config->url ? NEVER : now + MIN(PROBE_MS, timeout / 2),
	};
	open_link(server);
}

static void list_tools(struct server *server, const cJSON *cursor)
{
	cJSON *params = cJSON_CreateObject();

	server->stage = STAGE_LISTING;
	json_add_copy(params, "cursor", cursor);
	server_ask(server, "tools/list", params, NULL);
}

static void agree(struct server *server)
{
	server->opening.probe_deadline = NEVER;
	server->opening.offers_tools =
		json_get(json_get(server->answer.body, "capabilities"), "tools");
	server->stage = STAGE_READY;
	if (server->is_listed)
		return;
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

static void after_probe(struct server *server)
{
	const struct answer *answer = &server->answer;

	if (answer->fate == FATE_RESULT &&
	    lists_stateless(json_get(answer->body, "supportedVersions"))) {
		agree(server);
	} else if (answer->fate == FATE_CUT ||
		   (answer->fate == FATE_FAILED && answer->why.fault == FAULT_AUTH_FAILED)) {
		server_stop(server, &answer->why);
	} else if (invites_probe(answer->body) && !server->opening.probed_twice) {
		server->opening.probed_twice = true;
		probe(server);
	} else {
		greet(server);
	}
}

static void accept_greeting(struct server *server)
{
	const char *revision = json_get_string_or(server->answer.body, "protocolVersion", "none");

	for (size_t i = 0; i < COUNT_OF(handshake_revisions); i++) {
		if (!text_equal(revision, handshake_revisions[i]))
			continue;
		server->link->revision = handshake_revisions[i];
		server->needs_handshake = true;
		server_notify(server, "notifications/initialized", NULL);
		agree(server);
		return;
	}
	AUTO_FREE char *quote = quote_server(server->config, revision);

	fail(server, "it speaks MCP revision %s, which we do not; upgrade agentpipe or the server",
	     quote);
}

static void after_greeting(struct server *server)
{
	const struct answer *answer = &server->answer;
	struct opening *opening = &server->opening;
	bool is_refused = answer->fate == FATE_REFUSED;

	if (answer->fate == FATE_RESULT) {
		accept_greeting(server);
	} else if (is_refused && !opening->probed_twice &&
		   (opening->probe_was_ignored || invites_probe(answer->body))) {
		/* It was only slow to start. */
		opening->probed_twice = true;
		probe(server);
	} else if (is_refused && server->config->transport == TRANSPORT_HTTP_OR_SSE &&
		   !server->needs_sse && !server->is_listed) {
		opening->http_refusal = answer->why;
		server->needs_sse = true;
		open_link(server);
	} else {
		server_stop(server, &answer->why);
	}
}

static void after_page(struct server *server)
{
	struct answer *answer = &server->answer;
	struct opening *opening = &server->opening;
	AUTO_JSON cJSON *page =
		answer->fate == FATE_RESULT ? json_take(answer->body, "tools") : NULL;
	AUTO_JSON cJSON *cursor = page ? json_take(answer->body, "nextCursor") : NULL;
	AUTO_BUF struct buf printed = { 0 };

	if (page)
		json_write(&printed, page);
	opening->listed_bytes += printed.length;
	while (cJSON_IsArray(page) && json_first(page))
		json_add(server->tools, NULL, cJSON_DetachItemFromArray(page, 0));
	/* One that did not claim to have tools need not know the request. */
	bool is_excused = !opening->offers_tools && opening->pages == 0 &&
			  (answer->fate == FATE_RESULT || answer->fate == FATE_REFUSED);

	if (answer->fate != FATE_RESULT && !is_excused) {
		server_stop(server, &answer->why);
	} else if (!cJSON_IsArray(page) && !is_excused) {
		fail(server, "its answer to tools/list has no list of tools");
	} else if (++opening->pages > PAGES_MAX || opening->listed_bytes > LISTED_MAX) {
		fail(server, "its list of tools goes on past the limit of %d pages or %zu MiB",
		     PAGES_MAX, LISTED_MAX / MIB);
	} else if (cJSON_IsString(cursor)) {
		list_tools(server, cursor);
	} else {
		server->is_listed = true;
		server->stage = STAGE_READY;
	}
}

static void after_silence(struct server *server)
{
	struct opening *opening = &server->opening;

	if (clock_ms() >= opening->deadline) {
		fail(server,
		     "it was not ready after %s; if it is that slow, raise its \"start_timeout\"",
		     duration_format(server->config->start_ms).text);
	} else if (clock_ms() >= opening->probe_deadline) {
		opening->probe_was_ignored = true;
		server_abandon(server, NULL);
		greet(server);
	}
}

static void after_death(struct server *server, enum stage stage)
{
	const struct opening *opening = &server->opening;

	if (stage != STAGE_LISTING && opening->was_probed && !server->needs_handshake &&
	    !server->is_listed && server->failure.fault != FAULT_BAD_CONFIG) {
		server->needs_handshake = true;
		open_link(server);
	} else if (opening->http_refusal.text[0] && server->failure.fault != FAULT_AUTH_FAILED) {
		error_set(&server->failure, FAULT_TOOL_SERVER_FAILED, "%s; and as HTTP+SSE, %s",
			  opening->http_refusal.text, server->failure.text);
	}
}

void opening_step(struct server *server)
{
	enum stage stage = server->stage;

	server_step(server);
	if (!server->link)
		after_death(server, stage);
	else if (server->is_asking)
		after_silence(server);
	else if (stage == STAGE_PROBING)
		after_probe(server);
	else if (stage == STAGE_GREETING)
		after_greeting(server);
	else
		after_page(server);
}

bool server_is_starting(const struct server *server)
{
	return server->stage != STAGE_STOPPED && server->stage != STAGE_READY;
}
