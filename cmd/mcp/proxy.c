#include "mcp/proxy.h"

#include <stdlib.h>

#include "base/interrupt.h"

#define GOODBYE_MS (SECOND_MS / 2)
/* What leaves room in an error for its cause. */
#define LOG_SHOWN ((size_t)700)

#define AT(field) offsetof(struct mcp_settings, field)

const struct option_spec mcp_options[] = {
	{ "list", NULL, OPTION_SWITCH, AT(list), "write the tools event, and end", SCOPE_FLAG },
	{ "cwd", "DIR", OPTION_TEXT, AT(cwd), "where servers start (default: the current folder)",
	  SCOPE_FLAG },
	{ "tool-timeout", "D", OPTION_DURATION, AT(tool_timeout),
	  "the most a call may take (default: 10m)", SCOPE_FLAG },
	{ 0 },
};

static void watch_server(const struct server *server, struct waits *waits)
{
	if (server->link)
		server->link->type->watch(server->link, waits);
	if (server->link && server->link->trouble.fate != FATE_PENDING)
		waits->deadline = 0;
	if (server_is_starting(server))
		waits->deadline = MIN(waits->deadline, MIN(server->opening.deadline,
							   server->opening.probe_deadline));
}

static int await_events(struct hub *hub, struct pollfd input, int64_t deadline, struct error *why)
{
	/* A signal may go to one of libcurl's threads, and not end the wait. */
	struct waits waits = { .deadline = hub->pool ? MIN(deadline, clock_ms() + SECOND_MS) :
						       deadline };

	*PUSH(waits.fds, waits.count) = input;
	*PUSH(waits.fds, waits.count) = (struct pollfd){ .fd = interrupt_output_fd() };
	for (size_t i = 0; i < hub->config.count; i++)
		watch_server(&hub->servers[i], &waits);
	AUTO_FREE struct pollfd *fds = waits.fds;
	int timeout_ms = (int)MAX(0, MIN(waits.deadline - clock_ms(), HOUR_MS));

	if (hub->pool)
		http_pool_poll(hub->pool, fds, waits.count, timeout_ms);
	else
		poll(fds, waits.count, timeout_ms);
	return interrupt_check(why);
}

int hub_turn(struct hub *hub, int64_t deadline, struct error *why)
{
	struct pollfd input = hub->is_serving ? inbox_poll_fd(&hub->inbox) : (struct pollfd){ -1 };

	if (await_events(hub, input, deadline, why) < 0)
		return -1;
	if (poll(&input, 1, 0) > 0)
		inbox_take(&hub->inbox, true);
	for (size_t i = 0; i < hub->config.count; i++) {
		if (server_is_starting(&hub->servers[i]))
			opening_step(&hub->servers[i]);
		else
			server_step(&hub->servers[i]);
	}
	return 0;
}

static int find_workspace(struct hub *hub, struct error *why)
{
	const char *given = hub->settings->cwd ?: ".";
	AUTO_FREE char *inside = xasprintf("%s%s", given, *given ? "/" : "");

	hub->workspace = realpath(inside, NULL);
	return hub->workspace ? 0 : error_sys(why, FAULT_BAD_INVOCATION, "--cwd %s", given);
}

static int report_failed_start(const struct server *server, struct error *why)
{
	AUTO_BUF struct buf log = { 0 };

	server_append_log(&log, server, LOG_SHOWN);
	for (size_t i = 0; i < log.length; i++)
		if (log.data[i] == '\n')
			log.data[i] = ' ';
	error_set(why, server->failure.fault, "the MCP server %s did not start: %s%s%s",
		  server->config->name, server->failure.text, log.length ? "; it said: " : "",
		  buf_text(&log));
	why->retryable = server->failure.retryable;
	return -1;
}

/* Children first: they start while libcurl loads. */
static int begin_servers(struct hub *hub, struct error *why)
{
	for (size_t i = 0; i < hub->config.count; i++) {
		hub->servers[i].config = &hub->config.servers[i];
		if (!hub->servers[i].config->url)
			opening_begin(&hub->servers[i]);
	}
	for (size_t i = 0; i < hub->config.count; i++) {
		if (!hub->servers[i].config->url)
			continue;
		if (!hub->pool && !(hub->pool = http_pool_open(why)))
			return -1;
		hub->servers[i].pool = hub->pool;
		opening_begin(&hub->servers[i]);
	}
	return 0;
}

static int await_servers(struct hub *hub, struct error *why)
{
	do {
		bool is_starting = false;

		for (size_t i = 0; i < hub->config.count; i++) {
			if (hub->servers[i].stage == STAGE_STOPPED && !hub->servers[i].is_listed)
				return report_failed_start(&hub->servers[i], why);
			is_starting |= server_is_starting(&hub->servers[i]);
		}
		if (!is_starting)
			return 0;
	} while (hub_turn(hub, NEVER, why) == 0);
	return -1;
}

static int start(struct hub *hub, struct error *why)
{
	if (find_workspace(hub, why) < 0 ||
	    mcp_config_load(&hub->config, &hub->settings->files, hub->workspace, why) < 0)
		return -1;
	hub->servers = xcalloc(hub->config.count + 1, sizeof *hub->servers);
	if (begin_servers(hub, why) < 0 || await_servers(hub, why) < 0)
		return -1;
	directory_build(&hub->directory, hub->servers, hub->config.count);
	return 0;
}

static int greet(struct hub *hub, struct error *why)
{
	AUTO_JSON cJSON *event = event_new("tools");

	json_add_string(event, "workspace", hub->workspace);
	cJSON *sandbox = json_add_object(event, "sandbox");

	json_add_string(sandbox, "mode", "none");
	json_add_string(sandbox, "tier", "none");
	json_add_array(sandbox, "gaps");
	json_add(event, "tools", directory_describe(&hub->directory));
	return event_write(hub->output, event, why);
}

static int answer_calls(struct hub *hub, struct error *why)
{
	struct inbox *inbox = &hub->inbox;

	hub->is_serving = true;
	while (inbox->count > 0 || !inbox->closed) {
		if (hub_turn(hub, inbox->count > 0 ? 0 : NEVER, why) < 0)
			return -1;
		if (inbox->count > 0 && hub_answer_call(hub, why) < 0)
			return -1;
	}
	if (inbox->failed)
		*why = inbox->failure;
	return inbox->failed ? -1 : 0;
}

static void stop_servers(struct hub *hub)
{
	size_t count = hub->servers ? hub->config.count : 0;
	int64_t deadline = clock_ms() + GOODBYE_MS;

	for (size_t i = 0; i < count; i++)
		if (hub->servers[i].link)
			hub->servers[i].link->type->dismiss(hub->servers[i].link);
	for (int64_t left = 0; hub->pool && left >= 0; left = deadline - clock_ms())
		if (http_pool_poll(hub->pool, NULL, 0, (int)left) == 0)
			break;
	for (size_t i = 0; i < count; i++)
		server_release(&hub->servers[i]);
}

static void hub_release(struct hub *hub)
{
	directory_release(&hub->directory);
	free(hub->servers);
	http_pool_close(&hub->pool);
	mcp_config_release(&hub->config);
	free(hub->workspace);
	json_release(&hub->inbox.calls);
}

int mcp_serve(struct filter *filter, const struct mcp_settings *settings)
{
	AUTO(hub_release)
	struct hub hub = {
		.settings = settings,
		.output = &filter->output,
		.inbox = { .filter = filter, .calls = cJSON_CreateArray() },
	};
	struct error why;
	bool failed = start(&hub, &why) < 0 || greet(&hub, &why) < 0 ||
		      (!settings->list && answer_calls(&hub, &why) < 0);

	stop_servers(&hub);
	if (failed)
		return filter_fail(filter, &why);
	return filter_input_failed(filter) ? filter_pass_result(filter) : EXIT_DONE;
}
