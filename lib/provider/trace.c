#include "provider/trace.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "json/json.h"
#include "secret/secret.h"

int trace_open(struct trace *trace, struct error *why)
{
	trace->fd = -1;
	if (!trace->path)
		return 0;
	trace->fd = open(trace->path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
	if (trace->fd < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write the trace %s", trace->path);
	return 0;
}

/* Any request header that the user configured may be a credential, so only ours are shown. */
static bool is_credential(const char *header, bool is_request)
{
	AUTO_FREE char *name = xstrndup(header, strcspn(header, ":"));

	if (is_request)
		return !text_equal(name, "Content-Type") && !text_after(name, "anthropic-");
	return strcasestr(name, "authorization") || strcasestr(name, "api-key") ||
	       strcasestr(name, "cookie");
}

static cJSON *new_entry(const char *type, const struct strings *headers)
{
	cJSON *entry = cJSON_CreateObject();

	json_add_string(entry, "type", type);
	json_add_integer(entry, "ts", clock_unix_ms());
	cJSON *list = json_add_array(entry, "headers");

	for (size_t i = 0; i < headers->count; i++) {
		const char *header = headers->items[i];
		AUTO_FREE char *masked =
			xasprintf("%.*s: " SECRET_MASK, (int)strcspn(header, ":"), header);

		json_add_string(list, NULL,
				is_credential(header, text_equal(type, "request")) ? masked :
										     header);
	}
	return entry;
}

static int write_entry(const struct trace *trace, cJSON *entry, struct error *why)
{
	AUTO_BUF struct buf line = { 0 };

	secret_mask_json(trace->secrets, entry);
	json_write(&line, entry);
	buf_putc(&line, '\n');
	if (io_write(trace->fd, line.data, line.length, why) == 0)
		return 0;
	/* FAULT_BROKEN_PIPE would mean that stdout was closed. */
	if (why->fault == FAULT_BROKEN_PIPE)
		why->fault = FAULT_WRITE_FAILED;
	return error_prefix(why, "cannot write the trace %s", trace->path);
}

int trace_request(const struct trace *trace, const struct http_exchange *exchange,
		  struct error *why)
{
	if (!trace->path)
		return 0;
	AUTO_JSON cJSON *entry = new_entry("request", exchange->headers);
	AUTO_FREE char *url = http_public_url(exchange->url);

	json_add_string(entry, "url", url);
	json_add(entry, "body",
		 json_parse(exchange->body->data, exchange->body->length, JSON_ENVELOPE, why));
	return write_entry(trace, entry, why);
}

int trace_reply(const struct trace *trace, const struct http_exchange *exchange,
		const struct buf *body, const struct error *failure, struct error *why)
{
	if (!trace->path)
		return 0;
	AUTO_JSON cJSON *entry = new_entry("reply", &exchange->reply_headers);

	json_add_integer(entry, "status", exchange->status);
	json_add(entry, "body", json_from_bytes(body->data, body->length));
	json_add_string(entry, "error", failure ? failure->text : NULL);
	return write_entry(trace, entry, why);
}

void trace_close(struct trace *trace)
{
	if (trace->path)
		close_fd(&trace->fd);
}
