/* Several HTTP transfers at once, for a program with its own poll loop. What http.h says of
 * proxies, authorities and redirects holds here too. Time limits are the caller's. */
#pragma once

#include <poll.h>

#include "http/http.h"

struct http_pool;
struct http_transfer;

struct http_pool *http_pool_open(struct error *why);
/* Its transfers must have been ended. */
void http_pool_close(struct http_pool **pool);
/* Waits until a transfer can move, one of the descriptors is ready, a signal comes or the time has
 * passed. Then moves every transfer, which calls on_body. It leaves `revents` alone.
 * Returns how many transfers are still under way. */
int http_pool_poll(struct http_pool *pool, const struct pollfd *fds, size_t count, int timeout_ms);

enum http_method {
	HTTP_GET,
	HTTP_DELETE,
	HTTP_POST,
	/* On a new connection, since libcurl repeats a request when a reused one is closed. */
	HTTP_POST_ONCE,
};

/* Borrows the exchange until http_end. Its body is NULL unless this is a POST. */
struct http_transfer *http_begin(struct http_pool *pool, enum http_method method,
				 struct http_exchange *exchange, struct error *why);
/* 0 while it is under way, 1 once the reply is whole, or -1 as from http_post. */
int http_progress(const struct http_transfer *transfer, struct error *why);
/* Hangs up if it is still under way. Not to be called from on_body. */
void http_end(struct http_transfer **transfer);

/* The http or https URL that a link on the page `base` leads to, or NULL. The caller frees it. */
char *http_url_resolve(const char *base, const char *link);
/* The same, but NULL if it has another scheme, host or port than `base`. */
char *http_url_within(const char *base, const char *link);
