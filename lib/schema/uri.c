#include "schema/uri.h"

#include "base/text.h"
#include "base/url.h"
#include "json/json.h"

char *uri_resolve(const char *base, const char *reference)
{
	AUTO_FREE char *address = xstrndup(reference, strcspn(reference, "#"));
	AUTO_URL struct url url;

	/* An identifier that is no URI can still be referred to by the same text. */
	return url_resolve(&url, base, address) ? url_format(&url) : TAKE(address);
}

char *uri_fragment(const char *reference)
{
	const char *hash = strchr(reference, '#');

	return uri_decode(hash ? hash + 1 : "");
}

/* Returns the URI up to its path, and sets *rest to what follows. NULL if it is no URI. */
static char *split_at_path(const char *uri, const char **rest)
{
	AUTO_URL struct url url;

	if (!url_parse(&url, uri))
		return NULL;
	char *start = url_format(&(struct url){ url.scheme, url.userinfo, url.host, url.port });

	*rest = uri + strlen(start);
	return start;
}

char *uri_relative(const char *from, const char *to)
{
	AUTO_FREE char *from_server = split_at_path(from, &from);
	AUTO_FREE char *to_server = split_at_path(to, &to);
	size_t length = strcspn(from, "?"), shared = 0;
	struct buf path = { 0 };

	if (!text_equal(from_server, to_server))
		return NULL;
	for (size_t i = 0; i < length && from[i] == to[i]; i++)
		if (from[i] == '/')
			shared = i + 1;
	buf_puts(&path, "./");
	for (size_t i = shared; i < length; i++)
		if (from[i] == '/')
			buf_puts(&path, "../");
	buf_puts(&path, to + shared + (to[shared] == '/'));
	return path.data;
}

char *uri_decode(const char *text)
{
	AUTO_BUF struct buf bytes = { 0 };
	struct buf out = { 0 };

	url_append_decoded(&bytes, text);
	for (size_t i = 0; i < bytes.length; i++)
		buf_puts(&out, bytes.data[i] ? (char[]){ bytes.data[i], '\0' } : JSON_NUL);
	return buf_detach(&out);
}

void uri_append_encoded(struct buf *out, const char *text)
{
	AUTO_BUF struct buf bytes = { 0 };

	json_unpack(&bytes, text);
	url_append_encoded(out, bytes.data, bytes.length, "/!$&'()*+,;=:@");
}

void pointer_append(struct buf *out, const char *name)
{
	buf_putc(out, '/');
	for (;;) {
		size_t run = strcspn(name, "~/");

		buf_append(out, name, run);
		if (!name[run])
			return;
		buf_puts(out, name[run] == '~' ? "~0" : "~1");
		name += run + 1;
	}
}

void pointer_next(const char **pointer, struct buf *name)
{
	const char *at = *pointer + 1;

	buf_truncate(name, 0);
	for (; *at && *at != '/'; at++) {
		if (*at == '~' && (at[1] == '0' || at[1] == '1'))
			buf_putc(name, *++at == '0' ? '~' : '/');
		else
			buf_putc(name, *at);
	}
	*pointer = at;
}
