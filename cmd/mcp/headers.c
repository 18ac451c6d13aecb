#include "mcp/headers.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>

#include "base/text.h"

#define MARK "x-mcp-header"
#define ENCODED_START "=?base64?"
#define ENCODED_END "?="
/* What JavaScript holds exactly. */
#define SAFE_INTEGER_MAX ((INT64_C(1) << 53) - 1)

bool headers_name_is_valid(const char *text)
{
	for (const char *at = text; *at; at++)
		if (!isalnum((unsigned char)*at) && !strchr("!#$%&'*+-.^_`|~", *at))
			return false;
	return *text;
}

static bool needs_encoding(const char *text, size_t length)
{
	if (length == 0 || isblank((unsigned char)text[0]) ||
	    isblank((unsigned char)text[length - 1]))
		return true;
	for (size_t i = 0; i < length; i++)
		if (!isprint((unsigned char)text[i]) && text[i] != '\t')
			return true;
	return text_after(text, ENCODED_START) &&
	       text_equal(text + length - strlen(ENCODED_END), ENCODED_END);
}

static void add_text(struct strings *headers, const char *name, const char *string)
{
	AUTO_BUF struct buf text = { 0 }, encoded = { 0 };

	json_unpack(&text, string);
	if (!needs_encoding(buf_text(&text), text.length)) {
		strings_addf(headers, "%s: %s", name, text.data);
		return;
	}
	text_append_base64(&encoded, text.data, text.length);
	strings_addf(headers, "%s: " ENCODED_START "%s" ENCODED_END, name, buf_text(&encoded));
}

void headers_add_standard(struct strings *headers, const cJSON *message)
{
	const char *method = json_get_string(message, "method");
	const char *name = json_get_string(json_get(message, "params"), "name");

	if (method)
		add_text(headers, "Mcp-Method", method);
	if (name)
		add_text(headers, "Mcp-Name", name);
}

static int check_mark(const cJSON *schema, struct strings *seen, struct error *why)
{
	const char *name = json_get_string_or(schema, MARK, "");
	const char *type = json_get_string(schema, "type");

	if (!headers_name_is_valid(name))
		return error_set(why, FAULT_BAD_SCHEMA, "an " MARK " is no header's name");
	if (!text_equal(type, "string") && !text_equal(type, "integer") &&
	    !text_equal(type, "boolean"))
		return error_set(why, FAULT_BAD_SCHEMA,
				 "the " MARK " %s is not on a string, integer or boolean", name);
	for (size_t i = 0; i < seen->count; i++)
		if (strcasecmp(seen->items[i], name) == 0)
			return error_set(why, FAULT_BAD_SCHEMA, "the " MARK " %s is used twice",
					 name);
	strings_add(seen, name);
	return 0;
}

static bool holds_data(const char *keyword)
{
	return text_equal(keyword, "const") || text_equal(keyword, "default") ||
	       text_equal(keyword, "enum") || text_equal(keyword, "examples");
}

/* Only a property that `properties` alone leads to may be marked. */
enum schema_position { AT_ROOT, AT_PROPERTY, AT_OTHER };

static int check(const cJSON *schema, enum schema_position position, struct strings *seen,
		 struct error *why)
{
	if (json_get(schema, MARK) && position != AT_PROPERTY)
		return error_set(why, FAULT_BAD_SCHEMA, "an " MARK " is not on a plain property");
	if (json_get(schema, MARK) && check_mark(schema, seen, why) < 0)
		return -1;
	JSON_EACH(property, json_get(schema, "properties"))
		if (check(property, position == AT_OTHER ? position : AT_PROPERTY, seen, why) < 0)
			return -1;
	JSON_EACH(member, schema)
		if (!text_equal(member->string, "properties") && !holds_data(member->string) &&
		    check(member, AT_OTHER, seen, why) < 0)
			return -1;
	return 0;
}

int headers_check_schema(const cJSON *schema, struct error *why)
{
	AUTO_STRINGS struct strings seen = { 0 };

	return check(schema, AT_ROOT, &seen, why);
}

static void add_argument(struct strings *headers, const char *mark, const cJSON *value)
{
	AUTO_FREE char *name = xasprintf("Mcp-Param-%s", mark);
	int64_t integer = json_integer(value, INT64_MAX);

	if (cJSON_IsString(value))
		add_text(headers, name, json_string(value));
	else if (cJSON_IsBool(value))
		add_text(headers, name, cJSON_IsTrue(value) ? "true" : "false");
	else if (integer >= -SAFE_INTEGER_MAX && integer <= SAFE_INTEGER_MAX)
		strings_addf(headers, "%s: %" PRId64, name, integer);
}

void headers_add_arguments(struct strings *headers, const cJSON *schema, const cJSON *arguments)
{
	const cJSON *properties = json_get(schema, "properties");

	JSON_EACH(property, cJSON_IsObject(properties) ? properties : NULL) {
		const cJSON *value = json_get(arguments, property->string);
		const char *mark = json_get_string(property, MARK);

		if (mark)
			add_argument(headers, mark, value);
		else if (cJSON_IsObject(value))
			headers_add_arguments(headers, property, value);
	}
}
