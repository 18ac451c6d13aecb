/* JSON values as JSON Schema sees them: their types, sizes and equality. */
#pragma once

#include "json/json.h"

/* Each value has one of these bits, and a set of types is their union. */
enum type {
	TYPE_OBJECT = 1 << 0,
	TYPE_ARRAY = 1 << 1,
	TYPE_STRING = 1 << 2,
	TYPE_DIGITS = 1 << 3, /* 3 */
	TYPE_WHOLE = 1 << 4,  /* 3.0, which draft 4 does not count as an integer */
	TYPE_FRACTION = 1 << 5,
	TYPE_BOOLEAN = 1 << 6,
	TYPE_NULL = 1 << 7,

	TYPE_INTEGER = TYPE_DIGITS | TYPE_WHOLE,
	TYPE_NUMBER = TYPE_INTEGER | TYPE_FRACTION,
	TYPE_SCHEMA = TYPE_OBJECT | TYPE_BOOLEAN,
	TYPE_ANY = 0xFF,
};

enum type instance_number_type(const char *text);

static inline enum type instance_type(const cJSON *value)
{
	if (value->type & cJSON_String)
		return TYPE_STRING;
	if (value->type & cJSON_Object)
		return TYPE_OBJECT;
	if (value->type & cJSON_Array)
		return TYPE_ARRAY;
	if (value->type & cJSON_Raw)
		return instance_number_type(value->valuestring);
	return value->type & (cJSON_True | cJSON_False) ? TYPE_BOOLEAN : TYPE_NULL;
}

/* A member's name as a value, which borrows it. */
static inline cJSON instance_of_name(const cJSON *member)
{
	return (cJSON){ .type = cJSON_String, .valuestring = member->string };
}

/* An address that no different value shares, even among those from instance_of_name. */
static inline const void *instance_identity(const cJSON *value)
{
	return value->type & cJSON_String ? (const void *)value->valuestring : value;
}

/* The characters of a string, or the members of a container. */
size_t instance_size(const cJSON *value);
/* The value and all those inside it. */
size_t instance_count(const cJSON *value);
bool instance_equal(const cJSON *a, const cJSON *b);

/* A key for table_put_at that equal numbers share, and others almost never. */
const void *instance_number_key(const cJSON *number);

struct repeat {
	size_t first, second;
	const cJSON *item;
	size_t values_hashed; /* what the search cost, whether or not it found one */
};

/* Finds the first item of an array that equals an earlier one. */
bool instance_find_repeat(const cJSON *array, struct repeat *found);
