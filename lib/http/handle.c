#include "http/handle.h"

#include <netdb.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"

#define CONNECT_MS (30 * SECOND_MS)

static size_t on_header(char *line, size_t size, size_t length, void *context)
{
	struct handle *handle = context;
	struct http_exchange *exchange = handle->exchange;
	AUTO_FREE char *header = xstrndup(line, size * length);

	header[strcspn(header, "\r\n")] = '\0';
	/* An interim reply comes before the one that counts. */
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
	struct handle *handle = context;

	handle->body_refused =
		handle->exchange->on_body(handle->exchange, bytes, size * length, handle->why) < 0;
	return handle->body_refused ? length + 1 : length;
}

static curl_socket_t open_if_allowed(void *context, curlsocktype purpose, struct curl_sockaddr *to)
{
	struct http_exchange *exchange = ((struct handle *)context)->exchange;
	char address[NI_MAXHOST];

	(void)purpose;
	if (exchange->may_connect && (getnameinfo(&to->addr, to->addrlen, address, sizeof address,
						  NULL, 0, NI_NUMERICHOST) != 0 ||
				      !exchange->may_connect(exchange, address)))
		return CURL_SOCKET_BAD;
	return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

static const char *setting(const char *variable)
{
	const char *value = getenv(variable);

	return value && *value ? value : NULL;
}

/* The bundle's libcurl runs on any distribution, and each keeps its CA file in another place. NULL
 * if libcurl is the system's, which knows where that is. */
static char *find_ca_file(void)
{
	static const char *const usual[] = {
		"/etc/ssl/certs/ca-certificates.crt",
		"/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
		"/etc/pki/tls/certs/ca-bundle.crt",
		"/etc/ssl/ca-bundle.pem",
		"/etc/ssl/cert.pem",
	};
	AUTO_FREE char *own = path_bundled("ca-certificates.crt");

	for (size_t i = 0; own && i < COUNT_OF(usual); i++)
		if (access(usual[i], R_OK) == 0)
			return xstrdup(usual[i]);
	return TAKE(own);
}

static void use_ca_file(struct handle *handle, const char *path)
{
	curl.easy_setopt(handle->easy, CURLOPT_CAINFO, path);
	curl.easy_setopt(handle->easy, CURLOPT_PROXY_CAINFO, path);
}

/* Parsing the whole file takes 40 ms; in the hashed directory one certificate is read. */
static void prefer_ca_directory(struct handle *handle)
{
#if CURL_AT_LEAST_VERSION(7, 84, 0)
	const char *file = NULL, *dir = NULL;

	curl.easy_getinfo(handle->easy, CURLINFO_CAINFO, &file);
	curl.easy_getinfo(handle->easy, CURLINFO_CAPATH, &dir);
	if (file && dir && access(file, R_OK) == 0) {
		handle->skipped_bundle = xstrdup(file);
		curl.easy_setopt(handle->easy, CURLOPT_CAINFO, NULL);
	}
#else
	(void)handle;
#endif
}

static void choose_ca_certificates(struct handle *handle)
{
	const char *file = setting("CURL_CA_BUNDLE"), *dir = NULL;

	if (!file) {
		file = setting("SSL_CERT_FILE");
		dir = setting("SSL_CERT_DIR");
	}
	AUTO_FREE char *found = file ? xstrdup(file) : find_ca_file();

	if (found)
		use_ca_file(handle, found);
	if (dir) {
		curl.easy_setopt(handle->easy, CURLOPT_CAPATH, dir);
		curl.easy_setopt(handle->easy, CURLOPT_PROXY_CAPATH, dir);
	}
	if (!file && !dir)
		prefer_ca_directory(handle);
}

int handle_open(struct handle *handle, struct error *why)
{
	handle->easy = curl.easy_init();
	if (!handle->easy)
		return error_set(why, FAULT_INTERNAL_ERROR, "libcurl cannot make a handle");
	curl.easy_setopt(handle->easy, CURLOPT_NOSIGNAL, 1L);
	curl.easy_setopt(handle->easy, CURLOPT_USERAGENT, "agentpipe/" VERSION);
	curl.easy_setopt(handle->easy, CURLOPT_ERRORBUFFER, handle->detail);
	curl.easy_setopt(handle->easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_MS);
	curl.easy_setopt(handle->easy, CURLOPT_TCP_KEEPALIVE, 1L);
	curl.easy_setopt(handle->easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	curl.easy_setopt(handle->easy, CURLOPT_HEADERFUNCTION, on_header);
	curl.easy_setopt(handle->easy, CURLOPT_HEADERDATA, handle);
	curl.easy_setopt(handle->easy, CURLOPT_WRITEFUNCTION, on_body);
	curl.easy_setopt(handle->easy, CURLOPT_WRITEDATA, handle);
	curl.easy_setopt(handle->easy, CURLOPT_OPENSOCKETFUNCTION, open_if_allowed);
	curl.easy_setopt(handle->easy, CURLOPT_OPENSOCKETDATA, handle);
	choose_ca_certificates(handle);
	return 0;
}

void handle_release(struct handle *handle)
{
	curl.easy_cleanup(handle->easy);
	curl.slist_free_all(handle->headers);
	free(handle->skipped_bundle);
}

void handle_prepare(struct handle *handle, struct http_exchange *exchange, struct error *why)
{
	curl.slist_free_all(handle->headers);
	/* Without this, a large body waits a second for servers that never say "100 Continue". */
	handle->headers = curl.slist_append(NULL, "Expect:");
	for (size_t i = 0; i < exchange->headers->count; i++)
		handle->headers = curl.slist_append(handle->headers, exchange->headers->items[i]);
	handle->exchange = exchange;
	handle->why = why;
	handle->detail[0] = '\0';
	handle->body_refused = false;
	curl.easy_setopt(handle->easy, CURLOPT_URL, exchange->url);
	curl.easy_setopt(handle->easy, CURLOPT_HTTPHEADER, handle->headers);
	curl.easy_setopt(handle->easy, CURLOPT_PROXY, exchange->proxy);
	curl.easy_setopt(handle->easy, CURLOPT_NOPROXY, exchange->proxy ? "" : NULL);
	curl.easy_setopt(handle->easy, CURLOPT_ACCEPT_ENCODING, exchange->decompresses ? "" : NULL);
	curl.easy_setopt(handle->easy, CURLOPT_HTTPGET, 1L);
	if (!exchange->body)
		return;
	curl.easy_setopt(handle->easy, CURLOPT_POSTFIELDSIZE_LARGE,
			 (curl_off_t)exchange->body->length);
	curl.easy_setopt(handle->easy, CURLOPT_POSTFIELDS, exchange->body->data);
}

/* People add their own certificate authority to the bundle, and not to the hashed directory. */
bool handle_retry_with_ca_bundle(struct handle *handle, CURLcode code)
{
	if (code != CURLE_PEER_FAILED_VERIFICATION || !handle->skipped_bundle)
		return false;
	curl.easy_setopt(handle->easy, CURLOPT_CAINFO, handle->skipped_bundle);
	free(TAKE(handle->skipped_bundle));
	handle->detail[0] = '\0';
	return true;
}

int handle_explain(const struct handle *handle, CURLcode code, const char *url_name,
		   struct error *why)
{
	const char *cause = *handle->detail ? handle->detail : curl.easy_strerror(code);
	long tunnel = 0;

	curl.easy_getinfo(handle->easy, CURLINFO_HTTP_CONNECTCODE, &tunnel);
	if (tunnel >= 300) {
		error_set(why, FAULT_CONNECTION_FAILED, "the proxy refused to connect (HTTP %ld)",
			  tunnel);
		why->retryable = tunnel >= 500 || tunnel == 429;
		return error_hint(why, "check https_proxy and no_proxy");
	}
	error_set(why, FAULT_CONNECTION_FAILED, "%s", cause);
	if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
		return error_hint(why, "name the server's certificate authority in CURL_CA_BUNDLE");
	if (code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL) {
		error_recast(why, FAULT_BAD_CONFIG);
		return error_hint(why, "check the %s and the proxy", url_name);
	}
	why->retryable = true;
	if (handle->exchange->status)
		return error_hint(why, "the reply was cut, so try again");
	return error_hint(why, "check the %s, and that the server is up", url_name);
}
