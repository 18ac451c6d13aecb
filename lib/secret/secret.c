#include "secret/secret.h"

#include <ctype.h>
#include <fnmatch.h>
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

/* The word that starts at `at`, which ends at a separator, a digit or a capital in camelCase. */
static size_t word_length(const char *at)
{
	size_t length = 0;

	while (isalpha((unsigned char)at[length]) &&
	       !(length > 0 && islower((unsigned char)at[length - 1]) &&
		 isupper((unsigned char)at[length])))
		length++;
	return length;
}

static bool matches_any(const char *word, size_t length, const char *const *patterns)
{
	AUTO_FREE char *copy = xstrndup(word, length);

	while (*patterns && fnmatch(*patterns, copy, FNM_CASEFOLD) != 0)
		patterns++;
	return *patterns != NULL;
}

bool name_suggests_secret(const char *name)
{
	static const char *const anywhere[] = {
		"*key",	   "*keys",	   "*token",	   "*tokens",	      "*secret*",
		"*passw*", "*passphrase*", "*credential*", "*authorization*", "*cookie*",
		NULL
	};
	static const char *const at_end[] = { "pass", "pat", "pwd", "auth", "salt", NULL };
	/* TOKEN_FILE says where a secret is, and KEY_NAME which one. */
	static const char *const never_at_end[] = { "file", "path", "dir", "name", "type", NULL };
	const char *last = name;
	size_t last_length = 0;
	bool has_sign = false;

	for (const char *at = name; *at;) {
		size_t length = word_length(at);

		if (length > 0) {
			has_sign = has_sign || matches_any(at, length, anywhere);
			last = at;
			last_length = length;
		}
		at += MAX(length, 1);
	}
	if (matches_any(last, last_length, never_at_end))
		return false;
	return has_sign || (last != name && matches_any(last, last_length, at_end));
}
