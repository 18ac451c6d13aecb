/* What a client asks of the proxy: a CONNECT, or one plain HTTP request with an absolute URL. */
#pragma once

#include <stdint.h>

#include "policy/host.h"

/* Starts as { 0 }. */
struct proxy_request {
	struct url_host host;
	char *method;	      /* NULL for CONNECT, as the next two are */
	char *path, *version; /* the path includes the query */
	struct buf headers;   /* the lines to pass on, without those that we write ourselves */
	uint64_t body_length; /* TUNNEL_UNLIMITED for CONNECT, and for a chunked body */
	bool expects_continue;
	struct buf rest; /* what came after the head */
};

void proxy_request_release(struct proxy_request *request);

/* Returns 1, 0 if the head is not complete yet, or -1. Release the request even after a failure. */
int proxy_request_parse(struct proxy_request *request, const struct buf *bytes, struct error *why);

/* Appends what to send first, and returns how many more of the client's bytes may follow. The head
 * names no host but the one that was judged. `proxy_headers` are as tunnel_proxy_headers has them.
 */
uint64_t proxy_request_write(struct buf *out, const struct proxy_request *request,
			     const char *proxy_headers);
