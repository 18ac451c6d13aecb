#include "mcp/content.h"

#include <inttypes.h>

#include "base/text.h"
#include "event/event.h"
#include "schema/instance.h"

/* In base64, as providers count it. */
#define IMAGE_MAX ((size_t)5000000)
enum { IMAGES_MAX = 8, SIGNATURE_BYTES = 12 };

static const char base64_digits[] =
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/* By its bytes, not its label: a provider refuses the whole request over one bad image. */
static const char *encoded_image_type(const struct buf *data)
{
	size_t digits = strspn(data->data, base64_digits);
	size_t padding = strspn(data->data + digits, "=");
	unsigned char signature[SIGNATURE_BYTES];
	size_t length = 0;
	unsigned bits = 0, held = 0;

	if (digits + padding != data->length || padding > 2 || data->length % 4 != 0)
		return NULL;
	for (size_t i = 0; i < digits && length < sizeof signature; i++) {
		bits = bits << 6 | (unsigned)(strchr(base64_digits, data->data[i]) - base64_digits);
		held += 6;
		if (held >= 8)
			signature[length++] = (unsigned char)(bits >> (held -= 8));
	}
	return image_media_type(signature, length);
}

/* Returns why it cannot be passed on, or NULL. */
static const char *add_image(struct outcome *outcome, const char *encoded)
{
	AUTO_BUF struct buf data = { 0 };

	/* Some encoders wrap their lines, and some do not pad. */
	do {
		size_t length = strcspn(encoded, "\r\n");

		buf_append(&data, encoded, length);
		encoded += length;
	} while (*encoded++);
	while (data.length % 4 >= 2)
		buf_putc(&data, '=');
	const char *type = encoded_image_type(&data);

	if (!type)
		return "it is not text or a PNG, JPEG, GIF or WebP image";
	if (data.length > IMAGE_MAX)
		return "it is too large for a model";
	if (cJSON_GetArraySize(outcome->emitted) == IMAGES_MAX)
		return "there are too many images";
	outcome->emitted = outcome->emitted ?: cJSON_CreateArray();
	cJSON *image = json_add(outcome->emitted, NULL, event_new("image"));

	json_add_string(image, "media_type", type);
	json_add_buf(image, "data", &data);
	return NULL;
}

static void start_line(struct buf *text)
{
	if (text->length > 0 && text->data[text->length - 1] != '\n')
		buf_putc(text, '\n');
}

static void take_bytes(struct outcome *outcome, struct buf *text, const char *what,
		       const cJSON *part, const char *member)
{
	const char *obstacle = add_image(outcome, json_get_string_or(part, member, ""));

	if (!obstacle)
		return;
	start_line(text);
	buf_printf(text, "[%s (%s) is left out: %s]", what,
		   json_get_string_or(part, "mimeType", "of no stated type"), obstacle);
}

static void take_link(struct buf *text, const cJSON *link)
{
	const char *description = json_get_string(link, "description");

	buf_printf(text, "[link: %s %s%s%s]", json_get_string_or(link, "name", ""),
		   json_get_string_or(link, "uri", ""), description ? ": " : "", description ?: "");
}

static void take_part(struct outcome *outcome, struct buf *text, const cJSON *part)
{
	const char *type = json_get_string_or(part, "type", "");
	const cJSON *resource = json_get(part, "resource");
	const char *uri = json_get_string_or(resource, "uri", "a resource");

	if (text_equal(type, "image") || text_equal(type, "audio")) {
		take_bytes(outcome, text, type, part, "data");
		return;
	}
	if (json_get(resource, "blob")) {
		take_bytes(outcome, text, uri, resource, "blob");
		return;
	}
	start_line(text);
	if (text_equal(type, "text") && json_get_string(part, "text"))
		buf_puts(text, json_get_string(part, "text"));
	else if (json_get_string(resource, "text"))
		buf_printf(text, "[%s]\n%s", uri, json_get_string(resource, "text"));
	else if (text_equal(type, "resource_link"))
		take_link(text, part);
	else
		json_write(text, part);
}

static void write_text(struct outcome *outcome, const struct mcp_server *server,
		       const struct buf *text)
{
	AUTO_BUF struct buf bytes = { 0 };
	struct error why;

	json_unpack(&bytes, buf_text(text));
	mcp_config_mask(&bytes, server->config, outcome->state == OUTCOME_ERROR);
	checkout_secrets_mask(server->secrets, &bytes);
	if (outcome_write(outcome, buf_text(&bytes), bytes.length, &why) < 0)
		outcome_fail(outcome, "%s", why.text);
}

/* The value of an object's only field, in which SDKs wrap a result that is no object; or NULL. */
static const cJSON *unwrap(const cJSON *value)
{
	return cJSON_IsObject(value) && value->child && !value->child->next ? value->child : NULL;
}

static bool part_holds(const cJSON *part, const cJSON *value)
{
	const char *text = json_get_string(part, "text");

	if (instance_equal(part, value) || text_equal(text, json_string(value)))
		return true;
	AUTO_JSON cJSON *parsed =
		text ? json_parse(text, strlen(text), JSON_STRICT, &(struct error){ 0 }) : NULL;

	return parsed && instance_equal(parsed, value);
}

/* Whether one part holds the value, or each part one of its items. */
static bool parts_hold(const cJSON *parts, const cJSON *value)
{
	const cJSON *item = cJSON_IsArray(value) ? value->child : NULL;

	JSON_EACH(part, parts) {
		if (part_holds(part, value))
			return true;
		if (item && part_holds(part, item) && !(item = item->next))
			return true;
	}
	return false;
}

/* Text is meant to repeat the structured content, but some servers give only a summary. */
static bool adds_data(const cJSON *structured, const cJSON *parts)
{
	const cJSON *inner = unwrap(structured);

	return structured && !cJSON_IsNull(structured) && !parts_hold(parts, structured) &&
	       !(inner && parts_hold(parts, inner));
}

void content_take_result(struct outcome *outcome, const struct mcp_server *server,
			 const cJSON *result)
{
	const cJSON *parts = json_get(result, "content");
	const cJSON *structured = json_get(result, "structuredContent");
	AUTO_BUF struct buf text = { 0 };

	outcome->state = json_get_bool(result, "isError") ? OUTCOME_ERROR : OUTCOME_OK;
	buf_puts(&text, json_string(parts) ?: "");
	JSON_EACH(part, parts)
		take_part(outcome, &text, part);
	if (adds_data(structured, parts)) {
		start_line(&text);
		json_write(&text, structured);
	}
	write_text(outcome, server, &text);
}

void content_take_error(struct outcome *outcome, const struct mcp_server *server,
			const cJSON *error)
{
	const cJSON *data = json_get(error, "data");
	AUTO_BUF struct buf text = { 0 };

	outcome->state = OUTCOME_ERROR;
	buf_printf(&text, "MCP error %" PRId64 ": %s", json_get_integer(error, "code", 0),
		   json_get_string_or(error, "message", ""));
	if (data && !cJSON_IsNull(data)) {
		start_line(&text);
		json_write(&text, data);
	}
	write_text(outcome, server, &text);
}

cJSON *content_build(struct outcome *outcome)
{
	AUTO_JSON cJSON *text = outcome_text(outcome);

	if (!outcome->emitted)
		return TAKE(text);
	if (json_string(text)[0]) {
		cJSON *part = event_new("text");

		json_add(part, "text", TAKE(text));
		cJSON_InsertItemInArray(outcome->emitted, 0, part);
	}
	return TAKE(outcome->emitted);
}
