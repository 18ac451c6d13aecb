/*
 * JSON that comes out as it went in. Values are cJSON trees, but cJSON by itself loses data and
 * takes what is not JSON, so all parsing, printing and lookup goes through here. Of cJSON's own
 * calls, use only those that test a type, make containers, booleans and null, or move and copy.
 *
 * - A number is a cJSON_Raw node whose valuestring is its source text.
 * - A string is UTF-8, with U+0000 held as the bytes C0 80 so that it stays a C string.
 *   A lone surrogate becomes U+FFFD.
 * - Keys are case-sensitive and unique.
 *
 * Readers take NULL or a value of the wrong type for "absent", so that lookups can be chained.
 */
#pragma once

#include <cJSON.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/error.h"

#define JSON_NUL "\xC0\x80"
#define JSON_DEPTH_MAX 512
#define JSON_FILE_MAX (256 * MIB)

#define AUTO_JSON AUTO(json_release)
void json_release(cJSON **value);

#define JSON_EACH(item, container) \
	for (const cJSON *item = json_first(container); item; item = item->next)

static inline const cJSON *json_first(const cJSON *container)
{
	return container ? container->child : NULL;
}

/* cJSON_Invalid for NULL. Unlike cJSON's own tests, this costs no call. */
static inline int json_type(const cJSON *value)
{
	return value ? value->type & 0xFF : cJSON_Invalid;
}

/* Parsing. Failure is FAULT_BAD_INPUT, and the text gives the place. */

enum json_flags {
	JSON_STRICT = 0,
	/* Allows a few more levels, for an event around a value that is at the limit. */
	JSON_ENVELOPE = 1,
	/* For a provider's stream, whose strings may be cut inside a character: halves are kept
	 * for json_join_fragment, and repeated keys pass. */
	JSON_FRAGMENTS = 2,
};

cJSON *json_parse(const char *text, size_t length, enum json_flags flags, struct error *why);
/* Reads a file, or stdin for "-". The error names it. */
cJSON *json_load(const char *path, struct error *why);

/* Appends a string from a JSON_FRAGMENTS tree to `text`, whole characters only. A cut character
 * waits in `pending` for the next fragment; a NULL fragment says that there is none. */
void json_join_fragment(struct buf *text, struct buf *pending, const char *fragment);

/* Printing: one line, always valid UTF-8, with U+2028 and U+2029 escaped. */

void json_write(struct buf *out, const cJSON *value);
void json_write_string(struct buf *out, const char *string);
/* The caller frees it. */
char *json_print(const cJSON *value);

/* Reading. */

const cJSON *json_get(const cJSON *object, const char *key);
/* NULL if the value is not a string. */
const char *json_string(const cJSON *value);
const char *json_get_string(const cJSON *object, const char *key);
/* `otherwise` if the member is not a string. */
const char *json_get_string_or(const cJSON *object, const char *key, const char *otherwise);
/* Whether the member is a string, and equal to `word`, which may be NULL. */
bool json_member_is(const cJSON *object, const char *key, const char *word);
bool json_get_bool(const cJSON *object, const char *key);
bool json_is_number(const cJSON *value);
/* `otherwise` unless the value is a whole number that fits; 3.0 is one. */
int64_t json_integer(const cJSON *value, int64_t otherwise);
int64_t json_get_integer(const cJSON *object, const char *key, int64_t otherwise);
double json_double(const cJSON *value, double otherwise);
/* Appends the bytes that a string stands for, NULs included. */
void json_unpack(struct buf *out, const char *string);
/* Such a string cannot be a path or an argument. */
bool json_has_nul(const char *string);

/* Building. Each json_add appends to an object, or to an array when the key is NULL, and returns
 * the new member. The key is copied, and must not be there already. */

/* Any bytes as a string: NUL is kept, and what is not UTF-8 becomes U+FFFD. */
cJSON *json_from_bytes(const char *bytes, size_t length);
/* Takes the value over. Does nothing if it is NULL. */
cJSON *json_add(cJSON *to, const char *key, cJSON *value);
/* Does nothing if the value is NULL. */
cJSON *json_add_copy(cJSON *to, const char *key, const cJSON *value);
/* Shares the value, which must outlive `to`. Does nothing if it is NULL. */
cJSON *json_add_borrowed(cJSON *to, const char *key, const cJSON *value);
/* Takes a string from a tree, or any C string. Does nothing if it is NULL. */
cJSON *json_add_string(cJSON *to, const char *key, const char *string);
/* As json_add_string, but takes the text over without a copy, and leaves the buffer empty. */
cJSON *json_add_buf(cJSON *to, const char *key, struct buf *string);
cJSON *json_add_integer(cJSON *to, const char *key, int64_t number);
/* With twelve significant digits: for prices, not for data. */
cJSON *json_add_double(cJSON *to, const char *key, double number);
cJSON *json_add_bool(cJSON *to, const char *key, bool truth);
cJSON *json_add_object(cJSON *to, const char *key);
cJSON *json_add_array(cJSON *to, const char *key);
/* Removes a member and hands it to the caller; NULL if there is none. */
cJSON *json_take(cJSON *object, const char *key);
/* Removes and frees a member, if there is one. */
void json_remove(cJSON *object, const char *key);
/* As json_add, but replaces a member of that key. */
cJSON *json_set(cJSON *object, const char *key, cJSON *value);
