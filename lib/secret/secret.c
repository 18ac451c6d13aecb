#include "secret/secret.h"

#include <stdlib.h>
#include <string.h>

enum { REAL_KEY_MIN = 16, MASKED_KEY_MIN = 4 };

const char *secret_if_real(const char *key)
{
	if (!key || strlen(key) < REAL_KEY_MIN || strcasestr(key, "no-key") ||
	    strcasestr(key, "not-needed"))
		return NULL;
	return key;
}

void secret_mask(struct buf *text, size_t from, const char *key)
{
	size_t length = key ? strlen(key) : 0;

	if (length < MASKED_KEY_MIN || from >= text->length)
		return;
	const char *rest = text->data + from, *end = text->data + text->length, *found;
	AUTO_BUF struct buf masked = { 0 };

	for (; (found = memmem(rest, (size_t)(end - rest), key, length)); rest = found + length) {
		buf_append(&masked, rest, (size_t)(found - rest));
		buf_puts(&masked, SECRET_MASK);
	}
	if (masked.length == 0)
		return;
	buf_append(&masked, rest, (size_t)(end - rest));
	buf_truncate(text, from);
	buf_append(text, masked.data, masked.length);
}

void secret_mask_error(struct error *why, const char *key)
{
	AUTO_BUF struct buf text = { 0 };
	bool retryable = why->retryable;

	buf_puts(&text, why->text);
	secret_mask(&text, 0, key);
	error_set(why, why->fault, "%s", text.data);
	why->retryable = retryable;
}

void secret_mask_json(cJSON *value, const char *key)
{
	if (key && cJSON_IsString(value) && strstr(value->valuestring, key)) {
		struct buf text = { 0 };

		buf_puts(&text, value->valuestring);
		secret_mask(&text, 0, key);
		free(value->valuestring);
		value->valuestring = text.data;
	}
	for (cJSON *member = value->child; key && member; member = member->next)
		secret_mask_json(member, key);
}

size_t secret_overhang(const struct buf *text, const char *key)
{
	size_t length = key ? MIN(strlen(key) - 1, text->length) : 0;

	while (length > 0 && memcmp(text->data + text->length - length, key, length) != 0)
		length--;
	return length;
}

bool name_suggests_secret(const char *name)
{
	static const char *const signs[] = {
		"key",	      "token",	    "secret",	     "passw",
		"passphrase", "credential", "authorization", "cookie"
	};
	const char *last_word = strrchr(name, '_') ?: "";

	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (strcasestr(name, signs[i]))
			return true;
	return strcasecmp(last_word, "_PASS") == 0 || strcasecmp(last_word, "_PAT") == 0;
}
