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

void secret_add_real(struct strings *real, const struct strings *keys)
{
	for (size_t i = 0; i < keys->count; i++)
		if (secret_if_real(keys->items[i]))
			strings_add(real, keys->items[i]);
}

static void mask_key(struct buf *text, size_t from, const char *key)
{
	size_t length = strlen(key);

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

void secret_mask(const struct strings *keys, struct buf *text, size_t from)
{
	for (size_t i = 0; i < keys->count; i++)
		mask_key(text, from, keys->items[i]);
}

void secret_mask_error(const struct strings *keys, struct error *why)
{
	AUTO_FREE char *unmasked = error_cause(why);
	AUTO_BUF struct buf cause = { 0 }, hint = { 0 };
	bool retryable = why->retryable;

	buf_puts(&cause, unmasked);
	buf_puts(&hint, why->text + cause.length);
	buf_drop_front(&hint, MIN(hint.length, strlen("; ")));
	secret_mask(keys, &cause, 0);
	secret_mask(keys, &hint, 0);
	error_set(why, why->fault, "%s", cause.data);
	if (hint.length > 0)
		error_hint(why, "%s", hint.data);
	why->retryable = retryable;
}

void secret_mask_json(const struct strings *keys, cJSON *value)
{
	if (!value || keys->count == 0)
		return;
	for (size_t i = 0; cJSON_IsString(value) && i < keys->count; i++) {
		struct buf text = { 0 };

		if (!strstr(value->valuestring, keys->items[i]))
			continue;
		buf_puts(&text, value->valuestring);
		mask_key(&text, 0, keys->items[i]);
		free(value->valuestring);
		value->valuestring = text.data;
	}
	for (cJSON *member = value->child; member; member = member->next)
		secret_mask_json(keys, member);
}

size_t secret_overhang(const struct strings *keys, const struct buf *text)
{
	size_t longest = 0;

	for (size_t i = 0; i < keys->count; i++) {
		const char *key = keys->items[i];
		size_t length = MIN(strlen(key) - 1, text->length);

		while (length > longest &&
		       memcmp(text->data + text->length - length, key, length) != 0)
			length--;
		longest = MAX(longest, length);
	}
	return longest;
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
	static const char *const at_end[] = { "pass",  "pat",  "pw",   "pwd",
					      "creds", "auth", "salt", NULL };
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
