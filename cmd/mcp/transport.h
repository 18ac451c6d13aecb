/* What carries messages to and from one server: a child's pipes, or HTTP. Nothing here waits,
 * except that `close` waits for a child to end. One request at a time is outstanding. */
#pragma once

#include <poll.h>

#include "http/pool.h"
#include "mcp/config.h"

/* What the next poll is for. */
struct waits {
	struct pollfd *fds;
	size_t count;
	int64_t deadline;
};

/* What became of a request. */
enum fate {
	FATE_PENDING,
	FATE_RESULT,
	FATE_REFUSED, /* a JSON-RPC error, or an HTTP status that blames the request */
	FATE_EXPIRED, /* the server has forgotten the session, and did nothing */
	FATE_CUT,     /* the reply broke off, and cannot be resumed */
	FATE_FAILED,  /* anything else that leaves the link fit for use */
	FATE_GONE,    /* the link has ended; this needs no request */
};

struct answer {
	enum fate fate;
	cJSON *body;	  /* the `result`, the `error` if there is one, or NULL */
	struct error why; /* unless it is a result */
};

struct link {
	const struct link_type *type;
	const struct server_config *config;

	/* Set by the owner. The revision is NULL until one has been chosen. */
	const char *revision;
	bool stateless;

	/* Set by `step`, for the owner to take. The messages came before the trouble. */
	cJSON *received;
	struct answer trouble;
};

struct link_type {
	/* `headers` may be NULL. A failure shows as trouble. */
	void (*send)(struct link *, const cJSON *message, const struct strings *headers);
	/* The outstanding request has been answered, or given up. */
	void (*forget)(struct link *);
	void (*watch)(const struct link *, struct waits *);
	void (*step)(struct link *);
	/* Starts to say goodbye, so that all servers can end at once. Only `close` may follow. */
	void (*dismiss)(struct link *);
	/* Frees all but the members of struct link. */
	void (*close)(struct link *);
};

/* The end of its stderr, and of what it prints that is no message, is kept in `log`. */
struct link *link_open_local(const struct server_config *config, struct buf *log,
			     struct error *why);
/* Streamable HTTP, or with `is_sse` the older HTTP+SSE. */
struct link *link_open_remote(const struct server_config *config, struct http_pool *pool,
			      bool is_sse);
