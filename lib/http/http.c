#include "http/http.h"

#include <stdlib.h>
#include <strings.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "base/url.h"
#include "http/handle.h"

struct http {
	CURLM *multi;
	struct handle handle;
	bool abandoned; /* a transfer was given up, perhaps in a name lookup that hangs */

	/* Of the transfer in progress. */
	int64_t last_activity;
	curl_off_t bytes_moved;
};

struct http *http_open(struct error *why)
{
	if (libcurl_load(why) < 0)
		return NULL;
	AUTO(http_close) struct http *http = xcalloc(1, sizeof *http);

	http->multi = curl.multi_init();
	if (!http->multi) {
		error_set(why, FAULT_INTERNAL_ERROR, "libcurl cannot make a handle");
		return NULL;
	}
	return handle_open(&http->handle, why) < 0 ? NULL : TAKE(http);
}

void http_close(struct http **http)
{
	/* The process is about to end. Until then a leak checker must be able to see the handle. */
	static struct http *left_open __attribute__((used, unused));

	if (*http && (*http)->abandoned)
		left_open = TAKE(*http);
	if (!*http)
		return;
	handle_release(&(*http)->handle);
	curl.multi_cleanup((*http)->multi);
	free(TAKE(*http));
}

static void note_activity(struct http *http)
{
	curl_off_t sent = 0, received = 0;
	long header_bytes = 0;

	curl.easy_getinfo(http->handle.easy, CURLINFO_SIZE_UPLOAD_T, &sent);
	curl.easy_getinfo(http->handle.easy, CURLINFO_SIZE_DOWNLOAD_T, &received);
	curl.easy_getinfo(http->handle.easy, CURLINFO_HEADER_SIZE, &header_bytes);
	if (sent + received + header_bytes != http->bytes_moved)
		http->last_activity = clock_ms();
	http->bytes_moved = sent + received + header_bytes;
	http->handle.exchange->was_sent = sent > 0;
}

/* Waits for the connection, or for a descriptor that may interrupt the transfer. */
static void await_activity(struct http *http, int timeout_ms)
{
	struct curl_waitfd others[2];
	unsigned count = 0;

	if (interrupt_output_fd() >= 0)
		others[count++] = (struct curl_waitfd){ .fd = interrupt_output_fd() };
	if (interrupt_input_fd() >= 0)
		others[count++] = (struct curl_waitfd){ .fd = interrupt_input_fd(),
							.events = CURL_WAIT_POLLIN };
	curl.multi_poll(http->multi, others, count, timeout_ms, NULL);
}

/* Drives the transfer until it ends, times out or is interrupted. */
static int await_transfer(struct http *http, CURLcode *code, struct error *why)
{
	const struct http_exchange *exchange = http->handle.exchange;
	int running, queued;

	http->last_activity = clock_ms();
	while (interrupt_check(why) == 0) {
		if (curl.multi_perform(http->multi, &running) != CURLM_OK)
			return error_set(why, FAULT_INTERNAL_ERROR, "libcurl failed");
		const CURLMsg *done = curl.multi_info_read(http->multi, &queued);

		note_activity(http);
		if (done) {
			*code = done->data.result;
			return 0;
		}
		int64_t left = MIN(http->last_activity + exchange->idle_ms, exchange->deadline) -
			       clock_ms();

		if (left <= 0) {
			error_set(why, FAULT_CONNECTION_FAILED, "the reply made no progress for %s",
				  duration_format(exchange->idle_ms).text);
			why->retryable = true;
			return error_hint(why, "if the model is that slow, raise --idle-timeout");
		}
		await_activity(http, (int)MIN(left, SECOND_MS));
	}
	return -1;
}

static int transfer(struct http *http, CURLcode *code, struct error *why)
{
	curl.multi_add_handle(http->multi, http->handle.easy);
	int status = await_transfer(http, code, why);

	/* Removing the handle would wait for a name lookup, which nothing can cut short. */
	http->abandoned = status < 0 && error_is_interruption(why) && interrupt_ends_process();
	if (!http->abandoned)
		curl.multi_remove_handle(http->multi, http->handle.easy);
	return http->handle.body_refused ? -1 : status;
}

int http_post(struct http *http, struct http_exchange *exchange, struct error *why)
{
	CURLcode code = CURLE_OK;

	handle_prepare(&http->handle, exchange, why);
	int status = transfer(http, &code, why);

	if (status == 0 && handle_retry_with_ca_bundle(&http->handle, code))
		status = transfer(http, &code, why);
	if (status == 0 && code != CURLE_OK)
		return handle_explain(&http->handle, code, "base URL", why);
	return status;
}

char *http_public_url(const char *text)
{
	AUTO_URL struct url url;

	url_parse(&url, text);
	return url_format(&(struct url){
		.scheme = url.scheme, .host = url.host, .port = url.port, .path = url.path });
}

const char *http_header(const struct http_exchange *exchange, const char *name)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < exchange->reply_headers.count; i++) {
		const char *header = exchange->reply_headers.items[i];

		if (strncasecmp(header, name, length) == 0 && header[length] == ':')
			return header + length + 1 + strspn(header + length + 1, " \t");
	}
	return NULL;
}

static int64_t scaled_number(const char *text, double scale)
{
	if (!text || !*text || text[strspn(text, "0123456789. ")])
		return -1;
	return (int64_t)MIN(strtod(text, NULL) * scale, 1e12);
}

int64_t http_retry_after_ms(const struct http_exchange *exchange)
{
	const char *after = http_header(exchange, "Retry-After");
	int64_t ms = scaled_number(http_header(exchange, "Retry-After-Ms"), 1);
	time_t date;

	if (ms < 0)
		ms = scaled_number(after, 1000);
	if (ms < 0 && after && (date = curl.getdate(after, NULL)) >= 0)
		ms = MAX(0, date * SECOND_MS - clock_unix_ms());
	return ms;
}
