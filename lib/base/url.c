#include "base/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <uriparser/Uri.h>

#include "base/text.h"

#define DELIMITERS ":/?@!$&'()*+,;="
enum { PORT_MAX = 65535 };

/* uriparser's result, with the text that it points into. */
struct parsed_uri {
	UriUriA uri;
	struct buf text;
};

static void parsed_uri_release(struct parsed_uri *parsed)
{
	uriFreeUriMembersA(&parsed->uri);
	buf_release(&parsed->text);
}

/* uriparser refuses what the RFC does not allow, so that is encoded here and decoded again by
 * copy_part. '%' is encoded too, which makes the round trip exact. */
static bool parse(struct parsed_uri *parsed, const char *text)
{
	struct buf *encoded = &parsed->text;
	size_t length = strlen(text), hash = strcspn(text, "#"), path = strcspn(text, "/?#");

	if (length > URL_MAX)
		return false;
	/* Brackets are delimiters only before the path, around an IPv6 address. */
	path = text_after(text + path, "//") ? path + 2 + strcspn(text + path + 2, "/?#") : 0;
	url_append_encoded(encoded, text, path, DELIMITERS "[]");
	url_append_encoded(encoded, text + path, hash - path, DELIMITERS);
	if (text[hash]) {
		buf_putc(encoded, '#');
		url_append_encoded(encoded, text + hash + 1, length - hash - 1, DELIMITERS);
	}
	return uriParseSingleUriA(&parsed->uri, buf_text(encoded), NULL) == URI_SUCCESS;
}

static char *copy_part(UriTextRangeA range)
{
	if (!range.first)
		return NULL;
	char *part = xstrndup(range.first, (size_t)(range.afterLast - range.first));

	uriUnescapeInPlaceA(part);
	return part;
}

static void copy_parts(struct url *url, const UriUriA *uri)
{
	AUTO_FREE char *host = copy_part(uri->hostText);
	bool has_brackets = uri->hostData.ip6 || uri->hostData.ipFuture.first;
	AUTO_BUF struct buf path = { 0 };

	if (uri->absolutePath || (host && uri->pathHead))
		buf_putc(&path, '/');
	for (const UriPathSegmentA *segment = uri->pathHead; segment; segment = segment->next) {
		AUTO_FREE char *name = copy_part(segment->text);

		buf_printf(&path, "%s%s", name ?: "", segment->next ? "/" : "");
	}
	*url = (struct url){ .scheme = copy_part(uri->scheme),
			     .userinfo = copy_part(uri->userInfo),
			     .host = has_brackets ? xasprintf("[%s]", host) : TAKE(host),
			     .port = copy_part(uri->portText),
			     .path = buf_detach(&path),
			     .query = copy_part(uri->query),
			     .fragment = copy_part(uri->fragment) };
}

bool url_parse(struct url *url, const char *text)
{
	AUTO(parsed_uri_release) struct parsed_uri parsed = { 0 };

	*url = (struct url){ 0 };
	if (!parse(&parsed, text))
		return false;
	copy_parts(url, &parsed.uri);
	return true;
}

bool url_resolve(struct url *url, const char *base, const char *reference)
{
	AUTO(parsed_uri_release) struct parsed_uri from = { 0 }, to = { 0 }, resolved = { 0 };

	*url = (struct url){ 0 };
	if (!parse(&from, base) || !parse(&to, reference) ||
	    uriAddBaseUriA(&resolved.uri, &to.uri, &from.uri) != URI_SUCCESS)
		return false;
	copy_parts(url, &resolved.uri);
	return true;
}

void url_release(struct url *url)
{
	free(url->scheme);
	free(url->userinfo);
	free(url->host);
	free(url->port);
	free(url->path);
	free(url->query);
	free(url->fragment);
	*url = (struct url){ 0 };
}

static void append_part(struct buf *out, const char *before, const char *part, const char *after)
{
	if (part)
		buf_printf(out, "%s%s%s", before, part, after);
}

char *url_format(const struct url *url)
{
	struct buf text = { 0 };

	append_part(&text, "", url->scheme, ":");
	buf_puts(&text, url->host ? "//" : "");
	append_part(&text, "", url->userinfo, "@");
	append_part(&text, "", url->host, "");
	append_part(&text, ":", url->port, "");
	append_part(&text, "", url->path, "");
	append_part(&text, "?", url->query, "");
	append_part(&text, "#", url->fragment, "");
	return buf_detach(&text);
}

bool url_is_http(const struct url *url)
{
	return url->scheme && url->host && *url->host &&
	       (strcasecmp(url->scheme, "http") == 0 || strcasecmp(url->scheme, "https") == 0);
}

int url_http_port(const struct url *url)
{
	if (!url->port)
		return strcasecmp(url->scheme, "https") == 0 ? 443 : 80;
	long port = strtol(url->port, NULL, 10);

	return port > 0 && port <= PORT_MAX ? (int)port : -1;
}

void url_extend_path(struct url *url, const char *suffix)
{
	AUTO_FREE char *old = url->path;
	size_t length = strlen(old);

	while (length > 0 && old[length - 1] == '/')
		length--;
	url->path = xasprintf("%.*s%s", (int)length, old, suffix);
}

void url_end_path_with(struct url *url, const char *suffix)
{
	url_extend_path(url, "");
	if (!text_equal(text_tail(url->path, strlen(suffix)), suffix))
		url_extend_path(url, suffix);
}

void url_extend_query(struct url *url, const char *parameters)
{
	if (!parameters)
		return;
	AUTO_FREE char *old = url->query;

	url->query = old ? xasprintf("%s&%s", old, parameters) : xstrdup(parameters);
}

void url_append_encoded(struct buf *out, const char *bytes, size_t length, const char *keep)
{
	for (size_t i = 0; i < length; i++) {
		unsigned char byte = (unsigned char)bytes[i];

		if (byte && byte < 0x80 &&
		    (isalnum(byte) || strchr("-._~", byte) || strchr(keep, byte)))
			buf_putc(out, (char)byte);
		else
			buf_printf(out, "%%%02X", byte);
	}
}

void url_append_decoded(struct buf *out, const char *text)
{
	AUTO_FREE char *bytes = xstrdup(text);
	const char *end = uriUnescapeInPlaceA(bytes);

	buf_append(out, bytes, (size_t)(end - bytes));
}
