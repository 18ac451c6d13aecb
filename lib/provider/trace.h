/* --trace: each request and reply as one JSON line in a private file, with secrets masked. */
#pragma once

#include "http/http.h"

struct trace {
	const char *path;	       /* NULL for no trace: then the calls below do nothing */
	const struct strings *secrets; /* of the model that is being asked */
	int fd;
};

int trace_open(struct trace *trace, struct error *why);
int trace_request(const struct trace *trace, const struct http_exchange *exchange,
		  struct error *why);
/* `failure` is NULL unless the attempt failed. */
int trace_reply(const struct trace *trace, const struct http_exchange *exchange,
		const struct buf *body, const struct error *failure, struct error *why);
void trace_close(struct trace *trace);
