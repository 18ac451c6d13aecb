#include "http/http.h"

#include <stdlib.h>
#include <strings.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "http/libcurl.h"

#define CONNECT_MS (30 * SECOND_MS)

struct http {
	CURLM *multi;
	CURL *easy;
	char *skipped_bundle; /* the default CA file, while the hashed folder stands in for it */
	bool abandoned;	      /* a transfer was given up, perhaps in a name lookup that hangs */
	char detail[CURL_ERROR_SIZE];

	/* Of the transfer in progress. */
	struct http_exchange *exchange;
	struct error *why;
	bool body_refused;
	int64_t last_activity;
	curl_off_t bytes_moved;
};

static size_t on_header(char *line, size_t size, size_t length, void *context)
{
	struct http *http = context;
	struct http_exchange *exchange = http->exchange;
	AUTO_FREE char *header = xstrndup(line, size * length);

	header[strcspn(header, "\r\n")] = '\0';
	/* A proxy's reply, or an interim one, comes before the one that counts. */
	if (text_after(header, "HTTP/")) {
		strings_release(&exchange->reply_headers);
		exchange->status = strtol(header + strcspn(header, " "), NULL, 10);
	} else if (*header) {
		strings_add(&exchange->reply_headers, header);
	}
	return length;
}

static size_t on_body(char *bytes, size_t size, size_t length, void *context)
{
	struct http *http = context;

	http->body_refused =
		http->exchange->on_body(http->exchange, bytes, size * length, http->why) < 0;
	return http->body_refused ? length + 1 : length;
}

static const char *setting(const char *variable)
{
	const char *value = getenv(variable);

	return value && *value ? value : NULL;
}

static void choose_authorities(struct http *http)
{
	const char *bundle = setting("CURL_CA_BUNDLE"), *folder = NULL;

	if (!bundle) {
		bundle = setting("SSL_CERT_FILE");
		folder = setting("SSL_CERT_DIR");
	}
	if (bundle)
		curl.easy_setopt(http->easy, CURLOPT_CAINFO, bundle);
	if (folder)
		curl.easy_setopt(http->easy, CURLOPT_CAPATH, folder);
#if CURL_AT_LEAST_VERSION(7, 84, 0)
	if (bundle || folder)
		return;
	/* Parsing the whole bundle takes 40 ms; in the hashed folder one certificate is read. */
	curl.easy_getinfo(http->easy, CURLINFO_CAINFO, &bundle);
	curl.easy_getinfo(http->easy, CURLINFO_CAPATH, &folder);
	if (bundle && folder) {
		http->skipped_bundle = xstrdup(bundle);
		curl.easy_setopt(http->easy, CURLOPT_CAINFO, NULL);
	}
#endif
}

struct http *http_open(struct error *why)
{
	if (libcurl_load(why) < 0)
		return NULL;
	AUTO(http_close) struct http *http = xcalloc(1, sizeof *http);

	http->multi = curl.multi_init();
	http->easy = curl.easy_init();
	if (!http->multi || !http->easy) {
		error_set(why, FAULT_INTERNAL_ERROR, "libcurl cannot make a handle");
		return NULL;
	}
	curl.easy_setopt(http->easy, CURLOPT_NOSIGNAL, 1L);
	curl.easy_setopt(http->easy, CURLOPT_USERAGENT, "agentpipe/" VERSION);
	curl.easy_setopt(http->easy, CURLOPT_ERRORBUFFER, http->detail);
	curl.easy_setopt(http->easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
	curl.easy_setopt(http->easy, CURLOPT_TCP_KEEPALIVE, 1L);
	curl.easy_setopt(http->easy, CURLOPT_HEADERFUNCTION, on_header);
	curl.easy_setopt(http->easy, CURLOPT_HEADERDATA, http);
	curl.easy_setopt(http->easy, CURLOPT_WRITEFUNCTION, on_body);
	curl.easy_setopt(http->easy, CURLOPT_WRITEDATA, http);
	choose_authorities(http);
	return TAKE(http);
}

void http_close(struct http **http)
{
	if (!*http || (*http)->abandoned)
		return;
	curl.easy_cleanup((*http)->easy);
	curl.multi_cleanup((*http)->multi);
	free((*http)->skipped_bundle);
	free(TAKE(*http));
}

static void note_activity(struct http *http)
{
	curl_off_t sent = 0, received = 0;
	long header_bytes = 0;

	curl.easy_getinfo(http->easy, CURLINFO_SIZE_UPLOAD_T, &sent);
	curl.easy_getinfo(http->easy, CURLINFO_SIZE_DOWNLOAD_T, &received);
	curl.easy_getinfo(http->easy, CURLINFO_HEADER_SIZE, &header_bytes);
	if (sent + received + header_bytes != http->bytes_moved)
		http->last_activity = clock_ms();
	http->bytes_moved = sent + received + header_bytes;
}

/* Drives the transfer until libcurl has a verdict on it, or we give it up. */
static int await_transfer(struct http *http, CURLcode *verdict, struct error *why)
{
	const struct http_exchange *exchange = http->exchange;
	struct curl_waitfd output = { .fd = interrupt_output_fd() };
	int running, queued;

	http->last_activity = clock_ms();
	while (interrupt_check(why) == 0) {
		if (curl.multi_perform(http->multi, &running) != CURLM_OK)
			return error_set(why, FAULT_INTERNAL_ERROR, "libcurl failed");
		const CURLMsg *done = curl.multi_info_read(http->multi, &queued);

		if (done) {
			*verdict = done->data.result;
			return 0;
		}
		note_activity(http);
		int64_t left = MIN(http->last_activity + exchange->idle_ms, exchange->deadline) -
			       clock_ms();

		if (left <= 0) {
			error_set(
				why, FAULT_CONNECTION_FAILED,
				"the reply made no progress for %s; if the model is that slow, raise --idle-timeout",
				duration_format(exchange->idle_ms).text);
			why->retryable = true;
			return -1;
		}
		curl.multi_poll(http->multi, &output, output.fd >= 0, (int)MIN(left, SECOND_MS),
				NULL);
	}
	return -1;
}

static int transfer(struct http *http, CURLcode *verdict, struct error *why)
{
	http->detail[0] = '\0';
	http->body_refused = false;
	curl.multi_add_handle(http->multi, http->easy);
	int status = await_transfer(http, verdict, why);

	/* Removing the handle would wait for a name lookup, which nothing can cut short. */
	http->abandoned = status < 0 && error_is_interruption(why);
	if (!http->abandoned)
		curl.multi_remove_handle(http->multi, http->easy);
	return http->body_refused ? -1 : status;
}

static int explain(const struct http *http, CURLcode verdict, struct error *why)
{
	const char *cause = *http->detail ? http->detail : curl.easy_strerror(verdict);

	switch (verdict) {
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
		return error_set(why, FAULT_CONNECTION_FAILED,
				 "%s; name the server's certificate authority in CURL_CA_BUNDLE",
				 cause);
	case CURLE_URL_MALFORMAT:
	case CURLE_UNSUPPORTED_PROTOCOL:
		return error_set(why, FAULT_BAD_CONFIG, "%s; check the base URL and the proxy",
				 cause);
	default:
		error_set(why, FAULT_CONNECTION_FAILED, "%s; %s", cause,
			  http->exchange->status ? "the reply was cut, so try again" :
						   "check the base URL, and that the server is up");
		why->retryable = true;
		return -1;
	}
}

int http_post(struct http *http, struct http_exchange *exchange, struct error *why)
{
	/* Without this, a large body waits a second for servers that never say "100 Continue". */
	struct curl_slist *headers = curl.slist_append(NULL, "Expect:");
	CURLcode verdict = CURLE_OK;

	for (size_t i = 0; i < exchange->headers->count; i++)
		headers = curl.slist_append(headers, exchange->headers->items[i]);
	http->exchange = exchange;
	http->why = why;
	curl.easy_setopt(http->easy, CURLOPT_URL, exchange->url);
	curl.easy_setopt(http->easy, CURLOPT_HTTPHEADER, headers);
	curl.easy_setopt(http->easy, CURLOPT_POSTFIELDSIZE_LARGE,
			 (curl_off_t)exchange->body->length);
	curl.easy_setopt(http->easy, CURLOPT_POSTFIELDS, exchange->body->data);
	int status = transfer(http, &verdict, why);

	/* People add their own authority to the bundle alone. */
	if (status == 0 && verdict == CURLE_PEER_FAILED_VERIFICATION && http->skipped_bundle) {
		curl.easy_setopt(http->easy, CURLOPT_CAINFO, http->skipped_bundle);
		free(TAKE(http->skipped_bundle));
		status = transfer(http, &verdict, why);
	}
	curl.slist_free_all(headers);
	return status == 0 && verdict != CURLE_OK ? explain(http, verdict, why) : status;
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
