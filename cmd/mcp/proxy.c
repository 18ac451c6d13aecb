#include "mcp/proxy.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "mcp/headers_helper.h"

#define SHUTDOWN_MS (SECOND_MS / 2)
/* Of a server's stderr; short enough to leave room in an error for its cause. */
#define LOG_SHOWN ((size_t)700)

static void watch_server(const struct mcp_server *server, struct poll_set *polled)
{
	if (server->transport)
		server->transport->type->watch(server->transport, polled);
	if (server->transport && server->transport->failure.status != ANSWER_PENDING)
		polled->deadline = 0;
	if (server_is_starting(server))
		polled->deadline = MIN(polled->deadline, MIN(server->handshake.deadline,
							     server->handshake.probe_deadline));
}

static int await_events(struct mcp_proxy *proxy, struct pollfd input, int64_t deadline,
			struct error *why)
{
	struct poll_set polled = { .deadline = deadline };

	*PUSH(polled.fds, polled.count) = input;
	for (size_t i = 0; i < proxy->config.count; i++)
		watch_server(&proxy->servers[i], &polled);
	/* libcurl does its own waiting, so it is given what interrupt_poll would add. */
	if (proxy->pool)
		*PUSH(polled.fds, polled.count) = (struct pollfd){ .fd = interrupt_output_fd() };
	AUTO_FREE struct pollfd *fds = polled.fds;

	if (!proxy->pool)
		return interrupt_poll(fds, polled.count, polled.deadline, why) < 0 ? -1 : 0;
	/* A signal may go to one of libcurl's threads and not end the wait, so the wait is short.
	 */
	http_pool_poll(proxy->pool, fds, polled.count,
		       (int)MAX(0, MIN(polled.deadline - clock_ms(), SECOND_MS)));
	return interrupt_check(why);
}

int proxy_step(struct mcp_proxy *proxy, int64_t deadline, struct error *why)
{
	struct pollfd input =
		proxy->is_serving ? inbox_poll_fd(&proxy->inbox) : (struct pollfd){ -1 };

	if (await_events(proxy, input, deadline, why) < 0)
		return -1;
	if (poll(&input, 1, 0) > 0)
		inbox_take(&proxy->inbox, true);
	for (size_t i = 0; i < proxy->config.count; i++) {
		if (server_is_starting(&proxy->servers[i]))
			handshake_step(&proxy->servers[i]);
		else
			server_step(&proxy->servers[i]);
	}
	return 0;
}

static int find_workspace(struct mcp_proxy *proxy, struct error *why)
{
	const char *given = proxy->settings->cwd ?: ".";
	AUTO_FREE char *inside = xasprintf("%s%s", given, *given ? "/" : "");

	proxy->workspace = realpath(inside, NULL);
	return proxy->workspace ? 0 : error_sys(why, FAULT_BAD_INVOCATION, "--cwd %s", given);
}

static int report_failed_start(const struct mcp_server *server, struct error *why)
{
	AUTO_BUF struct buf cause = { 0 }, log = { 0 };

	buf_puts(&cause, server->failure.text);
	checkout_secrets_mask(server->secrets, &cause);
	server_append_log(&log, server, LOG_SHOWN);
	for (size_t i = 0; i < log.length; i++)
		if (log.data[i] == '\n')
			log.data[i] = ' ';
	error_set(why, server->failure.fault, "the MCP server %s did not start: %s%s%s",
		  server->config->name, cause.data, log.length ? "; it said: " : "",
		  buf_text(&log));
	why->retryable = server->failure.retryable;
	return -1;
}

static bool has_failed_start(const struct mcp_server *server)
{
	return server->state == SERVER_STOPPED && !server->is_listed;
}

/* Helpers block, so they run before any handshake's time is counted. */
static int prepare_servers(struct mcp_proxy *proxy, struct error *why)
{
	for (size_t i = 0; i < proxy->config.count; i++) {
		struct server_config *config = &proxy->config.servers[i];
		struct mcp_server *server = &proxy->servers[i];

		server->config = config;
		server->secrets = proxy->secrets;
		server->failure = config->failure;
		if (!server->failure.text[0] && config->headers_helper &&
		    headers_helper_run(config, &server->failure) < 0 &&
		    !proxy->settings->keep_going)
			return interrupt_check(why) ?: report_failed_start(server, why);
	}
	return interrupt_check(why);
}

/* Local servers come first, so that they start while libcurl loads. */
static int begin_servers(struct mcp_proxy *proxy, struct error *why)
{
	for (size_t i = 0; i < proxy->config.count; i++)
		if (!proxy->servers[i].config->url && !proxy->servers[i].failure.text[0])
			handshake_begin(&proxy->servers[i]);
	for (size_t i = 0; i < proxy->config.count; i++) {
		if (!proxy->servers[i].config->url || proxy->servers[i].failure.text[0])
			continue;
		if (!proxy->pool && !(proxy->pool = http_pool_open(why)))
			return -1;
		proxy->servers[i].pool = proxy->pool;
		handshake_begin(&proxy->servers[i]);
	}
	return 0;
}

static int await_servers(struct mcp_proxy *proxy, struct error *why)
{
	do {
		bool is_starting = false;

		for (size_t i = 0; i < proxy->config.count; i++) {
			if (has_failed_start(&proxy->servers[i]) && !proxy->settings->keep_going)
				return report_failed_start(&proxy->servers[i], why);
			is_starting |= server_is_starting(&proxy->servers[i]);
		}
		if (!is_starting)
			return 0;
	} while (proxy_step(proxy, NEVER, why) == 0);
	return -1;
}

/* A short credential may also be an ordinary word, and only the checkout can tell. So the servers'
 * own are searched for as those of --env are. */
static struct checkout_secrets *open_secrets(const struct mcp_proxy *proxy)
{
	AUTO_STRINGS struct strings variables = { 0 };

	strings_add_all(&variables, &proxy->settings->env);
	for (size_t i = 0; i < proxy->config.count; i++) {
		const struct server_config *server = &proxy->config.servers[i];

		strings_add_all(&variables, &server->variables);
		for (size_t j = 0; j < server->credentials.count; j++) {
			AUTO_FREE char *named = xasprintf("TOKEN=%s", server->credentials.items[j]);

			strings_add(&variables, named);
		}
	}
	return checkout_secrets_open(&(struct sandbox_request){
		.cwd = proxy->workspace,
		.readable = &proxy->settings->readable,
		.env = &variables,
	});
}

static int start(struct mcp_proxy *proxy, struct error *why)
{
	if (find_workspace(proxy, why) < 0 ||
	    mcp_config_load(&proxy->config, &proxy->settings->files, proxy->workspace,
			    proxy->settings->keep_going, why) < 0)
		return -1;
	proxy->secrets = open_secrets(proxy);
	proxy->servers = xcalloc(proxy->config.count + 1, sizeof *proxy->servers);
	if (prepare_servers(proxy, why) < 0 || begin_servers(proxy, why) < 0 ||
	    await_servers(proxy, why) < 0)
		return -1;
	tool_list_build(&proxy->tool_list, proxy->servers, proxy->config.count);
	return 0;
}

static void describe_server(cJSON *entry, const struct mcp_proxy *proxy,
			    const struct mcp_server *server)
{
	AUTO_FREE char *instructions = tool_list_instructions(&proxy->tool_list, server);
	struct error why;

	json_add_string(entry, "name", server->config->name);
	json_add_string(entry, "instructions", instructions);
	if (!has_failed_start(server))
		return;
	report_failed_start(server, &why);
	log_warn("%s", why.text);
	json_add_string(entry, "error", why.text);
}

static int write_tools_event(struct mcp_proxy *proxy, struct error *why)
{
	AUTO_JSON cJSON *event = event_new("tools");

	json_add_string(event, "workspace", proxy->workspace);
	cJSON *sandbox = json_add_object(event, "sandbox");

	json_add_string(sandbox, "mode", "none");
	json_add_string(sandbox, "tier", "none");
	json_add_array(sandbox, "gaps");
	json_add(event, "tools", tool_list_describe(&proxy->tool_list));
	cJSON *servers = json_add_array(event, "mcp_servers");

	for (size_t i = 0; i < proxy->config.count; i++)
		describe_server(json_add_object(servers, NULL), proxy, &proxy->servers[i]);
	return event_write(proxy->output, event, why);
}

static int answer_calls(struct mcp_proxy *proxy, struct error *why)
{
	struct inbox *inbox = &proxy->inbox;

	proxy->is_serving = true;
	while (inbox->count > 0 || !inbox->closed) {
		if (proxy_step(proxy, inbox->count > 0 ? 0 : NEVER, why) < 0)
			return -1;
		if (inbox->count > 0 && proxy_answer_call(proxy, why) < 0)
			return -1;
	}
	if (inbox->failed)
		*why = inbox->failure;
	return inbox->failed ? -1 : 0;
}

static void stop_servers(struct mcp_proxy *proxy)
{
	size_t count = proxy->servers ? proxy->config.count : 0;
	int64_t deadline = clock_ms() + SHUTDOWN_MS;

	for (size_t i = 0; i < count; i++)
		if (proxy->servers[i].transport)
			proxy->servers[i].transport->type->dismiss(proxy->servers[i].transport);
	for (int64_t left = 0; proxy->pool && left >= 0; left = deadline - clock_ms())
		if (http_pool_poll(proxy->pool, NULL, 0, (int)left) == 0)
			break;
	for (size_t i = 0; i < count; i++)
		server_release(&proxy->servers[i]);
}

static void proxy_release(struct mcp_proxy *proxy)
{
	tool_list_release(&proxy->tool_list);
	free(proxy->servers);
	http_pool_close(&proxy->pool);
	mcp_config_release(&proxy->config);
	checkout_secrets_release(&proxy->secrets);
	free(proxy->workspace);
	json_release(&proxy->inbox.calls);
}

int proxy_serve(struct filter *filter, const struct mcp_settings *settings)
{
	AUTO(proxy_release)
	struct mcp_proxy proxy = {
		.settings = settings,
		.output = &filter->output,
		.inbox = { .filter = filter, .calls = cJSON_CreateArray() },
	};
	struct error why;
	bool failed = start(&proxy, &why) < 0 || write_tools_event(&proxy, &why) < 0 ||
		      (!settings->list && answer_calls(&proxy, &why) < 0);

	stop_servers(&proxy);
	if (failed)
		return filter_fail(filter, &why);
	return filter_input_failed(filter) ? filter_pass_result(filter) : EXIT_DONE;
}
