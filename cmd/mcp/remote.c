/*
 * The two HTTP transports. In both, each message is a POST. With Streamable HTTP the answer is in
 * its reply, and a stream from a GET may carry the server's own requests. With HTTP+SSE that stream
 * comes first, names the URL to post to, and carries everything.
 */
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "json/rpc_message.h"
#include "mcp/fetch.h"
#include "mcp/headers.h"
#include "mcp/headers_helper.h"
#include "mcp/transport.h"

#define ONE_WAY_MS (5 * SECOND_MS)
enum { ONE_WAY_MAX = 64, PAUSE_LEAST_MS = 50 };

/* A fetch, or none, and when to start it; for a one-way message, when to give it up. */
struct scheduled_fetch {
	struct fetch *fetch;
	int64_t time;
};

struct remote_transport {
	struct transport transport;
	struct http_pool *pool;
	bool is_sse;
	char *post_url; /* NULL until HTTP+SSE has named it */
	char *session;
	struct scheduled_fetch request, listener;
	struct scheduled_fetch one_way[ONE_WAY_MAX]; /* what needs no answer */
	size_t one_way_count;
};

static void set_headers(const struct remote_transport *remote, struct fetch *fetch,
			const char *accept)
{
	const struct transport *transport = &remote->transport;

	strings_release(&fetch->headers);
	strings_add_all(&fetch->headers, &transport->config->headers);
	fetch->config_headers = fetch->headers.count;
	fetch->has_renewed_headers = false;
	strings_addf(&fetch->headers, "Accept: %s", accept);
	if (transport->revision)
		strings_addf(&fetch->headers, "MCP-Protocol-Version: %s", transport->revision);
	if (remote->session)
		strings_addf(&fetch->headers, "Mcp-Session-Id: %s", remote->session);
}

/* Makes a GET of the slot's fetch, for what follows the last event that it got. */
static void plan_stream(struct remote_transport *remote, struct scheduled_fetch *slot,
			int64_t pause_ms)
{
	struct fetch *fetch = slot->fetch;

	fetch->method = HTTP_GET;
	set_headers(remote, fetch, "text/event-stream");
	if (fetch->events.last_id.length > 0)
		strings_addf(&fetch->headers, "Last-Event-ID: %s", fetch->events.last_id.data);
	slot->time = clock_ms() + pause_ms;
}

static void resume_stream(struct remote_transport *remote, struct scheduled_fetch *slot)
{
	plan_stream(remote, slot, MIN(MAX(slot->fetch->events.retry_ms, PAUSE_LEAST_MS), HOUR_MS));
}

static void start_listening(struct remote_transport *remote)
{
	remote->listener.fetch = fetch_new(HTTP_GET, remote->transport.received);
	remote->listener.fetch->url = xstrdup(remote->transport.config->url);
	plan_stream(remote, &remote->listener, 0);
}

static void send_one_way(struct remote_transport *remote, struct fetch *fetch)
{
	struct error ignored;

	fetch->url = remote->post_url ? xstrdup(remote->post_url) : NULL;
	if (remote->one_way_count == ONE_WAY_MAX || !fetch->url ||
	    fetch_step(fetch, remote->pool, &ignored) < 0)
		fetch_free(&fetch);
	else
		remote->one_way[remote->one_way_count++] =
			(struct scheduled_fetch){ fetch, clock_ms() + ONE_WAY_MS };
}

static void remote_send(struct transport *transport, const cJSON *message,
			const struct strings *headers)
{
	struct remote_transport *remote = (struct remote_transport *)transport;
	const char *method = json_get_string(message, "method");
	struct fetch *fetch = fetch_new(
		text_equal(method, "tools/call") ? HTTP_POST_ONCE : HTTP_POST, transport->received);

	json_write(&fetch->body, message);
	set_headers(remote, fetch, "application/json, text/event-stream");
	strings_add(&fetch->headers, "Content-Type: application/json");
	if (transport->stateless)
		headers_add_standard(&fetch->headers, message);
	if (headers)
		strings_add_all(&fetch->headers, headers);
	if (rpc_kind(message) == RPC_REQUEST)
		remote->request = (struct scheduled_fetch){ fetch, 0 };
	else
		send_one_way(remote, fetch);
	if (text_equal(method, "notifications/initialized") && !remote->listener.fetch)
		start_listening(remote);
}

static void remote_forget(struct transport *transport)
{
	fetch_free(&((struct remote_transport *)transport)->request.fetch);
}

static void report(struct remote_transport *remote, enum answer_status status,
		   const struct error *why)
{
	remote->transport.failure.status = status;
	remote->transport.failure.why = *why;
}

static const char *hint_for(long status)
{
	if (status == 401 || status == 403)
		return "; give it a valid token in \"headers\" or by \"headersHelper\" (OAuth is not supported)";
	if (status / 100 == 3)
		return "; put the URL that it redirects to in \"url\"";
	return status == 404 || status == 405 ? "; check \"url\" and \"type\"" : "";
}

static void report_status(struct remote_transport *remote, const struct fetch *fetch)
{
	const char *text = buf_text(&fetch->text);
	long status = fetch->exchange.status;
	bool is_denial = status == 401 || status == 403;
	struct error why;
	AUTO_JSON cJSON *reply = json_parse(text, fetch->text.length, JSON_STRICT, &why);
	const char *said = json_get_string_or(json_get(reply, "error"), "message", text);
	AUTO_FREE char *quote =
		mcp_config_quote(remote->transport.config, *said == '<' ? "" : said);

	error_set(&why, is_denial ? FAULT_AUTH_FAILED : FAULT_TOOL_SERVER_FAILED,
		  "it answered HTTP %ld%s%s%s%s", status, *quote ? " (" : "", quote,
		  *quote ? ")" : "", hint_for(status));
	why.retryable = status == 429 || status >= 500;
	/* The specification says 404; many servers say 400. */
	if ((remote->session || remote->is_sse) && fetch->method != HTTP_GET &&
	    (status == 404 || (status == 400 && strcasestr(said, "session"))))
		report(remote, ANSWER_EXPIRED, &why);
	else if (status / 100 == 4 && !is_denial && !why.retryable)
		report(remote, ANSWER_REFUSED, &why);
	else
		report(remote, ANSWER_FAILED, &why);
	json_release(&remote->transport.failure.body);
	remote->transport.failure.body = json_take(reply, "error");
}

/* A request must not overtake a notification, nor the stream that says where to post. */
static bool is_held_back(const struct remote_transport *remote, const struct scheduled_fetch *slot)
{
	return remote->one_way_count > 0 || (slot == &remote->request && !remote->post_url);
}

/* A server that answers 401 has not acted, so even a tool call may be sent again. */
static int renew_headers(struct remote_transport *remote, struct fetch *fetch, struct error *why)
{
	struct server_config *config = remote->transport.config;

	if (headers_helper_run(config, why) < 0) {
		fetch->unreadable = true;
		return -1;
	}
	AUTO_STRINGS struct strings old = fetch->headers;

	fetch->headers = (struct strings){ 0 };
	strings_add_all(&fetch->headers, &config->headers);
	for (size_t i = fetch->config_headers; i < old.count; i++)
		strings_add(&fetch->headers, old.items[i]);
	fetch->has_renewed_headers = true;
	return fetch_step(fetch, remote->pool, why);
}

/* Returns as http_progress. */
static int step_slot(struct remote_transport *remote, struct scheduled_fetch *slot,
		     struct error *why)
{
	struct fetch *fetch = slot->fetch;

	if (!fetch)
		return 0;
	if (!fetch->transfer && (is_held_back(remote, slot) || clock_ms() < slot->time))
		return 0;
	if (!fetch->url)
		fetch->url = xstrdup(remote->post_url);
	int progress = fetch_step(fetch, remote->pool, why);

	if (progress > 0 && fetch->exchange.status == 401 && !fetch->has_renewed_headers &&
	    remote->transport.config->headers_helper)
		return renew_headers(remote, fetch, why);
	return progress;
}

/* Reports a cut even if the stream held the answer, in which case the owner ignores the report. */
static void end_request_stream(struct remote_transport *remote, int progress, struct error *why)
{
	if (!remote->transport.stateless && remote->request.fetch->events.last_id.length > 0) {
		resume_stream(remote, &remote->request);
		return;
	}
	if (progress > 0)
		error_set(why, FAULT_TOOL_SERVER_FAILED, "it ended its reply without an answer");
	report(remote, ANSWER_CUT, why);
}

static void end_request(struct remote_transport *remote, int progress, struct error *why)
{
	struct fetch *fetch = remote->request.fetch;

	if (fetch_is_stream(fetch) && !fetch->unreadable && !remote->is_sse) {
		end_request_stream(remote, progress, why);
		return;
	}
	if (progress < 0) {
		report(remote, fetch->unreadable ? ANSWER_FAILED : ANSWER_CUT, why);
	} else if (!fetch_succeeded(fetch)) {
		report_status(remote, fetch);
	} else if (remote->is_sse || (fetch->exchange.status == 202 && remote->listener.fetch)) {
		/* The answer will come on the stream. */
	} else if (fetch->text.length > 0 && fetch_take_text(fetch, why) < 0) {
		report(remote, ANSWER_FAILED, why);
	} else {
		error_set(why, FAULT_TOOL_SERVER_FAILED, "its reply holds no answer");
		report(remote, ANSWER_REFUSED, why);
	}
	fetch_free(&remote->request.fetch);
}

static void step_request(struct remote_transport *remote)
{
	struct error why;
	int progress = step_slot(remote, &remote->request, &why);
	const struct fetch *fetch = remote->request.fetch;

	/* Only `initialize` is sent before a revision is chosen. */
	if (fetch && fetch_succeeded(fetch) && !remote->transport.revision && !remote->session) {
		const char *session = http_header(&fetch->exchange, "Mcp-Session-Id");

		remote->session = session && *session && !remote->is_sse ? xstrdup(session) : NULL;
	}
	if (progress != 0)
		end_request(remote, progress, &why);
}

/* The endpoint must have the URL's origin, or the user's tokens would go to another server. */
static void take_endpoint(struct remote_transport *remote, const struct fetch *stream)
{
	struct error why;

	remote->post_url = http_url_within(stream->url, stream->endpoint);
	if (remote->post_url)
		return;
	error_set(&why, FAULT_TOOL_SERVER_FAILED,
		  "it wants messages posted to another host or port than that of its \"url\"");
	report(remote, ANSWER_GONE, &why);
}

static void end_only_stream(struct remote_transport *remote, int progress, struct error *why)
{
	const struct fetch *fetch = remote->listener.fetch;

	if (progress > 0)
		error_set(why, FAULT_TOOL_SERVER_FAILED, "%s",
			  fetch_is_stream(fetch) ?
				  "it ended its event stream" :
				  "it sent no event stream; check \"url\" and \"type\"");
	report(remote, ANSWER_GONE, why);
	if (progress > 0 && !fetch_succeeded(fetch))
		report_status(remote, fetch);
	remote->transport.failure.status = ANSWER_GONE;
}

static void step_listener(struct remote_transport *remote)
{
	struct error why;
	int progress = step_slot(remote, &remote->listener, &why);
	const struct fetch *fetch = remote->listener.fetch;

	if (fetch && fetch->endpoint && !remote->post_url)
		take_endpoint(remote, fetch);
	if (progress == 0)
		return;
	if (remote->is_sse)
		end_only_stream(remote, progress, &why);
	if (!remote->is_sse && fetch_is_stream(fetch) && !fetch->unreadable)
		resume_stream(remote, &remote->listener);
	else
		fetch_free(&remote->listener.fetch);
}

/* Failures are ignored: if a lost message mattered, the next request will fail. */
static void step_one_way(struct remote_transport *remote)
{
	struct error ignored;
	size_t kept = 0;

	for (size_t i = 0; i < remote->one_way_count; i++) {
		struct scheduled_fetch sent = remote->one_way[i];

		if (fetch_step(sent.fetch, remote->pool, &ignored) != 0 ||
		    fetch_is_stream(sent.fetch) || clock_ms() >= sent.time)
			fetch_free(&sent.fetch);
		else
			remote->one_way[kept++] = sent;
	}
	remote->one_way_count = kept;
}

static void remote_step(struct transport *transport)
{
	struct remote_transport *remote = (struct remote_transport *)transport;

	step_one_way(remote);
	step_listener(remote);
	if (transport->failure.status != ANSWER_GONE)
		step_request(remote);
}

static void remote_watch(const struct transport *transport, struct poll_set *polled)
{
	const struct remote_transport *remote = (const struct remote_transport *)transport;
	const struct scheduled_fetch *slots[] = { &remote->request, &remote->listener };

	for (size_t i = 0; i < COUNT_OF(slots); i++)
		if (slots[i]->fetch && !slots[i]->fetch->transfer &&
		    !is_held_back(remote, slots[i]))
			polled->deadline = MIN(polled->deadline, slots[i]->time);
	if (remote->one_way_count > 0)
		polled->deadline = MIN(polled->deadline, remote->one_way[0].time);
}

static void remote_dismiss(struct transport *transport)
{
	struct remote_transport *remote = (struct remote_transport *)transport;

	fetch_free(&remote->request.fetch);
	fetch_free(&remote->listener.fetch);
	if (!remote->session)
		return;
	struct fetch *deletion = fetch_new(HTTP_DELETE, transport->received);

	set_headers(remote, deletion, "application/json, text/event-stream");
	send_one_way(remote, deletion);
}

static void remote_close(struct transport *transport)
{
	struct remote_transport *remote = (struct remote_transport *)transport;

	fetch_free(&remote->request.fetch);
	fetch_free(&remote->listener.fetch);
	for (size_t i = 0; i < remote->one_way_count; i++)
		fetch_free(&remote->one_way[i].fetch);
	free(remote->post_url);
	free(remote->session);
	free(remote);
}

struct transport *transport_open_remote(struct server_config *config, struct http_pool *pool,
					bool is_sse)
{
	static const struct transport_ops type = { remote_send, remote_forget,	remote_watch,
						   remote_step, remote_dismiss, remote_close };
	struct remote_transport *remote = xmalloc(sizeof *remote);

	*remote = (struct remote_transport){
		.transport = { .type = &type, .config = config, .received = cJSON_CreateArray() },
		.pool = pool,
		.is_sse = is_sse,
	};
	if (is_sse)
		start_listening(remote);
	else
		remote->post_url = xstrdup(config->url);
	return &remote->transport;
}
