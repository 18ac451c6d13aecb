#include "http/pool.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/url.h"
#include "http/handle.h"

struct http_pool {
	CURLM *multi;
};

struct http_transfer {
	struct http_pool *pool;
	struct handle handle;
	bool ended;
	CURLcode code;
	struct error refusal; /* from on_body */
};

struct http_pool *http_pool_open(struct error *why)
{
	if (libcurl_load(why) < 0)
		return NULL;
	AUTO_FREE struct http_pool *pool = xcalloc(1, sizeof *pool);

	pool->multi = curl.multi_init();
	if (pool->multi)
		return TAKE(pool);
	error_set(why, FAULT_INTERNAL_ERROR, "libcurl cannot make a handle");
	return NULL;
}

void http_pool_close(struct http_pool **pool)
{
	if (*pool)
		curl.multi_cleanup((*pool)->multi);
	free(TAKE(*pool));
}

/* Returns whether the transfer has started again. */
static bool finish_transfer(struct http_pool *pool, CURL *easy, CURLcode code)
{
	struct http_transfer *transfer;

	curl.easy_getinfo(easy, CURLINFO_PRIVATE, &transfer);
	curl.multi_remove_handle(pool->multi, easy);
	transfer->code = code;
	transfer->ended = !handle_retry_with_ca_bundle(&transfer->handle, code);
	if (!transfer->ended)
		curl.multi_add_handle(pool->multi, easy);
	return !transfer->ended;
}

int http_pool_poll(struct http_pool *pool, const struct pollfd *fds, size_t count, int timeout_ms)
{
	AUTO_FREE struct curl_waitfd *extra = xcalloc(count + 1, sizeof *extra);
	int running = 0, queued;

	for (size_t i = 0; i < count; i++) {
		extra[i].fd = fds[i].fd;
		extra[i].events = (fds[i].events & POLLIN ? CURL_WAIT_POLLIN : 0) |
				  (fds[i].events & POLLOUT ? CURL_WAIT_POLLOUT : 0);
	}
	curl.multi_poll(pool->multi, extra, (unsigned)count, timeout_ms, NULL);
	curl.multi_perform(pool->multi, &running);
	for (const CURLMsg *done; (done = curl.multi_info_read(pool->multi, &queued));)
		running += finish_transfer(pool, done->easy_handle, done->data.result);
	return running;
}

struct http_transfer *http_begin(struct http_pool *pool, enum http_method method,
				 struct http_exchange *exchange, struct error *why)
{
	AUTO_FREE struct http_transfer *transfer = xcalloc(1, sizeof *transfer);

	if (handle_open(&transfer->handle, why) < 0)
		return NULL;
	CURL *easy = transfer->handle.easy;

	transfer->pool = pool;
	handle_prepare(&transfer->handle, exchange, &transfer->refusal);
	curl.easy_setopt(easy, CURLOPT_PRIVATE, transfer);
	curl.easy_setopt(easy, CURLOPT_CUSTOMREQUEST, method == HTTP_DELETE ? "DELETE" : NULL);
	curl.easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)(method == HTTP_POST_ONCE));
	curl.easy_setopt(easy, CURLOPT_FORBID_REUSE, (long)(method == HTTP_POST_ONCE));
#if CURL_AT_LEAST_VERSION(7, 87, 0)
	/* Without this, http_end would wait for a name lookup. */
	curl.easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
	curl.multi_add_handle(pool->multi, easy);
	return TAKE(transfer);
}

int http_progress(const struct http_transfer *transfer, struct error *why)
{
	if (transfer->handle.body_refused) {
		*why = transfer->refusal;
		return -1;
	}
	if (transfer->code == CURLE_OK || !transfer->ended)
		return transfer->ended;
	return handle_explain(&transfer->handle, transfer->code, "URL", why);
}

void http_end(struct http_transfer **transfer)
{
	if (!*transfer)
		return;
	if (!(*transfer)->ended)
		curl.multi_remove_handle((*transfer)->pool->multi, (*transfer)->handle.easy);
	handle_release(&(*transfer)->handle);
	free(TAKE(*transfer));
}

char *http_url_resolve(const char *base, const char *link)
{
	AUTO_URL struct url url;
	struct buf encoded = { 0 };

	if (!url_resolve(&url, base, link) || !url_is_http(&url))
		return NULL;
	/* Pages and Location headers hold spaces and UTF-8, which a request line may not. */
	AUTO_FREE char *server =
		url_format(&(struct url){ url.scheme, url.userinfo, url.host, url.port });
	AUTO_FREE char *rest = url_format(&(struct url){
		.path = *url.path ? url.path : "/", .query = url.query, .fragment = url.fragment });

	buf_puts(&encoded, server);
	url_append_encoded(&encoded, rest, strlen(rest), "%:/?#[]@!$&'()*+,;=|^{}");
	return encoded.data;
}

char *http_url_within(const char *base, const char *link)
{
	AUTO_FREE char *resolved = http_url_resolve(base, link);
	AUTO_URL struct url from = { 0 }, to = { 0 };

	if (!resolved || !url_parse(&from, base) || !url_is_http(&from) ||
	    !url_parse(&to, resolved))
		return NULL;
	bool is_same_origin = strcasecmp(from.scheme, to.scheme) == 0 &&
			      strcasecmp(from.host, to.host) == 0 &&
			      url_http_port(&from) == url_http_port(&to);

	return is_same_origin ? TAKE(resolved) : NULL;
}
