/*
 * A model that answers at once, so that a benchmark times the client alone. It prints its loopback
 * port, then serves one connection at a time. Below /N/ it asks for N shell steps before it
 * answers.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"

#define CHUNK(delta) \
	"data: {\"choices\":[{\"delta\":" delta ",\"finish_reason\":\"stop\"}]," \
	"\"usage\":{\"prompt_tokens\":10,\"completion_tokens\":1}}\n\ndata: [DONE]\n\n"
#define ANSWER CHUNK("{\"content\":\"ok\"}")
#define CALL \
	CHUNK("{\"tool_calls\":[{\"index\":0,\"id\":\"c%ld\",\"function\":{\"name\":\"run_command\"," \
	      "\"arguments\":\"{\\\"command\\\":\\\"true %ld\\\"}\"}}]}")

static bool read_request(int fd, struct buf *request)
{
	struct error why;

	buf_truncate(request, 0);
	while (io_read_some(fd, request, &why) > 0) {
		const char *body = strstr(request->data, "\r\n\r\n");
		const char *length = body ? strcasestr(request->data, "Content-Length:") : NULL;

		if (length &&
		    body + 4 + strtol(length + 15, NULL, 10) <= request->data + request->length)
			return true;
	}
	return false;
}

static void serve(int fd)
{
	AUTO_BUF struct buf request = { 0 };
	struct error why;

	for (long step = 0; read_request(fd, &request); step++) {
		long steps = strtol(text_after(request.data, "POST /") ?: "", NULL, 10);
		AUTO_FREE char *body = step < steps ? xasprintf(CALL, step, step) : xstrdup(ANSWER);
		AUTO_FREE char *reply =
			xasprintf("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
				  "Content-Length: %zu\r\n\r\n%s",
				  strlen(body), body);

		if (io_write(fd, reply, strlen(reply), &why) < 0)
			return;
	}
}

int main(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof address;
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	if (bind(listener, (struct sockaddr *)&address, size) < 0 || listen(listener, 16) < 0 ||
	    getsockname(listener, (struct sockaddr *)&address, &size) < 0)
		err(1, "cannot listen");
	printf("%d\n", ntohs(address.sin_port));
	fflush(stdout);
	for (;;) {
		AUTO_CLOSE int fd = accept(listener, NULL, NULL);

		serve(fd);
	}
}
