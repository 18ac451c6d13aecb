#include "policy/proxy_request.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "http/tunnel.h"

#define HEAD_MAX (64 * KIB)

static const char token_characters[] =
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!#$%&'*+-.^_`|~";

/* They concern only the connection to us, or we write them anew. */
static const char *const dropped_headers[] = {
	"Host",	      "Connection", "Proxy-Connection", "Proxy-Authorization",
	"Keep-Alive", "Upgrade",    "Expect",		"Content-Length",
};

void proxy_request_release(struct proxy_request *request)
{
	free(request->method);
	free(request->path);
	free(request->version);
	buf_release(&request->headers);
	buf_release(&request->rest);
}

static bool read_target(struct proxy_request *request, const char *method, const char *target)
{
	if (text_equal(method, "CONNECT")) {
		request->body_length = TUNNEL_UNLIMITED;
		return url_host_from_pattern(&request->host, target) && request->host.port > 0;
	}
	if (strncasecmp(target, "http://", strlen("http://")) != 0)
		return false;
	const char *authority = target + strlen("http://");
	const char *path = authority + strcspn(authority, "/?#");
	AUTO_FREE char *origin = xstrndup(target, (size_t)(path - target));

	request->method = xstrdup(method);
	request->path = xasprintf("%s%.*s", *path == '/' ? "" : "/", (int)strcspn(path, "#"), path);
	return url_host_read(&request->host, origin) && request->host.port > 0;
}

static bool read_request_line(struct proxy_request *request, char *line)
{
	const char *method = strsep(&line, " "), *target = strsep(&line, " ");

	if (!*method || method[strspn(method, token_characters)] || !target ||
	    strchr(target, '\t') ||
	    (!text_equal(line, "HTTP/1.1") && !text_equal(line, "HTTP/1.0")))
		return false;
	request->version = xstrdup(line);
	return read_target(request, method, target);
}

static bool read_header(struct proxy_request *request, char *line)
{
	size_t length = strspn(line, token_characters);

	if (length == 0 || line[length] != ':')
		return false;
	line[length] = '\0';
	const char *value = line + length + 1 + strspn(line + length + 1, " \t");

	if (strcasecmp(line, "Transfer-Encoding") == 0)
		request->body_length = TUNNEL_UNLIMITED;
	if (strcasecmp(line, "Expect") == 0)
		request->expects_continue = request->method != NULL;
	if (strcasecmp(line, "Content-Length") == 0 && request->body_length != TUNNEL_UNLIMITED) {
		size_t digits = strspn(value, "0123456789");

		if (digits == 0 || digits > 18 || !text_is_blank(value + digits))
			return false;
		request->body_length = strtoull(value, NULL, 10);
	}
	for (size_t i = 0; i < COUNT_OF(dropped_headers); i++)
		if (strcasecmp(line, dropped_headers[i]) == 0)
			return true;
	buf_printf(&request->headers, "%s: %s\r\n", line, value);
	return true;
}

/* Every line is written anew with CRLF, so the next reader cannot divide the head differently. */
static bool read_head(struct proxy_request *request, char *head)
{
	for (char *rest = head, *line; (line = strsep(&rest, "\n"));) {
		char *end = strchrnul(line, '\r');

		if (*end && end[1])
			return false;
		*end = '\0';
		if (!(line == head ? read_request_line(request, line) : read_header(request, line)))
			return false;
	}
	return true;
}

static int refuse(struct error *why)
{
	return error_set(why, FAULT_BAD_INPUT,
			 "This is the sandbox's proxy. It takes CONNECT, or an http:// URL.");
}

int proxy_request_parse(struct proxy_request *request, const struct buf *bytes, struct error *why)
{
	const char *text = buf_text(bytes), *end = text;

	/* A client that speaks TLS or SOCKS to us would wait for ever. */
	if (bytes->length > 0 && strspn(text, token_characters) == 0)
		return refuse(why);
	while ((end = strchr(end, '\n')) && end[1] != '\n' && !text_after(end, "\n\r\n"))
		end++;
	if ((end ? (size_t)(end - text) : bytes->length) > HEAD_MAX)
		return error_set(why, FAULT_BAD_INPUT, "The request's head is over %zu KiB.",
				 HEAD_MAX / KIB);
	if (!end)
		return strlen(text) == bytes->length ? 0 : refuse(why);
	AUTO_FREE char *head = xstrndup(text, (size_t)(end - text));
	const char *body = strchr(end + 1, '\n') + 1;

	buf_append(&request->rest, body, bytes->length - (size_t)(body - text));
	return read_head(request, head) ? 1 : refuse(why);
}

static void write_head(struct buf *out, const struct proxy_request *request,
		       const char *proxy_headers)
{
	AUTO_FREE char *authority = url_host_authority(&request->host);
	const char *method = request->method;
	uint64_t length = request->body_length;

	if (request->host.port == 80)
		authority[strlen(authority) - strlen(":80")] = '\0';
	buf_printf(out, "%s %s%s%s %s\r\nHost: %s\r\n%s%s", method, proxy_headers ? "http://" : "",
		   proxy_headers ? authority : "", request->path, request->version, authority,
		   buf_text(&request->headers), proxy_headers ?: "");
	if (length != TUNNEL_UNLIMITED &&
	    (length > 0 || (!text_equal(method, "GET") && !text_equal(method, "HEAD"))))
		buf_printf(out, "Content-Length: %" PRIu64 "\r\n", length);
	buf_puts(out, "Connection: close\r\n\r\n");
}

uint64_t proxy_request_write(struct buf *out, const struct proxy_request *request,
			     const char *proxy_headers)
{
	size_t early = (size_t)MIN(request->rest.length, request->body_length);

	if (request->method)
		write_head(out, request, proxy_headers);
	buf_append(out, buf_text(&request->rest), early);
	return request->body_length - early;
}
