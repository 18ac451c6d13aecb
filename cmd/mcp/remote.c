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
#include "mcp/transport.h"

#define NOTE_MS (5 * SECOND_MS)
enum { NOTES_MAX = 64, PAUSE_LEAST_MS = 50 };

/* A fetch, or none, and when to start it; for a note, when to give it up. */
struct slot {
	struct fetch *fetch;
	int64_t time;
};

struct remote {
	struct link link;
	struct http_pool *pool;
	bool is_sse;
	char *post_url; /* NULL until HTTP+SSE has named it */
	char *session;
	struct slot request, listener;
	struct slot notes[NOTES_MAX]; /* what needs no answer */
	size_t note_count;
};

static void address(const struct remote *remote, struct fetch *fetch, const char *accept)
{
	const struct link *link = &remote->link;

	strings_release(&fetch->headers);
	for (size_t i = 0; i < link->config->headers.count; i++)
		strings_add(&fetch->headers, link->config->headers.items[i]);
	strings_addf(&fetch->headers, "Accept: %s", accept);
	if (link->revision)
		strings_addf(&fetch->headers, "MCP-Protocol-Version: %s", link->revision);
	if (remote->session)
		strings_addf(&fetch->headers, "Mcp-Session-Id: %s", remote->session);
}

/* Makes a GET of the slot's fetch, for what follows the last event that it got. */
static void plan_stream(struct remote *remote, struct slot *slot, int64_t pause_ms)
{
	struct fetch *fetch = slot->fetch;

	fetch->method = HTTP_GET;
	address(remote, fetch, "text/event-stream");
	if (fetch->events.last_id.length > 0)
		strings_addf(&fetch->headers, "Last-Event-ID: %s", fetch->events.last_id.data);
	slot->time = clock_ms() + pause_ms;
}

static void resume_stream(struct remote *remote, struct slot *slot)
{
	plan_stream(remote, slot, MIN(MAX(slot->fetch->events.retry_ms, PAUSE_LEAST_MS), HOUR_MS));
}

static void start_listening(struct remote *remote)
{
	remote->listener.fetch = fetch_new(HTTP_GET, remote->link.received);
	remote->listener.fetch->url = xstrdup(remote->link.config->url);
	plan_stream(remote, &remote->listener, 0);
}

static void add_note(struct remote *remote, struct fetch *fetch)
{
	struct error ignored;

	fetch->url = remote->post_url ? xstrdup(remote->post_url) : NULL;
	if (remote->note_count == NOTES_MAX || !fetch->url ||
	    fetch_step(fetch, remote->pool, &ignored) < 0)
		fetch_free(&fetch);
	else
		remote->notes[remote->note_count++] = (struct slot){ fetch, clock_ms() + NOTE_MS };
}

static void remote_send(struct link *link, const cJSON *message, const struct strings *headers)
{
	struct remote *remote = (struct remote *)link;
	const char *method = json_get_string(message, "method");
	struct fetch *fetch = fetch_new(
		text_equal(method, "tools/call") ? HTTP_POST_ONCE : HTTP_POST, link->received);

	json_write(&fetch->body, message);
	address(remote, fetch, "application/json, text/event-stream");
	strings_add(&fetch->headers, "Content-Type: application/json");
	if (link->stateless)
		headers_add_standard(&fetch->headers, message);
	for (size_t i = 0; headers && i < headers->count; i++)
		strings_add(&fetch->headers, headers->items[i]);
	if (rpc_kind(message) == RPC_REQUEST)
		remote->request = (struct slot){ fetch, 0 };
	else
		add_note(remote, fetch);
	if (text_equal(method, "notifications/initialized") && !remote->listener.fetch)
		start_listening(remote);
}

static void remote_forget(struct link *link)
{
	fetch_free(&((struct remote *)link)->request.fetch);
}

static void report(struct remote *remote, enum fate fate, const struct error *why)
{
	remote->link.trouble.fate = fate;
	remote->link.trouble.why = *why;
}

static const char *cure_for(long status)
{
	if (status == 401 || status == 403)
		return "; give it a valid token in \"headers\" (OAuth is not supported)";
	if (status / 100 == 3)
		return "; put the URL that it redirects to in \"url\"";
	return status == 404 || status == 405 ? "; check \"url\" and \"type\"" : "";
}

static void report_status(struct remote *remote, const struct fetch *fetch)
{
	const char *text = buf_text(&fetch->text);
	long status = fetch->exchange.status;
	bool is_denial = status == 401 || status == 403;
	struct error why;
	AUTO_JSON cJSON *reply = json_parse(text, fetch->text.length, JSON_STRICT, &why);
	const char *said = json_get_string_or(json_get(reply, "error"), "message", text);
	AUTO_FREE char *quote = quote_server(remote->link.config, *said == '<' ? "" : said);

	error_set(&why, is_denial ? FAULT_AUTH_FAILED : FAULT_TOOL_SERVER_FAILED,
		  "it answered HTTP %ld%s%s%s%s", status, *quote ? " (" : "", quote,
		  *quote ? ")" : "", cure_for(status));
	why.retryable = status == 429 || status >= 500;
	/* The specification says 404; many servers say 400. */
	if ((remote->session || remote->is_sse) && fetch->method != HTTP_GET &&
	    (status == 404 || (status == 400 && strcasestr(said, "session"))))
		report(remote, FATE_EXPIRED, &why);
	else if (status / 100 == 4 && !is_denial && !why.retryable)
		report(remote, FATE_REFUSED, &why);
	else
		report(remote, FATE_FAILED, &why);
	json_release(&remote->link.trouble.body);
	remote->link.trouble.body = json_take(reply, "error");
}

/* A request must not overtake a notification, nor the stream that says where to post. */
static bool is_held_back(const struct remote *remote, const struct slot *slot)
{
	return remote->note_count > 0 || (slot == &remote->request && !remote->post_url);
}

/* Returns as http_progress. */
static int step_slot(struct remote *remote, struct slot *slot, struct error *why)
{
	struct fetch *fetch = slot->fetch;

	if (!fetch)
		return 0;
	if (!fetch->transfer && (is_held_back(remote, slot) || clock_ms() < slot->time))
		return 0;
	if (!fetch->url)
		fetch->url = xstrdup(remote->post_url);
	return fetch_step(fetch, remote->pool, why);
}

/* This comes whether or not the stream held the answer: if it did, the owner ignores it. */
static void end_request_stream(struct remote *remote, int progress, struct error *why)
{
	if (!remote->link.stateless && remote->request.fetch->events.last_id.length > 0) {
		resume_stream(remote, &remote->request);
		return;
	}
	if (progress > 0)
		error_set(why, FAULT_TOOL_SERVER_FAILED, "it ended its reply without an answer");
	report(remote, FATE_CUT, why);
}

static void end_request(struct remote *remote, int progress, struct error *why)
{
	struct fetch *fetch = remote->request.fetch;

	if (fetch_is_stream(fetch) && !fetch->unreadable && !remote->is_sse) {
		end_request_stream(remote, progress, why);
		return;
	}
	if (progress < 0) {
		report(remote, fetch->unreadable ? FATE_FAILED : FATE_CUT, why);
	} else if (!fetch_succeeded(fetch)) {
		report_status(remote, fetch);
	} else if (remote->is_sse || (fetch->exchange.status == 202 && remote->listener.fetch)) {
		/* The answer will come on the stream. */
	} else if (fetch->text.length > 0 && fetch_take_text(fetch, why) < 0) {
		report(remote, FATE_FAILED, why);
	} else {
		error_set(why, FAULT_TOOL_SERVER_FAILED, "its reply holds no answer");
		report(remote, FATE_REFUSED, why);
	}
	fetch_free(&remote->request.fetch);
}

static void step_request(struct remote *remote)
{
	struct error why;
	int progress = step_slot(remote, &remote->request, &why);
	const struct fetch *fetch = remote->request.fetch;

	/* Only `initialize` is sent before a revision is chosen. */
	if (fetch && fetch_succeeded(fetch) && !remote->link.revision && !remote->session) {
		const char *session = http_header(&fetch->exchange, "Mcp-Session-Id");

		remote->session = session && *session && !remote->is_sse ? xstrdup(session) : NULL;
	}
	if (progress != 0)
		end_request(remote, progress, &why);
}

/* Our headers must go to no other server. */
static void take_endpoint(struct remote *remote, const struct fetch *stream)
{
	struct error why;

	remote->post_url = http_url_within(stream->url, stream->endpoint);
	if (remote->post_url)
		return;
	error_set(&why, FAULT_TOOL_SERVER_FAILED,
		  "it wants messages posted to another host or port than that of its \"url\"");
	report(remote, FATE_GONE, &why);
}

static void end_only_stream(struct remote *remote, int progress, struct error *why)
{
	const struct fetch *fetch = remote->listener.fetch;

	if (progress > 0)
		error_set(why, FAULT_TOOL_SERVER_FAILED, "%s",
			  fetch_is_stream(fetch) ?
				  "it ended its event stream" :
				  "it sent no event stream; check \"url\" and \"type\"");
	report(remote, FATE_GONE, why);
	if (progress > 0 && !fetch_succeeded(fetch))
		report_status(remote, fetch);
	remote->link.trouble.fate = FATE_GONE;
}

static void step_listener(struct remote *remote)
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

/* If a note that matters was lost, the next request will show it. */
static void step_notes(struct remote *remote)
{
	struct error ignored;
	size_t kept = 0;

	for (size_t i = 0; i < remote->note_count; i++) {
		struct slot note = remote->notes[i];

		if (fetch_step(note.fetch, remote->pool, &ignored) != 0 ||
		    fetch_is_stream(note.fetch) || clock_ms() >= note.time)
			fetch_free(&note.fetch);
		else
			remote->notes[kept++] = note;
	}
	remote->note_count = kept;
}

static void remote_step(struct link *link)
{
	struct remote *remote = (struct remote *)link;

	step_notes(remote);
	step_listener(remote);
	if (link->trouble.fate != FATE_GONE)
		step_request(remote);
}

static void remote_watch(const struct link *link, struct waits *waits)
{
	const struct remote *remote = (const struct remote *)link;
	const struct slot *slots[] = { &remote->request, &remote->listener };

	for (size_t i = 0; i < COUNT_OF(slots); i++)
		if (slots[i]->fetch && !slots[i]->fetch->transfer &&
		    !is_held_back(remote, slots[i]))
			waits->deadline = MIN(waits->deadline, slots[i]->time);
	if (remote->note_count > 0)
		waits->deadline = MIN(waits->deadline, remote->notes[0].time);
}

static void remote_dismiss(struct link *link)
{
	struct remote *remote = (struct remote *)link;

	fetch_free(&remote->request.fetch);
	fetch_free(&remote->listener.fetch);
	if (!remote->session)
		return;
	struct fetch *goodbye = fetch_new(HTTP_DELETE, link->received);

	address(remote, goodbye, "application/json, text/event-stream");
	add_note(remote, goodbye);
}

static void remote_close(struct link *link)
{
	struct remote *remote = (struct remote *)link;

	fetch_free(&remote->request.fetch);
	fetch_free(&remote->listener.fetch);
	for (size_t i = 0; i < remote->note_count; i++)
		fetch_free(&remote->notes[i].fetch);
	free(remote->post_url);
	free(remote->session);
	free(remote);
}

struct link *link_open_remote(const struct server_config *config, struct http_pool *pool,
			      bool is_sse)
{
	static const struct link_type type = { remote_send, remote_forget,  remote_watch,
					       remote_step, remote_dismiss, remote_close };
	struct remote *remote = xmalloc(sizeof *remote);

	*remote = (struct remote){
		.link = { .type = &type, .config = config, .received = cJSON_CreateArray() },
		.pool = pool,
		.is_sse = is_sse,
	};
	if (is_sse)
		start_listening(remote);
	else
		remote->post_url = xstrdup(config->url);
	return &remote->link;
}
