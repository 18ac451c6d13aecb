/* agent-mcp's loop, which passes tool calls to the servers. */
#pragma once

#include "base/clock.h"
#include "event/filter.h"
#include "event/tool_inbox.h"
#include "mcp/tool_list.h"

struct mcp_settings {
	struct strings files, readable, env;
	char *cwd;
	int64_t tool_timeout;
	bool list, keep_going;
};

struct mcp_proxy {
	const struct mcp_settings *settings;
	struct event_writer *output;
	struct inbox inbox;
	bool is_serving; /* stdin is left alone until then */
	char *workspace;
	struct checkout_secrets *secrets;
	bool has_called; /* any server */
	struct mcp_config config;
	struct http_pool *pool;	    /* NULL unless a server has a URL */
	struct mcp_server *servers; /* one for each of the config's */
	struct mcp_tool_list tool_list;
};

/* Starts the servers, writes `tools`, and answers calls until the input ends. When it returns the
 * exit code, no process of any server is left. */
int proxy_serve(struct filter *filter, const struct mcp_settings *settings);

/* Waits for anything to happen, at most until the deadline, and moves stdin and every server on.
 * Fails only when interrupted. */
int proxy_step(struct mcp_proxy *proxy, int64_t deadline, struct error *why);
/* Runs the first call of the inbox and writes its result. Fails only if the run cannot go on. */
int proxy_answer_call(struct mcp_proxy *proxy, struct error *why);
