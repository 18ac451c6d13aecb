#include "http/pool.h"

#include <stdlib.h>
#include <strings.h>

#include "http/handle.h"

struct http_pool {
	CURLM *multi;
};

struct http_transfer {
	struct http_pool *pool;
	struct handle handle;
	bool ended;
	CURLcode verdict;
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
static bool conclude(struct http_pool *pool, CURL *easy, CURLcode verdict)
{
	struct http_transfer *transfer;

	curl.easy_getinfo(easy, CURLINFO_PRIVATE, &transfer);
	curl.multi_remove_handle(pool->multi, easy);
	transfer->verdict = verdict;
	transfer->ended = !handle_widen_trust(&transfer->handle, verdict);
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
		running += conclude(pool, done->easy_handle, done->data.result);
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
	/* Or http_end would wait for a name lookup. */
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
	if (transfer->verdict == CURLE_OK || !transfer->ended)
		return transfer->ended;
	return handle_explain(&transfer->handle, transfer->verdict, "URL", why);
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

static void append_part(struct buf *out, CURLU *url, CURLUPart part, unsigned flags)
{
	char *text = NULL;

	curl.url_get(url, part, &text, flags);
	buf_puts(out, text ?: "");
	curl.free(text);
}

static char *origin_of(CURLU *url)
{
	static const CURLUPart parts[] = { CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT };
	struct buf origin = { 0 };

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		append_part(&origin, url, parts[i], CURLU_DEFAULT_PORT);
		buf_putc(&origin, ' ');
	}
	return buf_detach(&origin);
}

char *http_url_within(const char *base, const char *link)
{
	CURLU *url = curl.url();
	struct buf resolved = { 0 };
	bool valid = curl.url_set(url, CURLUPART_URL, base, 0) == CURLUE_OK;
	AUTO_FREE char *before = origin_of(url);

	valid = valid && curl.url_set(url, CURLUPART_URL, link, 0) == CURLUE_OK;
	AUTO_FREE char *after = origin_of(url);

	if (valid && strcasecmp(before, after) == 0)
		append_part(&resolved, url, CURLUPART_URL, 0);
	curl.url_cleanup(url);
	return resolved.data;
}

char *http_url_resolve(const char *base, const char *link)
{
	CURLU *url = curl.url();
	struct buf resolved = { 0 };

	if (curl.url_set(url, CURLUPART_URL, base, 0) == CURLUE_OK &&
	    curl.url_set(url, CURLUPART_URL, link, CURLU_ALLOW_SPACE) == CURLUE_OK)
		append_part(&resolved, url, CURLUPART_URL, 0);
	curl.url_cleanup(url);
	return resolved.data;
}
