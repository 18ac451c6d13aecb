/* The process of policy/proxy.h. It has a thread for each connection, since look-ups block. */
#pragma once

#include "policy/host.h"

/* The most that ever waits in the pipe of refusals, and so what one read must take. */
#define PROXY_REFUSALS_SIZE (32 * KIB)

struct proxy_server {
	const struct strings *allowed; /* the patterns of --allow-host; may be NULL */
	int refusals;		       /* a pipe for host_refused events, one a line */
	/* Listeners on the machine's loopback, or -1. The second lets every host through. */
	int limited, unlimited;
	unsigned unlimited_port;
	int lifeline; /* supervisors also send their sockets over it; see gateway_enter */
};

/* A host_refused event, for the caller to free. `unnamed` is the host, or else its private address.
 */
cJSON *proxy_refusal_event(const struct url_host *host, const struct url_host *unnamed);

/* Serves until the lifeline ends. */
_Noreturn void proxy_server_run(const struct proxy_server *server);
