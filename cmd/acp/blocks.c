#include "acp/blocks.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"

char *block_absolute_path(const char *path, const char *workspace)
{
	return text_equal(path, ".") ? xstrdup(workspace) :
				       path_join(workspace, text_after(path, "./") ?: path);
}

/* The path that the model's tools would use. A fragment, which editors use for lines, is kept. */
static cJSON *name_of_uri(const char *uri, const char *workspace)
{
	const char *encoded = text_after(uri, "file://localhost/") ?: text_after(uri, "file:///");
	AUTO_BUF struct buf path = { 0 };

	if (!encoded)
		return cJSON_CreateString(uri);
	buf_putc(&path, '/');
	for (const char *at = encoded; *at; at++) {
		char byte = *at;

		if (byte == '%' && isxdigit((unsigned char)at[1]) &&
		    isxdigit((unsigned char)at[2])) {
			byte = (char)strtol((char[]){ at[1], at[2], '\0' }, NULL, 16);
			at += 2;
		}
		buf_putc(&path, byte);
	}
	const char *below = text_after(path.data, workspace);
	size_t skipped = below && below[0] == '/' && below[1] ? strlen(workspace) + 1 : 0;

	return json_from_bytes(path.data + skipped, path.length - skipped);
}

static cJSON *uri_of_name(const char *name, const char *workspace)
{
	AUTO_FREE char *path = block_absolute_path(name, workspace);
	AUTO_BUF struct buf uri = { 0 };

	if (strstr(name, "://"))
		return cJSON_CreateString(name);
	buf_puts(&uri, "file://");
	for (const unsigned char *at = (unsigned char *)path; *at; at++)
		buf_printf(&uri, isalnum(*at) || strchr("/-._~#:", *at) ? "%c" : "%%%02X", *at);
	return cJSON_CreateString(uri.data);
}

static cJSON *typed(const char *type)
{
	cJSON *object = cJSON_CreateObject();

	json_add_string(object, "type", type);
	return object;
}

cJSON *block_text(const char *text)
{
	cJSON *block = typed("text");

	json_add_string(block, "text", text);
	return block;
}

cJSON *block_verbatim(const char *text)
{
	size_t width = 3, length = strlen(text);
	AUTO_BUF struct buf fence = { 0 };

	for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
		width = MAX(width, strspn(at, "`") + 1);
	while (fence.length < width)
		buf_putc(&fence, '`');
	AUTO_FREE char *fenced =
		xasprintf("%s\n%s%s%s", fence.data, text,
			  length > 0 && text[length - 1] == '\n' ? "" : "\n", fence.data);

	return block_text(fenced);
}

/* A provider would refuse an image of another type, and so every later turn of the session. */
static bool is_readable_image(const char *media_type)
{
	static const char *const types[] = { "image/png", "image/jpeg", "image/gif", "image/webp" };

	for (size_t i = 0; i < COUNT_OF(types); i++)
		if (text_equal(media_type, types[i]))
			return true;
	return false;
}

static cJSON *image_part(const char *media_type, const char *data, struct error *why)
{
	static const char base64[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";

	if (!is_readable_image(media_type)) {
		error_set(why, FAULT_BAD_INPUT,
			  "a model reads text and PNG, JPEG, GIF or WebP images, not %.80s",
			  media_type ?: "data without a mimeType");
		return NULL;
	}
	if (!data || !*data || data[strspn(data, base64)]) {
		error_set(why, FAULT_BAD_INPUT, "an image's data must be base64");
		return NULL;
	}
	cJSON *part = typed("image");

	json_add_string(part, "media_type", media_type);
	json_add_string(part, "data", data);
	return part;
}

static cJSON *link_part(const char *uri, const char *workspace)
{
	AUTO_JSON cJSON *name = name_of_uri(uri, workspace);
	AUTO_FREE char *mention = xasprintf("`%s`", json_string(name));

	return block_text(mention);
}

static cJSON *part_of_block(const cJSON *block, const char *workspace, struct error *why)
{
	const char *type = json_get_string(block, "type");
	const cJSON *resource = text_equal(type, "resource") ? json_get(block, "resource") : NULL;

	if (text_equal(type, "text") && json_get_string(block, "text"))
		return block_text(json_get_string(block, "text"));
	if (text_equal(type, "resource_link") && json_get_string(block, "uri"))
		return link_part(json_get_string(block, "uri"), workspace);
	if (text_equal(type, "image"))
		return image_part(json_get_string(block, "mimeType"),
				  json_get_string(block, "data"), why);
	if (json_get_string(resource, "blob"))
		return image_part(json_get_string(resource, "mimeType"),
				  json_get_string(resource, "blob"), why);
	if (!json_get_string(resource, "uri") || !json_get_string(resource, "text")) {
		error_set(why, FAULT_BAD_INPUT,
			  "expected a whole text, image, resource_link or resource block");
		return NULL;
	}
	cJSON *part = typed("file");

	json_add(part, "name", name_of_uri(json_get_string(resource, "uri"), workspace));
	json_add_copy(part, "text", json_get(resource, "text"));
	return part;
}

cJSON *blocks_to_parts(const cJSON *blocks, const char *workspace, struct error *why)
{
	AUTO_JSON cJSON *parts = cJSON_CreateArray();
	bool says_something = false;
	size_t index = 0;

	JSON_EACH(block, cJSON_IsArray(blocks) ? blocks : NULL) {
		AUTO_JSON cJSON *part = part_of_block(block, workspace, why);

		if (!part) {
			error_prefix(why, "prompt[%zu]", index);
			return NULL;
		}
		index++;
		/* Editors put blanks between mentions, and some providers refuse a blank part. */
		if (json_member_is(part, "type", "text") &&
		    text_is_blank(json_get_string(part, "text")))
			continue;
		json_add(parts, NULL, TAKE(part));
		says_something = true;
	}
	if (!says_something)
		error_set(why, FAULT_BAD_INPUT,
			  "\"prompt\" must be a list of blocks that says what is to be done");
	return says_something ? TAKE(parts) : NULL;
}

static cJSON *block_of_part(const cJSON *part, const char *workspace)
{
	const char *type = json_get_string(part, "type");

	if (text_equal(type, "image")) {
		cJSON *block = typed("image");

		json_add_string(block, "mimeType", json_get_string_or(part, "media_type", ""));
		json_add_string(block, "data", json_get_string_or(part, "data", ""));
		return block;
	}
	if (!text_equal(type, "file"))
		return block_text(json_get_string_or(part, "text", ""));
	cJSON *block = typed("resource"), *resource = json_add_object(block, "resource");

	json_add(resource, "uri", uri_of_name(json_get_string_or(part, "name", ""), workspace));
	json_add_string(resource, "text", json_get_string_or(part, "text", ""));
	return block;
}

cJSON *blocks_from_content(const cJSON *content, const char *workspace)
{
	cJSON *blocks = cJSON_CreateArray();

	if (json_string(content) && *json_string(content))
		json_add(blocks, NULL, block_text(json_string(content)));
	JSON_EACH(part, content)
		json_add(blocks, NULL, block_of_part(part, workspace));
	return blocks;
}
