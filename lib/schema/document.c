/* Finding and reading the documents of a schema. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "json/locate.h"
#include "json/saved.h"
#include "schema/registry.h"
#include "schema/uri.h"

#define DOCUMENTS_MAX 10000

struct document *document_from_json(struct registry *registry, const cJSON *json, const char *uri)
{
	struct document *document = xcalloc(1, sizeof *document);

	document->json = json;
	document->uri = xstrdup(uri);
	*PUSH(registry->documents, registry->document_count) = document;
	return document;
}

static struct document *read_file(struct registry *registry, const char *path, const char *uri,
				  struct error *why)
{
	AUTO_BUF struct buf text = { 0 };
	cJSON *json = NULL;

	if (file_read_text(path, &text, JSON_FILE_MAX, why) == 0 &&
	    !(json = json_parse(text.data, text.length, JSON_STRICT, why))) {
		if (json_is_yaml(path, buf_text(&text)))
			error_set(why, FAULT_BAD_SCHEMA, JSON_NOT_YAML);
		error_prefix(why, "%s", file_label(path));
	}
	if (!json) {
		error_recast(why, FAULT_BAD_SCHEMA);
		return NULL;
	}
	struct document *document = document_from_json(registry, json, uri);

	document->owned = json;
	document->name = xstrdup(file_label(path));
	document->text = buf_detach(&text);
	return document;
}

struct document *document_from_file(struct registry *registry, const char *path, struct error *why)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	AUTO_FREE char *dir = xasprintf("%.*s.", (int)(name - path), path);
	AUTO_FREE char *resolved = realpath(dir, NULL);
	AUTO_BUF struct buf uri = { 0 };

	if (!resolved) {
		error_sys(why, FAULT_BAD_SCHEMA, "%s", path);
		return NULL;
	}
	buf_puts(&uri, "file://");
	uri_append_encoded(&uri, text_equal(resolved, "/") ? "" : resolved);
	buf_putc(&uri, '/');
	uri_append_encoded(&uri, name);
	return read_file(registry, path, uri.data, why);
}

static bool has_parent_segment(const char *path)
{
	AUTO_FREE char *framed = xasprintf("/%s/", path);

	return strstr(framed, "/../") != NULL;
}

/* Maps a URI by the longest --resolve prefix that fits. A path with ".." is refused, so that a
 * schema cannot read files outside that prefix's directory. */
static char *path_by_prefix(const struct registry *registry, const char *uri)
{
	const char *dir = NULL;
	size_t longest = 0;

	for (size_t i = 0; i < registry->resolve.count; i++) {
		const char *rule = registry->resolve.items[i];
		size_t length = strcspn(rule, "=");

		if (rule[length] && length >= longest && strncmp(uri, rule, length) == 0) {
			dir = rule + length + 1;
			longest = length;
		}
	}
	if (!dir)
		return NULL;
	AUTO_FREE char *rest = uri_decode(uri + longest + (uri[longest] == '/'));
	bool needs_slash = *rest && *dir && dir[strlen(dir) - 1] != '/';

	return has_parent_segment(rest) ? NULL :
					  xasprintf("%s%s%s", dir, needs_slash ? "/" : "", rest);
}

/* A file that calls itself https://example.com/a.json has https://example.com/b.json beside it. */
static char *path_beside(const struct document *document, const char *uri)
{
	if (!document->text || !document->resource)
		return NULL;
	AUTO_FREE char *relative = uri_relative(document->resource->uri, uri);
	AUTO_FREE char *decoded = relative ? uri_decode(relative + strlen("./")) : NULL;
	const char *slash = strrchr(document->name, '/');
	int dir_length = slash ? (int)(slash + 1 - document->name) : 0;

	return decoded ? xasprintf("%.*s%s", dir_length, document->name, decoded) : NULL;
}

static char *local_path(const struct registry *registry, const char *uri,
			const struct resource *from)
{
	char *path = path_by_prefix(registry, uri);

	if (path || !registry->reads_files)
		return path;
	if (text_after(uri, "file:///"))
		return uri_decode(uri + strlen("file://"));
	return from ? path_beside(from->document, uri) : NULL;
}

static void explain_absence(const char *uri, struct error *why)
{
	if (text_after(uri, URI_OF_MEMORY) || text_after(uri, "file:"))
		error_set(why, FAULT_BAD_SCHEMA,
			  "%s cannot be read: this schema may not refer to files",
			  text_after(uri, URI_OF_MEMORY) ?: uri);
	else
		error_set(
			why, FAULT_BAD_SCHEMA,
			"%s is not here, and nothing is fetched; refer to a file beside the schema, "
			"or give agent-validate --resolve URI-PREFIX=DIR",
			uri);
}

static struct document *fetch_file(struct registry *registry, const char *uri,
				   const struct resource *from, struct error *why)
{
	AUTO_FREE char *path = local_path(registry, uri, from);
	/* An identifier often lacks the extension that its file has. */
	AUTO_FREE char *extended = path ? xasprintf("%s.json", path) : NULL;
	struct stat status;

	if (!path) {
		explain_absence(uri, why);
		return NULL;
	}
	if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && !text_equal(path, "-"))
		return read_file(registry, path, uri, why);
	if (stat(extended, &status) == 0 && S_ISREG(status.st_mode))
		return read_file(registry, extended, uri, why);
	const char *cause = stat(path, &status) < 0 ? strerror(errno) : "not a regular file";

	if (text_after(uri, "file:"))
		error_set(why, FAULT_BAD_SCHEMA, "%s: %s", path, cause);
	else
		error_set(why, FAULT_BAD_SCHEMA, "%s is never fetched, and its local copy %s: %s",
			  uri, path, cause);
	return NULL;
}

struct document *document_fetch(struct registry *registry, const char *uri,
				const struct resource *from, struct error *why)
{
	const char *text = dialect_official_metaschema(uri);

	if (registry->is_closed) {
		error_set(why, FAULT_BAD_SCHEMA, "%s is no part of the schema", uri);
		return NULL;
	}
	if (registry->document_count >= DOCUMENTS_MAX) {
		error_set(why, FAULT_BAD_SCHEMA, "the schema has more than the limit of %d files",
			  DOCUMENTS_MAX);
		return NULL;
	}
	if (!text)
		return fetch_file(registry, uri, from, why);
	cJSON *json = json_parse(text, strlen(text), JSON_STRICT, why);
	struct document *document = document_from_json(registry, json, uri);

	document->owned = json;
	document->name = xstrdup(uri);
	document->is_official = true;
	return document;
}

/* Appends the pointer to a value somewhere inside another, if it is there. */
static bool find_pointer(struct buf *pointer, const cJSON *inside, const cJSON *value)
{
	size_t length = pointer->length, index = 0;

	if (inside == value)
		return true;
	JSON_EACH(member, inside) {
		if (cJSON_IsObject(inside))
			pointer_append(pointer, member->string);
		else
			buf_printf(pointer, "/%zu", index++);
		if (find_pointer(pointer, member, value))
			return true;
		buf_truncate(pointer, length);
	}
	return false;
}

int document_locate_error(const struct document *document, const cJSON *value, struct error *why)
{
	AUTO_BUF struct buf pointer = { 0 };
	size_t line;

	find_pointer(&pointer, document->json, value);
	error_prefix(why, "%s", pointer.length ? pointer.data : "(root)");
	if (document->text) {
		json_find_lines(document->text, document->json, &value, &line, 1);
		error_prefix(why, "%s:%zu", document->name, line);
	} else if (document->name) {
		error_prefix(why, "%s", document->name);
	}
	return error_recast(why, FAULT_BAD_SCHEMA);
}
