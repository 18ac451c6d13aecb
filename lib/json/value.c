/* Reading and building trees. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistr.h>

#include "base/text.h"
#include "json/json.h"
#include "json/pool.h"

void json_release(cJSON **value)
{
	cJSON_Delete(TAKE(*value));
}

const cJSON *json_get(const cJSON *object, const char *key)
{
	const cJSON *field = key && json_type(object) == cJSON_Object ? object->child : NULL;

	/* The first byte rules out most keys, and each request looks up thousands. */
	while (field && !(field->string[0] == key[0] && strcmp(field->string, key) == 0))
		field = field->next;
	return field;
}

const char *json_string(const cJSON *value)
{
	return json_type(value) == cJSON_String ? value->valuestring : NULL;
}

const char *json_get_string(const cJSON *object, const char *key)
{
	return json_string(json_get(object, key));
}

const char *json_get_string_or(const cJSON *object, const char *key, const char *otherwise)
{
	const char *string = json_get_string(object, key);

	return string ? string : otherwise;
}

bool json_member_is(const cJSON *object, const char *key, const char *word)
{
	return text_equal(json_get_string(object, key), word);
}

bool json_get_bool(const cJSON *object, const char *key)
{
	return cJSON_IsTrue(json_get(object, key));
}

bool json_is_number(const cJSON *value)
{
	return cJSON_IsRaw(value);
}

double json_double(const cJSON *value, double otherwise)
{
	return json_is_number(value) ? strtod(value->valuestring, NULL) : otherwise;
}

int64_t json_integer(const cJSON *value, int64_t otherwise)
{
	char *end;

	if (!json_is_number(value))
		return otherwise;
	errno = 0;
	int64_t whole = strtoll(value->valuestring, &end, 10);

	if (*end == '\0')
		return errno ? otherwise : whole;
	double real = strtod(value->valuestring, NULL);
	bool is_exact = !errno && real > -0x1p53 && real < 0x1p53 && real == (double)(int64_t)real;

	return is_exact ? (int64_t)real : otherwise;
}

int64_t json_get_integer(const cJSON *object, const char *key, int64_t otherwise)
{
	return json_integer(json_get(object, key), otherwise);
}

void json_unpack(struct buf *out, const char *string)
{
	for (const char *nul; (nul = strstr(string, JSON_NUL)); string = nul + 2) {
		buf_append(out, string, (size_t)(nul - string));
		buf_putc(out, '\0');
	}
	buf_puts(out, string);
}

bool json_has_nul(const char *string)
{
	return strstr(string, JSON_NUL) != NULL;
}

static cJSON *adopt_string(struct buf *string)
{
	cJSON *value = cJSON_CreateNull();

	value->type = cJSON_String;
	value->valuestring = json_pool_adopt(buf_detach(string));
	return value;
}

cJSON *json_from_bytes(const char *bytes, size_t length)
{
	AUTO_BUF struct buf string = { 0 };

	for (size_t at = 0; at < length;) {
		const char *start = bytes + at;
		size_t run = strnlen(start, length - at);
		const char *bad;

		at += run;
		while ((bad = (const char *)u8_check((const uint8_t *)start, run))) {
			buf_append(&string, start, (size_t)(bad - start));
			buf_puts(&string, UTF8_REPLACEMENT);
			run -= (size_t)(bad + 1 - start);
			start = bad + 1;
		}
		buf_append(&string, start, run);
		if (at++ < length)
			buf_puts(&string, JSON_NUL);
	}
	return adopt_string(&string);
}

cJSON *json_add(cJSON *to, const char *key, cJSON *value)
{
	if (key)
		cJSON_AddItemToObject(to, key, value);
	else
		cJSON_AddItemToArray(to, value);
	return value;
}

cJSON *json_add_copy(cJSON *to, const char *key, const cJSON *value)
{
	return json_add(to, key, cJSON_Duplicate(value, true));
}

cJSON *json_add_borrowed(cJSON *to, const char *key, const cJSON *value)
{
	if (!value)
		return NULL;
	cJSON *reference = cJSON_CreateNull();

	reference->type = json_type(value) | cJSON_IsReference;
	reference->child = value->child;
	reference->valuestring = value->valuestring;
	return json_add(to, key, reference);
}

cJSON *json_add_string(cJSON *to, const char *key, const char *string)
{
	return string ? json_add(to, key, cJSON_CreateString(string)) : NULL;
}

cJSON *json_add_buf(cJSON *to, const char *key, struct buf *string)
{
	return json_add(to, key, adopt_string(string));
}

cJSON *json_add_integer(cJSON *to, const char *key, int64_t number)
{
	char text[24];

	snprintf(text, sizeof text, "%" PRId64, number);
	return json_add(to, key, cJSON_CreateRaw(text));
}

cJSON *json_add_double(cJSON *to, const char *key, double number)
{
	char text[32];

	snprintf(text, sizeof text, "%.12g", number);
	return json_add(to, key,
			__builtin_isfinite(number) ? cJSON_CreateRaw(text) : cJSON_CreateNull());
}

cJSON *json_add_bool(cJSON *to, const char *key, bool truth)
{
	return json_add(to, key, cJSON_CreateBool(truth));
}

cJSON *json_add_object(cJSON *to, const char *key)
{
	return json_add(to, key, cJSON_CreateObject());
}

cJSON *json_add_array(cJSON *to, const char *key)
{
	return json_add(to, key, cJSON_CreateArray());
}

cJSON *json_take(cJSON *object, const char *key)
{
	return cJSON_IsObject(object) ? cJSON_DetachItemFromObjectCaseSensitive(object, key) : NULL;
}

void json_remove(cJSON *object, const char *key)
{
	cJSON_Delete(json_take(object, key));
}

cJSON *json_set(cJSON *object, const char *key, cJSON *value)
{
	json_remove(object, key);
	return json_add(object, key, value);
}
