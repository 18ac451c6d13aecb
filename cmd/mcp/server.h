/* The conversation with one MCP server. Nothing here waits for it: the hub polls, and steps. */
#pragma once

#include "mcp/transport.h"

#define STATELESS_REVISION "2026-07-28"

enum stage {
	STAGE_STOPPED,
	STAGE_PROBING,	/* server/discover */
	STAGE_GREETING, /* initialize */
	STAGE_LISTING,	/* tools/list, on the first start only */
	STAGE_READY,
};

/* What one attempt to start has tried. */
struct opening {
	int64_t deadline, probe_deadline;
	bool probed_twice, probe_was_ignored;
	bool was_probed;	   /* this very process */
	struct error http_refusal; /* from before HTTP+SSE was tried; its text may be empty */
	size_t pages, listed_bytes;
	bool offers_tools;
};

/* Set the first two, and leave the rest zero. */
struct server {
	const struct server_config *config;
	struct http_pool *pool;

	enum stage stage;
	struct link *link;    /* NULL when stopped */
	struct error failure; /* why it is stopped */
	struct buf log;	      /* the end of its stderr */
	struct opening opening;
	bool needs_handshake, needs_sse; /* as we have learnt */

	int64_t last_id;
	bool is_asking;
	struct answer answer; /* to the last request */

	cJSON *tools; /* as it lists them */
	bool is_listed;
	int deaths;	   /* since it last answered a call */
	bool death_is_new; /* no result has told of it yet */
	bool may_be_stuck; /* a call was given up, and it has not answered since */
};

/* Sends a request, and takes `params` over, which may be NULL. So may the headers. */
void server_ask(struct server *server, const char *method, cJSON *params,
		const struct strings *headers);
void server_notify(struct server *server, const char *method, cJSON *params);
/* Stops waiting for the answer, and tells the server unless `reason` is NULL. */
void server_abandon(struct server *server, const char *reason);

/* Moves messages, answers the server's own requests, and fills in server->answer. */
void server_step(struct server *server);
/* Ends the link, if there is one. `why` becomes server->failure, unless it is NULL. */
void server_stop(struct server *server, const struct error *why);
void server_release(struct server *server);
/* Appends the last `max` bytes or so of its stderr, masked, without the final line end. */
void server_append_log(struct buf *out, const struct server *server, size_t max);

/* Starting, which ends at STAGE_READY or STAGE_STOPPED. Meanwhile opening_step stands in for
 * server_step. */
void opening_begin(struct server *server);
void opening_step(struct server *server);
bool server_is_starting(const struct server *server);

/* What we tell a server of ourselves. */
cJSON *client_info(void);
cJSON *client_capabilities(const struct server_config *config);
/* The result for a request of the server's, or NULL if we do not serve its method. */
cJSON *client_serve(const struct server_config *config, const cJSON *request);
