/* A connection that carries another program's bytes, directly or through a proxy. Several threads
 * may each have one, once libcurl_load has been called. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

struct tunnel_request {
	const char *authority; /* HOST:PORT */
	const char *proxy;     /* as curl(1) takes it, or NULL */
	/* The bytes are one plain HTTP request. An HTTP proxy then gets them without a CONNECT,
	 * which most allow only to port 443. */
	bool is_request;
	/* If set and there is no proxy, it may refuse each address that is tried. */
	bool (*may_connect)(void *context, const char *address);
	void *context;
};

struct tunnel;

/* The error's text never holds the proxy's password. */
struct tunnel *tunnel_open(const struct tunnel_request *request, struct error *why);
void tunnel_close(struct tunnel **tunnel);

/* NULL if the bytes go to the server as they are. Otherwise an HTTP proxy reads them: the request
 * must have an absolute URL, and these header lines, which may be "". */
const char *tunnel_proxy_headers(const struct tunnel *tunnel);

#define TUNNEL_UNLIMITED UINT64_MAX

/* Sends `first` and then at most `limit` bytes from the client, a socket, while it passes the
 * server's bytes back. `reply_headers` are put after their first line. Returns once the server has
 * finished, or either side has failed. */
void tunnel_relay(struct tunnel *tunnel, int client, const struct buf *first, uint64_t limit,
		  const char *reply_headers);
