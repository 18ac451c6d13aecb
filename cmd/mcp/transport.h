/* What carries messages to and from one server: a child's pipes, or HTTP. Nothing here waits,
 * except that `close` waits for a child to end. One request at a time is outstanding. */
#pragma once

#include <poll.h>

#include "http/pool.h"
#include "mcp/config.h"

/* What the next poll is for. */
struct poll_set {
	struct pollfd *fds;
	size_t count;
	int64_t deadline;
};

/* What became of a request. */
enum answer_status {
	ANSWER_PENDING,
	ANSWER_RESULT,
	ANSWER_REFUSED, /* a JSON-RPC error, or an HTTP status that blames the request */
	ANSWER_EXPIRED, /* the server has forgotten the session, and did nothing */
	ANSWER_CUT,	/* the reply broke off, and cannot be resumed */
	ANSWER_FAILED,	/* anything else that leaves the transport fit for use */
	ANSWER_GONE,	/* the transport has ended; this needs no request */
};

struct mcp_answer {
	enum answer_status status;
	cJSON *body;	  /* the `result`, the `error` if there is one, or NULL */
	struct error why; /* unless it is a result */
};

struct transport {
	const struct transport_ops *type;
	struct server_config *config;

	/* Set by the owner. The revision is NULL until one has been chosen. */
	const char *revision;
	bool stateless;

	/* Set by `step`, for the owner to take. The messages came before the failure. */
	cJSON *received;
	struct mcp_answer failure;
};

struct transport_ops {
	/* `headers` may be NULL. A failure shows in `failure`. */
	void (*send)(struct transport *, const cJSON *message, const struct strings *headers);
	/* The outstanding request has been answered, or given up. */
	void (*forget)(struct transport *);
	void (*watch)(const struct transport *, struct poll_set *);
	void (*step)(struct transport *);
	/* Starts to shut down, so that all servers can end at once. Only `close` may follow. */
	void (*dismiss)(struct transport *);
	/* Frees all but the fields of struct transport. */
	void (*close)(struct transport *);
};

/* The end of its stderr, and of what it prints that is no message, is kept in `log`. */
struct transport *transport_open_local(struct server_config *config, struct buf *log,
				       struct error *why);
/* Streamable HTTP, or with `is_sse` the older HTTP+SSE. */
struct transport *transport_open_remote(struct server_config *config, struct http_pool *pool,
					bool is_sse);
