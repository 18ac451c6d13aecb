/* One tool_call, from the inbox to its tool_result. */
#include "base/text.h"
#include "mcp/content.h"
#include "mcp/headers.h"
#include "mcp/proxy.h"

#define PING_MS (2 * SECOND_MS)
#define LOG_SHOWN (2 * KIB)
enum { DEATHS_MAX = 3, ROUNDS_MAX = 10, ROUND_PAUSE_MS = 250 };

struct mcp_call {
	struct mcp_proxy *proxy;
	const cJSON *event, *tool;
	struct mcp_server *server;
	int64_t deadline;
	struct outcome outcome;
	struct error *why; /* for an interruption */
	bool is_interrupted;
};

/* A function here that returns bool says whether the call goes on. If it does not, the outcome has
 * been set, or the call was interrupted. */

static bool fail_with(struct mcp_call *call, const char *problem, const char *cause)
{
	AUTO_BUF struct buf log = { 0 };

	outcome_fail(&call->outcome, "the MCP server %s %s: %s", call->server->config->name,
		     problem, cause);
	checkout_secrets_update_after(call->proxy->secrets, json_get(call->event, "arguments"));
	server_append_log(&log, call->server, LOG_SHOWN);
	if (log.length > 0)
		outcome_note(&call->outcome, "the end of its stderr:\n%s", log.data);
	return false;
}

static void abandon(struct mcp_call *call, const char *reason)
{
	struct mcp_server *server = call->server;

	/* A handshake is left to finish, for the next call. */
	if (server->state != SERVER_READY || !server->awaits_answer)
		return;
	server_abandon(server, reason);
	server->may_be_stuck = !server->config->url;
}

static bool wait_once(struct mcp_call *call, int64_t until)
{
	if (inbox_first_is_cancelled(&call->proxy->inbox)) {
		abandon(call, "cancelled");
		outcome_fail(&call->outcome, "cancelled");
		return false;
	}
	if (clock_ms() >= call->deadline) {
		AUTO_FREE char *cause = xasprintf(
			"no answer came in %s; if the tool is that slow, raise --tool-timeout",
			duration_format(call->proxy->settings->tool_timeout).text);

		abandon(call, "timed out");
		return fail_with(call, "timed out", cause);
	}
	call->is_interrupted = proxy_step(call->proxy, MIN(until, call->deadline), call->why) < 0;
	if (call->is_interrupted)
		abandon(call, "the client is stopping");
	return !call->is_interrupted;
}

static bool report_death(struct mcp_call *call)
{
	struct mcp_server *server = call->server;

	server->death_is_new = false;
	server->deaths += !server->config->url;
	fail_with(call, "stopped", server->failure.text);
	if (server->deaths < DEATHS_MAX)
		outcome_note(&call->outcome,
			     "the next call starts afresh, without its earlier state");
	return false;
}

/* A server that is still busy with an abandoned call would make every later call time out. */
static bool replace_if_stuck(struct mcp_call *call)
{
	struct mcp_server *server = call->server;
	int64_t until = clock_ms() + MIN(PING_MS, call->proxy->settings->tool_timeout / 2);

	server_request(server, server->transport->stateless ? "server/discover" : "ping", NULL,
		       NULL);
	while (server->awaits_answer && clock_ms() < until)
		if (!wait_once(call, until))
			return false;
	server->may_be_stuck = false;
	if (!server->awaits_answer && server->transport)
		return true;
	server->death_is_new = false;
	server_stop(server, NULL);
	outcome_note(
		&call->outcome,
		"the MCP server %s was stuck and has been restarted, without its earlier state",
		server->config->name);
	return true;
}

static bool make_ready(struct mcp_call *call)
{
	struct mcp_server *server = call->server;

	if (server->death_is_new)
		return report_death(call);
	if (server->deaths >= DEATHS_MAX)
		return fail_with(call, "keeps failing and is given up on", server->failure.text);
	if (server->may_be_stuck && !replace_if_stuck(call))
		return false;
	if (server->state == SERVER_STOPPED)
		handshake_begin(server);
	while (server_is_starting(server))
		if (!wait_once(call, NEVER))
			return false;
	if (server->state == SERVER_READY)
		return true;
	server->deaths += !server->config->url;
	return fail_with(call, "did not start again", server->failure.text);
}

/* `extra` holds more fields for the params, or is NULL. */
static bool send_call(struct mcp_call *call, const cJSON *extra)
{
	struct mcp_server *server = call->server;
	const cJSON *arguments = json_get(call->event, "arguments");
	AUTO_STRINGS struct strings headers = { 0 };

	if (!make_ready(call))
		return false;
	cJSON *params = extra ? cJSON_Duplicate(extra, true) : cJSON_CreateObject();

	json_add_copy(params, "name", json_get(call->tool, "name"));
	json_add_borrowed(params, "arguments", arguments);
	if (server->transport->stateless && server->config->url)
		headers_add_arguments(&headers, json_get(call->tool, "inputSchema"), arguments);
	server_request(server, "tools/call", params, &headers);
	while (server->awaits_answer)
		if (!wait_once(call, NEVER))
			return false;
	return true;
}

static bool is_safe_to_repeat(const cJSON *tool)
{
	const cJSON *hints = json_get(tool, "annotations");

	return json_get_bool(hints, "readOnlyHint") || json_get_bool(hints, "idempotentHint");
}

static bool send_call_with_retry(struct mcp_call *call, const cJSON *extra)
{
	struct mcp_server *server = call->server;

	if (!send_call(call, extra))
		return false;
	if (server->answer.status == ANSWER_EXPIRED)
		server_stop(server, NULL);
	else if (server->answer.status != ANSWER_CUT || !is_safe_to_repeat(call->tool))
		return true;
	return send_call(call, extra);
}

static bool needs_input(const struct mcp_answer *answer)
{
	return answer->status == ANSWER_RESULT &&
	       json_member_is(answer->body, "resultType", "input_required");
}

/* A stateless server puts its requests into a result, and is called again with our answers. */
static bool give_input(struct mcp_call *call, cJSON *extra)
{
	const struct mcp_server *server = call->server;
	const cJSON *requests = json_get(server->answer.body, "inputRequests");

	json_add_copy(extra, "requestState", json_get(server->answer.body, "requestState"));
	if (!cJSON_IsObject(requests) || !json_first(requests)) {
		for (int64_t until = clock_ms() + ROUND_PAUSE_MS; clock_ms() < until;)
			if (!wait_once(call, until))
				return false;
		return true;
	}
	cJSON *responses = json_add_object(extra, "inputResponses");

	JSON_EACH(request, requests) {
		if (json_add(responses, request->string, mcp_client_serve(server->config, request)))
			continue;
		AUTO_FREE char *method =
			mcp_config_quote(server->config, json_get_string_or(request, "method", ""));

		return fail_with(call, "needs what we do not offer", method);
	}
	return true;
}

static void take_answer(struct mcp_call *call)
{
	struct mcp_server *server = call->server;
	const struct mcp_answer *answer = &server->answer;
	bool is_complete =
		text_equal(json_get_string_or(answer->body, "resultType", "complete"), "complete");

	if (answer->status == ANSWER_GONE) {
		report_death(call);
		return;
	}
	server->deaths = 0;
	/* The call may just have made the secret file that its output shows. */
	checkout_secrets_update_after(call->proxy->secrets, json_get(call->event, "arguments"));
	/* Structured content is masked before it is printed, since JSON escapes may hide a secret.
	 */
	checkout_secrets_mask_json(server->secrets, answer->body);
	if (answer->status == ANSWER_RESULT && is_complete)
		content_take_result(&call->outcome, server, answer->body);
	else if (answer->status == ANSWER_RESULT)
		fail_with(call, "failed", "its result is of an unknown type");
	else if (answer->status == ANSWER_REFUSED && json_get_string(answer->body, "message"))
		content_take_error(&call->outcome, server, answer->body);
	else
		fail_with(call,
			  answer->status == ANSWER_CUT ? "gave no answer, but may have acted" :
							 "failed",
			  answer->why.text);
}

static void call_until_complete(struct mcp_call *call)
{
	AUTO_JSON cJSON *extra = NULL;

	for (int round = 0; round <= ROUNDS_MAX; round++) {
		if (!send_call_with_retry(call, extra))
			return;
		if (!needs_input(&call->server->answer)) {
			take_answer(call);
			return;
		}
		json_release(&extra);
		extra = cJSON_CreateObject();
		if (!give_input(call, extra))
			return;
	}
	fail_with(call, "failed", "it keeps asking for input");
}

/* A model that read a masked file and writes it back would replace the secret with the mask. */
static bool holds_mask(const struct mcp_call *call)
{
	AUTO_FREE char *arguments = json_print(json_get(call->event, "arguments"));

	return checkout_secrets_holds_mask(call->proxy->secrets, arguments);
}

static void run_call(struct mcp_call *call)
{
	const char *name = json_get_string_or(call->event, "name", "");
	const struct mcp_tool *listed = tool_list_find(&call->proxy->tool_list, name);

	if (inbox_first_is_cancelled(&call->proxy->inbox)) {
		outcome_fail(&call->outcome, "cancelled before it started");
	} else if (!listed) {
		outcome_fail(&call->outcome, "there is no tool named %.*s", 2 * TOOL_NAME_MAX,
			     name);
	} else if (!cJSON_IsObject(json_get(call->event, "arguments"))) {
		outcome_fail(&call->outcome, "not run: the arguments must be a JSON object");
	} else if (holds_mask(call)) {
		outcome_fail(&call->outcome, "not run: " SECRET_MASK
					     " stands for a secret, and would take its place. "
					     "Leave that text alone and edit around it");
	} else {
		/* Secrets are first read before any server can remove or commit their file. */
		if (!call->proxy->has_called)
			checkout_secrets_update(call->proxy->secrets);
		call->proxy->has_called = true;
		call->server = listed->server;
		call->tool = listed->tool;
		call_until_complete(call);
		checkout_secrets_mask(call->proxy->secrets, &call->outcome.notes);
	}
}

int proxy_answer_call(struct mcp_proxy *proxy, struct error *why)
{
	int64_t started_at = clock_ms();
	struct mcp_call call = { .proxy = proxy,
				 .event = proxy->inbox.calls->child,
				 .deadline = started_at + proxy->settings->tool_timeout,
				 .why = why };
	AUTO_JSON cJSON *result = event_new("tool_result");

	run_call(&call);
	json_add_copy(result, "id", json_get(call.event, "id"));
	json_add_string(result, "name", json_get_string(call.event, "name"));
	json_add_string(result, "status", call.outcome.state == OUTCOME_OK ? "ok" : "error");
	json_add(result, "content", content_build(&call.outcome));
	json_add_integer(result, "duration_ms", clock_ms() - started_at);
	outcome_release(&call.outcome);
	inbox_drop_first(&proxy->inbox);
	return call.is_interrupted ? -1 : event_write(proxy->output, result, why);
}
