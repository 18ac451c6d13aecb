#include "http/tunnel.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "base/url.h"
#include "http/handle.h"

#define CHUNK (64 * KIB)

struct tunnel {
	struct handle handle;
	curl_socket_t socket;
	char *proxy_headers;
};

/* The bytes that one side has sent and the other has not yet taken. */
struct flow {
	struct buf pending;
	size_t sent;
	bool has_ended;
};

static bool may_connect(struct http_exchange *exchange, const char *address)
{
	const struct tunnel_request *request = exchange->context;

	return request->may_connect(request->context, address);
}

static char *authorization_for(const char *proxy)
{
	const char *start = strstr(proxy, "://"), *end = strrchr(proxy, '@');
	AUTO_BUF struct buf credentials = { 0 };
	struct buf header = { 0 };

	if (!end)
		return xstrdup("");
	start = start && start < end ? start + strlen("://") : proxy;
	AUTO_FREE char *userinfo = xstrndup(start, (size_t)(end - start));

	url_append_decoded(&credentials, userinfo);
	buf_puts(&credentials, strchr(userinfo, ':') ? "" : ":");
	buf_puts(&header, "Proxy-Authorization: Basic ");
	text_append_base64(&header, credentials.data, credentials.length);
	buf_puts(&header, "\r\n");
	return header.data;
}

/* libcurl's detailed text is not used, since it may quote the proxy's URL. */
static int explain(CURL *easy, CURLcode code, bool has_proxy, struct error *why)
{
	long status = 0;

	curl.easy_getinfo(easy, CURLINFO_HTTP_CONNECTCODE, &status);
	if (status >= 300)
		return error_set(why, FAULT_CONNECTION_FAILED,
				 "the user's proxy refused to connect (HTTP %ld)", status);
	return error_set(why, FAULT_CONNECTION_FAILED, "%s%s",
			 has_proxy ? "through the user's proxy: " : "", curl.easy_strerror(code));
}

struct tunnel *tunnel_open(const struct tunnel_request *request, struct error *why)
{
	AUTO(tunnel_close) struct tunnel *tunnel = xcalloc(1, sizeof *tunnel);
	AUTO_FREE char *url = xasprintf("http://%s", request->authority);
	const char *proxy = request->proxy;
	struct http_exchange exchange = {
		.url = url,
		.headers = &(struct strings){ 0 },
		.proxy = proxy ?: "",
		.may_connect = request->may_connect && !proxy ? may_connect : NULL,
		.context = (void *)request,
	};

	if (handle_open(&tunnel->handle, why) < 0)
		return NULL;
	CURL *easy = tunnel->handle.easy;

	if (proxy && request->is_request && strncasecmp(proxy, "socks", strlen("socks")) != 0)
		tunnel->proxy_headers = authorization_for(proxy);
	handle_prepare(&tunnel->handle, &exchange, why);
	curl.easy_setopt(easy, CURLOPT_CONNECT_ONLY, 1L);
	curl.easy_setopt(easy, CURLOPT_HTTPPROXYTUNNEL, (long)!request->is_request);
	CURLcode code = curl.easy_perform(easy);

	tunnel->handle.exchange = NULL;
	if (code == CURLE_OK)
		code = curl.easy_getinfo(easy, CURLINFO_ACTIVESOCKET, &tunnel->socket);
	if (code == CURLE_OK)
		return TAKE(tunnel);
	explain(easy, code, proxy != NULL, why);
	return NULL;
}

void tunnel_close(struct tunnel **tunnel)
{
	if (!*tunnel)
		return;
	handle_release(&(*tunnel)->handle);
	free((*tunnel)->proxy_headers);
	free(TAKE(*tunnel));
}

const char *tunnel_proxy_headers(const struct tunnel *tunnel)
{
	return tunnel->proxy_headers;
}

static void flow_release(struct flow *flow)
{
	buf_release(&flow->pending);
}

static void flow_advance(struct flow *flow, size_t sent)
{
	flow->sent += sent;
	if (flow->sent < flow->pending.length)
		return;
	buf_truncate(&flow->pending, 0);
	flow->sent = 0;
}

/* These two return 1 if bytes moved, 0 if none can move now, and -1 when the relay is over. */

static int move_to_server(struct tunnel *tunnel, int client, struct flow *flow, uint64_t *limit)
{
	struct buf *pending = &flow->pending;
	size_t sent = 0;

	if (pending->length > 0) {
		CURLcode code = curl.easy_send(tunnel->handle.easy, pending->data + flow->sent,
					       pending->length - flow->sent, &sent);

		if (code == CURLE_AGAIN)
			return 0;
		/* A server may answer and close before it has read the whole request. */
		flow->has_ended |= code != CURLE_OK;
		flow_advance(flow, code == CURLE_OK ? sent : pending->length - flow->sent);
		return 1;
	}
	if (flow->has_ended)
		return 0;
	ssize_t got = recv(client, buf_reserve(pending, CHUNK), CHUNK, MSG_DONTWAIT);

	if (got < 0)
		return errno == EAGAIN ? 0 : -1;
	size_t kept = (size_t)MIN((uint64_t)got, *limit);

	buf_advance(pending, kept);
	*limit -= kept;
	flow->has_ended = got == 0;
	if (flow->has_ended)
		shutdown(tunnel->socket, SHUT_WR);
	return 1;
}

static void insert_headers(struct buf *reply, const char **headers)
{
	const char *end = memchr(reply->data, '\n', reply->length);
	AUTO_BUF struct buf rest = { 0 };

	if (!*headers || !end)
		return;
	size_t kept = (size_t)(end + 1 - reply->data);

	buf_append(&rest, end + 1, reply->length - kept);
	buf_truncate(reply, kept);
	buf_puts(reply, TAKE(*headers));
	buf_append(reply, rest.data, rest.length);
}

static int move_to_client(struct tunnel *tunnel, int client, struct flow *flow,
			  const char **headers)
{
	struct buf *pending = &flow->pending;
	size_t got = 0;

	if (pending->length > 0) {
		ssize_t sent = send(client, pending->data + flow->sent,
				    pending->length - flow->sent, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent < 0)
			return errno == EAGAIN ? 0 : -1;
		flow_advance(flow, (size_t)sent);
		return 1;
	}
	CURLcode code =
		curl.easy_recv(tunnel->handle.easy, buf_reserve(pending, CHUNK), CHUNK, &got);

	if (code != CURLE_OK || got == 0)
		return code == CURLE_AGAIN ? 0 : -1;
	buf_advance(pending, got);
	insert_headers(pending, headers);
	return 1;
}

/* A side that we have no use for now is left out, or its hang-up would end every wait. */
static struct pollfd wait_for(int fd, bool reads, bool writes)
{
	return (struct pollfd){ reads || writes ? fd : -1,
				(short)((reads ? POLLIN : 0) | (writes ? POLLOUT : 0)) };
}

void tunnel_relay(struct tunnel *tunnel, int client, const struct buf *first, uint64_t limit,
		  const char *reply_headers)
{
	AUTO(flow_release) struct flow out = { 0 }, back = { 0 };

	setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	buf_append(&out.pending, buf_text(first), first->length);
	for (;;) {
		int moved_out = move_to_server(tunnel, client, &out, &limit);
		int moved_back = move_to_client(tunnel, client, &back, &reply_headers);
		bool has_out = out.pending.length > 0, has_back = back.pending.length > 0;
		struct pollfd fds[] = { wait_for(client, !has_out && !out.has_ended, has_back),
					wait_for(tunnel->socket, !has_back, has_out) };

		if (moved_out < 0 || moved_back < 0)
			return;
		/* Under TLS, libcurl may hold bytes that poll cannot see. */
		if (!moved_out && !moved_back)
			poll(fds, COUNT_OF(fds), -1);
	}
}
