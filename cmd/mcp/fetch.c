#include "mcp/fetch.h"

#include <stdlib.h>

#include "base/text.h"
#include "json/rpc_message.h"

enum { REDIRECTS_MAX = 5, RETRY_MS = 1000 };

static int take_messages(struct fetch *fetch, const struct buf *text, struct error *why)
{
	if (rpc_parse(fetch->received, text->data, text->length, why) == 0)
		return 0;
	fetch->unreadable = true;
	return error_set(why, FAULT_TOOL_SERVER_FAILED,
			 "its reply is not JSON-RPC (%s); check that the URL is the MCP endpoint",
			 why->text);
}

static int on_event(void *context, const char *name, const struct buf *data, struct error *why)
{
	struct fetch *fetch = context;

	if (text_equal(name, "endpoint") && !fetch->endpoint)
		fetch->endpoint = xstrdup(data->data);
	/* Some keep a stream alive with a word. */
	if ((*name && !text_equal(name, "message")) || !strpbrk(data->data, "{["))
		return 0;
	return take_messages(fetch, data, why);
}

static int on_body(struct http_exchange *exchange, const char *bytes, size_t length,
		   struct error *why)
{
	struct fetch *fetch = exchange->context;

	if (fetch_is_stream(fetch)) {
		fetch->unreadable = sse_feed(&fetch->events, bytes, length, why) < 0;
		return fetch->unreadable ? error_recast(why, FAULT_TOOL_SERVER_FAILED) : 0;
	}
	buf_append(&fetch->text, bytes, length);
	if (fetch->text.length <= RPC_MESSAGE_MAX)
		return 0;
	fetch->unreadable = true;
	return error_set(why, FAULT_TOOL_SERVER_FAILED,
			 "its reply is larger than the limit of %zu MiB", RPC_MESSAGE_MAX / MIB);
}

struct fetch *fetch_new(enum http_method method, cJSON *received)
{
	struct fetch *fetch = xmalloc(sizeof *fetch);

	*fetch = (struct fetch){
		.method = method,
		.received = received,
		.events = { .on_event = on_event, .context = fetch, .retry_ms = RETRY_MS },
	};
	return fetch;
}

void fetch_free(struct fetch **fetch)
{
	if (!*fetch)
		return;
	http_end(&(*fetch)->transfer);
	free((*fetch)->url);
	free((*fetch)->endpoint);
	strings_release(&(*fetch)->headers);
	strings_release(&(*fetch)->exchange.reply_headers);
	buf_release(&(*fetch)->body);
	buf_release(&(*fetch)->text);
	sse_release(&(*fetch)->events);
	free(TAKE(*fetch));
}

static int begin(struct fetch *fetch, struct http_pool *pool, struct error *why)
{
	bool has_body = fetch->method == HTTP_POST || fetch->method == HTTP_POST_ONCE;

	strings_release(&fetch->exchange.reply_headers);
	buf_truncate(&fetch->text, 0);
	sse_restart(&fetch->events);
	fetch->exchange = (struct http_exchange){ .url = fetch->url,
						  .headers = &fetch->headers,
						  .body = has_body ? &fetch->body : NULL,
						  .on_body = on_body,
						  .context = fetch };
	fetch->transfer = http_begin(pool, fetch->method, &fetch->exchange, why);
	return fetch->transfer ? 0 : -1;
}

static bool takes_redirect(struct fetch *fetch)
{
	long status = fetch->exchange.status;
	const char *location = http_header(&fetch->exchange, "Location");
	bool keeps_method =
		status == 307 || status == 308 || (status / 100 == 3 && fetch->method == HTTP_GET);

	if (!keeps_method || !location || fetch->redirects++ >= REDIRECTS_MAX)
		return false;
	char *url = http_url_within(fetch->url, location);

	if (!url)
		return false;
	free(fetch->url);
	fetch->url = url;
	return true;
}

/* A last event may lack its blank line. It may also have been cut, and then it must come again. */
static void finish_stream(struct fetch *fetch)
{
	struct error cut;

	buf_release(&fetch->events.id);
	if (!text_after(buf_text(&fetch->events.line), "id:"))
		sse_finish(&fetch->events, &cut);
	fetch->unreadable = false;
}

int fetch_step(struct fetch *fetch, struct http_pool *pool, struct error *why)
{
	if (!fetch->transfer)
		return begin(fetch, pool, why);
	int progress = http_progress(fetch->transfer, why);

	if (progress != 0)
		http_end(&fetch->transfer);
	if (progress <= 0)
		return progress;
	if (takes_redirect(fetch))
		return begin(fetch, pool, why);
	fetch->redirects = 0;
	if (fetch_is_stream(fetch))
		finish_stream(fetch);
	return 1;
}

int fetch_take_text(struct fetch *fetch, struct error *why)
{
	return take_messages(fetch, &fetch->text, why);
}

bool fetch_succeeded(const struct fetch *fetch)
{
	return fetch->exchange.status / 100 == 2;
}

bool fetch_is_stream(const struct fetch *fetch)
{
	const char *type = http_header(&fetch->exchange, "Content-Type");

	return fetch_succeeded(fetch) && type && strcasestr(type, "text/event-stream");
}
