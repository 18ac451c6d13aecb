/* libcurl can sign too, but 7.88 signs a header that it does not send, and encodes some paths
 * differently from AWS. */
#include "provider/aws.h"

#include <sha2.h>
#include <stdlib.h>

#include "base/digest.h"
#include "base/text.h"
#include "base/url.h"
#include "provider/keys.h"

#define ALGORITHM "AWS4-HMAC-SHA256"

enum { PART_ID, PART_SECRET, PART_SESSION_TOKEN, PARTS };

static int take_parts(struct aws_credentials *credentials, const char *const names[PARTS],
		      const char *const values[PARTS], struct error *why)
{
	AUTO(aws_credentials_release) struct aws_credentials taken = { 0 };
	char **fields[PARTS] = { &taken.id, &taken.secret, &taken.session_token };

	for (size_t i = 0; i < PARTS; i++) {
		if (i == PART_SESSION_TOKEN && text_is_blank(values[i] ?: ""))
			break;
		*fields[i] = key_from_text(values[i] ?: "", names[i], why);
		if (!*fields[i])
			return -1;
	}
	aws_credentials_release(credentials);
	*credentials = taken;
	taken = (struct aws_credentials){ 0 };
	return 0;
}

int aws_credentials_from_environment(struct aws_credentials *credentials, struct error *why)
{
	static const char *const names[PARTS] = { "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY",
						  "AWS_SESSION_TOKEN" };
	const char *values[PARTS];

	for (size_t i = 0; i < PARTS; i++)
		values[i] = getenv(names[i]);
	return take_parts(credentials, names, values, why);
}

int aws_credentials_from_json(struct aws_credentials *credentials, const char *text,
			      struct error *why)
{
	static const char *const names[PARTS] = { "AccessKeyId", "SecretAccessKey",
						  "SessionToken" };
	AUTO_JSON cJSON *document = json_parse(text, strlen(text), JSON_STRICT, why);
	const char *values[PARTS];

	/* The parser's message is replaced, because it may quote a key. */
	if (!document)
		return error_set(why, FAULT_BAD_CONFIG, "its output is not valid JSON");
	for (size_t i = 0; i < PARTS; i++)
		values[i] = json_get_string(document, names[i]);
	return take_parts(credentials, names, values, why);
}

void aws_credentials_release(struct aws_credentials *credentials)
{
	free(TAKE(credentials->id));
	free(TAKE(credentials->secret));
	free(TAKE(credentials->session_token));
}

/* The hash of the key, padded to a block and XORed with `pad`, followed by the message. */
static void hash_keyed(uint8_t *hash, const struct buf *key, uint8_t pad, const void *message,
		       size_t length)
{
	uint8_t block[SHA256_BLOCK_LENGTH];
	SHA2_CTX context;

	for (size_t i = 0; i < sizeof block; i++)
		block[i] = pad ^ (i < key->length ? (uint8_t)key->data[i] : 0);
	SHA256Init(&context);
	SHA256Update(&context, block, sizeof block);
	SHA256Update(&context, message, length);
	SHA256Final(hash, &context);
}

static void set_hash(struct buf *to, const uint8_t *hash)
{
	buf_truncate(to, 0);
	buf_append(to, hash, SHA256_DIGEST_LENGTH);
}

/* Replaces the key by the HMAC-SHA256 (RFC 2104) of the message under it. */
static void apply_hmac(struct buf *key, const char *message)
{
	uint8_t hash[SHA256_DIGEST_LENGTH];
	SHA2_CTX context;

	if (key->length > SHA256_BLOCK_LENGTH) {
		SHA256Init(&context);
		SHA256Update(&context, (const uint8_t *)key->data, key->length);
		SHA256Final(hash, &context);
		set_hash(key, hash);
	}
	hash_keyed(hash, key, 0x36, message, strlen(message));
	hash_keyed(hash, key, 0x5c, hash, sizeof hash);
	set_hash(key, hash);
}

static void append_reencoded(struct buf *out, const char *text)
{
	AUTO_BUF struct buf decoded = { 0 };

	url_append_decoded(&decoded, text);
	url_append_encoded(out, buf_text(&decoded), decoded.length, "");
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void append_canonical_query(struct buf *out, const char *query)
{
	AUTO_FREE char *copy = query && *query ? xstrdup(query) : NULL;
	AUTO_STRINGS struct strings pairs = { 0 };

	/* A space stands for the '=', so that the pairs sort by name first. */
	for (char *rest = copy, *value; (value = strsep(&rest, "&"));) {
		AUTO_BUF struct buf pair = { 0 };

		append_reencoded(&pair, strsep(&value, "="));
		buf_putc(&pair, ' ');
		append_reencoded(&pair, value ?: "");
		strings_add(&pairs, pair.data);
	}
	if (pairs.count > 1)
		qsort(pairs.items, pairs.count, sizeof *pairs.items, compare_strings);
	for (size_t i = 0; i < pairs.count; i++) {
		pairs.items[i][strcspn(pairs.items[i], " ")] = '=';
		buf_printf(out, "%s%s", i ? "&" : "", pairs.items[i]);
	}
}

/* As libcurl writes the Host header. */
static void append_host(struct buf *out, const struct url *url)
{
	int port = url_http_port(url);

	buf_puts(out, url->host);
	if (port != (strcasecmp(url->scheme, "https") == 0 ? 443 : 80))
		buf_printf(out, ":%d", port);
}

static const char *signed_headers(const struct aws_credentials *credentials)
{
	return credentials->session_token ? "host;x-amz-date;x-amz-security-token" :
					    "host;x-amz-date";
}

static struct digest digest_request(const struct aws_credentials *credentials,
				    const struct aws_request *request, const char *moment)
{
	AUTO_BUF struct buf text = { 0 };
	AUTO_URL struct url url;

	url_parse(&url, request->url);
	buf_puts(&text, "POST\n");
	/* Every service but S3 encodes the path a second time. */
	url_append_encoded(&text, url.path, strlen(url.path), "/");
	buf_putc(&text, '\n');
	append_canonical_query(&text, url.query);
	buf_puts(&text, "\nhost:");
	append_host(&text, &url);
	buf_printf(&text, "\nx-amz-date:%s\n", moment);
	if (credentials->session_token)
		buf_printf(&text, "x-amz-security-token:%s\n", credentials->session_token);
	buf_printf(&text, "\n%s\n%s", signed_headers(credentials),
		   digest_of(buf_text(request->body), request->body->length).text);
	return digest_of(text.data, text.length);
}

void aws_sign(const struct aws_credentials *credentials, const struct aws_request *request,
	      struct strings *headers)
{
	char moment[sizeof "20000101T000000Z"];
	AUTO_BUF struct buf key = { 0 }, header = { 0 };
	struct tm utc;

	strftime(moment, sizeof moment, "%Y%m%dT%H%M%SZ", gmtime_r(&request->time, &utc));
	AUTO_FREE char *scope =
		xasprintf("%.8s/%s/%s/aws4_request", moment, request->region, request->service);
	AUTO_FREE char *statement = xasprintf(ALGORITHM "\n%s\n%s\n%s", moment, scope,
					      digest_request(credentials, request, moment).text);

	buf_printf(&header, "Authorization: " ALGORITHM " Credential=%s/%s, SignedHeaders=%s, ",
		   credentials->id, scope, signed_headers(credentials));
	buf_printf(&key, "AWS4%s", credentials->secret);
	for (char *rest = scope, *part; (part = strsep(&rest, "/"));)
		apply_hmac(&key, part);
	apply_hmac(&key, statement);
	buf_puts(&header, "Signature=");
	for (size_t i = 0; i < key.length; i++)
		buf_printf(&header, "%02x", (uint8_t)key.data[i]);
	strings_add(headers, header.data);
	strings_addf(headers, "X-Amz-Date: %s", moment);
	if (credentials->session_token)
		strings_addf(headers, "X-Amz-Security-Token: %s", credentials->session_token);
}
