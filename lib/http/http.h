/* Streaming HTTP over one connection that is kept between requests. Proxies and certificate
 * authorities come from the environment variables that curl(1) reads. No redirect is followed,
 * so a key goes only where the user pointed it. */
#pragma once

#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

struct http;

struct http *http_open(struct error *why);
void http_close(struct http **http);

struct http_exchange {
	/* Set by the caller. */
	const char *url;
	const struct strings *headers; /* "Name: value" */
	const struct buf *body;
	int64_t idle_ms;  /* how long both directions may be silent */
	int64_t deadline; /* on clock_ms, or NEVER; on_body may move it */
	/* Gets the reply's body as it arrives, and may end the exchange by failing. */
	int (*on_body)(struct http_exchange *, const char *bytes, size_t length, struct error *why);
	const char *proxy; /* in place of the environment's; "" for none */
	/* If set, it may refuse each address that is tried, which may be a proxy's. */
	bool (*may_connect)(struct http_exchange *, const char *address);
	bool decompresses; /* asks for a compressed reply; on_body gets the plain bytes */
	void *context;

	/* Set before on_body is first called. */
	long status;
	struct strings reply_headers; /* the caller releases them */

	/* Set by http_post, even if it fails. */
	bool was_sent; /* some of the body went out */
};

/* Fails with on_body's error, an interruption, or FAULT_CONNECTION_FAILED, which says whether it
 * is worth a retry. A reply of any status is a success. */
int http_post(struct http *http, struct http_exchange *exchange, struct error *why);

/* An http or https URL without what may hold a key: the name and password, and the query. The
 * caller frees it. */
char *http_public_url(const char *url);

/* The value of a reply's header, or NULL. */
const char *http_header(const struct http_exchange *exchange, const char *name);
/* How long the server asks a client to wait before it tries again, or -1. */
int64_t http_retry_after_ms(const struct http_exchange *exchange);
