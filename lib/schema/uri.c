#include "schema/uri.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/text.h"
#include "json/json.h"

/* Where each part of a URI ends. A part that is absent ends where the one before it does. */
struct ends {
	size_t scheme, host, path, query;
};

static struct ends split(const char *uri)
{
	size_t first = strcspn(uri, ":/?#");
	struct ends ends = { .scheme = first > 0 && uri[first] == ':' ? first + 1 : 0 };

	ends.host = ends.scheme;
	if (text_after(uri + ends.host, "//"))
		ends.host += 2 + strcspn(uri + ends.host + 2, "/?#");
	ends.path = ends.host + strcspn(uri + ends.host, "?#");
	ends.query = ends.path + strcspn(uri + ends.path, "#");
	return ends;
}

/* Appends a path to the one that starts at out->data[root], obeying "." and "..". */
static void append_path(struct buf *out, size_t root, const char *path, const char *end)
{
	while (path < end) {
		size_t length = strcspn(path, "/?#");
		size_t with_slash = length + (path[length] == '/');

		if (length == 2 && text_after(path, "..")) {
			size_t keep = out->length - (out->length > root + 1);

			while (keep > root && out->data[keep - 1] != '/')
				keep--;
			buf_truncate(out, keep);
		} else if (length != 1 || *path != '.') {
			buf_append(out, path, with_slash);
		}
		path += with_slash;
	}
}

char *uri_resolve(const char *base, const char *reference)
{
	struct ends in_base = split(base), own = split(reference);
	struct buf uri = { 0 };

	if (own.path == 0) {
		buf_append(&uri, base, own.query ? in_base.path : in_base.query);
	} else {
		if (own.scheme == 0)
			buf_append(&uri, base, own.host ? in_base.scheme : in_base.host);
		buf_append(&uri, reference, own.host);
		size_t root = uri.length;

		if (own.host == 0 && *reference != '/') {
			const char *path = base + in_base.host;
			const char *slash = memrchr(path, '/', in_base.path - in_base.host);

			if (slash)
				buf_append(&uri, path, (size_t)(slash + 1 - path));
			else if (in_base.host > in_base.scheme)
				buf_putc(&uri, '/');
		}
		append_path(&uri, root, reference + own.host, reference + own.path);
	}
	buf_append(&uri, reference + own.path, own.query - own.path);
	return uri.data;
}

char *uri_fragment(const char *reference)
{
	const char *hash = strchr(reference, '#');

	return uri_decode(hash ? hash + 1 : "");
}

char *uri_relative(const char *from, const char *to)
{
	struct ends ends = split(from);
	size_t shared = ends.host;
	struct buf path = { 0 };

	if (split(to).host != ends.host || strncmp(from, to, ends.host) != 0)
		return NULL;
	for (size_t i = shared; i < ends.path && from[i] == to[i]; i++)
		if (from[i] == '/')
			shared = i + 1;
	buf_puts(&path, "./");
	for (size_t i = shared; i < ends.path; i++)
		if (from[i] == '/')
			buf_puts(&path, "../");
	buf_puts(&path, to + shared + (to[shared] == '/'));
	return path.data;
}

char *uri_decode(const char *text)
{
	struct buf out = { 0 };

	for (; *text; text++) {
		if (*text != '%' || !isxdigit((unsigned char)text[1]) ||
		    !isxdigit((unsigned char)text[2])) {
			buf_putc(&out, *text);
			continue;
		}
		char byte = (char)strtol((char[]){ text[1], text[2], '\0' }, NULL, 16);

		buf_puts(&out, byte ? (char[]){ byte, '\0' } : JSON_NUL);
		text += 2;
	}
	return buf_detach(&out);
}

void uri_append_encoded(struct buf *out, const char *text)
{
	AUTO_BUF struct buf bytes = { 0 };

	json_unpack(&bytes, text);
	for (size_t i = 0; i < bytes.length; i++) {
		unsigned char byte = (unsigned char)bytes.data[i];

		if (byte && byte < 0x80 && (isalnum(byte) || strchr("/-._~!$&'()*+,;=:@", byte)))
			buf_putc(out, (char)byte);
		else
			buf_printf(out, "%%%02X", byte);
	}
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
