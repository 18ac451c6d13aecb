/* The conversation with one MCP server. Nothing here waits for it: the proxy polls, and then calls
 * server_step. */
#pragma once

#include "mcp/transport.h"
#include "secret/checkout.h"

#define STATELESS_REVISION "2026-07-28"

enum mcp_server_state {
	SERVER_STOPPED,
	SERVER_PROBING,	     /* server/discover */
	SERVER_INITIALIZING, /* initialize */
	SERVER_LISTING,	     /* tools/list, on the first start only */
	SERVER_READY,
};

/* What one attempt to start has tried. */
struct handshake {
	int64_t deadline, probe_deadline;
	bool probed_twice, probe_was_ignored;
	bool was_probed;	   /* this very process */
	struct error http_refusal; /* from before HTTP+SSE was tried; its text may be empty */
	size_t pages, listed_bytes;
	bool offers_tools;
};

/* Set the first three, and leave the rest zero. */
struct mcp_server {
	struct server_config *config;
	struct checkout_secrets *secrets;
	struct http_pool *pool;

	enum mcp_server_state state;
	struct transport *transport; /* NULL when stopped */
	struct error failure;	     /* why it is stopped */
	struct buf log;		     /* the end of its stderr */
	struct handshake handshake;
	bool needs_handshake, needs_sse; /* as we have learnt */

	int64_t last_id;
	bool awaits_answer;
	struct mcp_answer answer; /* to the last request */

	cJSON *tools;		/* as it lists them */
	char *instructions;	/* for the model; may be empty */
	struct strings cursors; /* those that it has given for tools/list */
	bool is_listed;
	int deaths;	   /* since it last answered a call */
	bool death_is_new; /* no result has told of it yet */
	bool may_be_stuck; /* a call was given up, and it has not answered since */
};

/* Sends a request, and takes `params` over, which may be NULL. So may the headers. */
void server_request(struct mcp_server *server, const char *method, cJSON *params,
		    const struct strings *headers);
void server_notify(struct mcp_server *server, const char *method, cJSON *params);
/* Stops waiting for the answer, and tells the server unless `reason` is NULL. */
void server_abandon(struct mcp_server *server, const char *reason);

/* Moves messages, answers the server's own requests, and fills in server->answer. */
void server_step(struct mcp_server *server);
/* Closes the transport, if there is one. `why` becomes server->failure, unless it is NULL. */
void server_stop(struct mcp_server *server, const struct error *why);
void server_release(struct mcp_server *server);
/* Appends the last `max` bytes or so of its stderr, masked, without the final line end. */
void server_append_log(struct buf *out, const struct mcp_server *server, size_t max);

/* The handshake ends at SERVER_READY or SERVER_STOPPED. Meanwhile handshake_step replaces
 * server_step. */
void handshake_begin(struct mcp_server *server);
void handshake_step(struct mcp_server *server);
bool server_is_starting(const struct mcp_server *server);

/* What we tell a server of ourselves, a client with no user to ask. */
cJSON *mcp_client_info(void);
cJSON *mcp_client_capabilities(const struct server_config *config);
/* The result for a request of the server's, or NULL if we do not serve its method. */
cJSON *mcp_client_serve(const struct server_config *config, const cJSON *request);
