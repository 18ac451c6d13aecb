/* JSON values as JSON Schema sees them: their types, sizes and equality. */
#pragma once

#include "json/packed.h"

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

/* From a type of cJSON's, and the text of a number. */
static inline enum type instance_type_from(int type, const char *text)
{
	if (type & cJSON_String)
		return TYPE_STRING;
	if (type & cJSON_Object)
		return TYPE_OBJECT;
	if (type & cJSON_Array)
		return TYPE_ARRAY;
	if (type & cJSON_Raw)
		return instance_number_type(text);
	return type & (cJSON_True | cJSON_False) ? TYPE_BOOLEAN : TYPE_NULL;
}

static inline enum type instance_type(const struct packed *value)
{
	return instance_type_from(value->type, value->text);
}

static inline enum type instance_type_of_tree(const cJSON *tree)
{
	return instance_type_from(tree->type, tree->valuestring);
}

/* The characters of a string, or the members of a container. */
size_t instance_size(const struct packed *value);
/* The value and all those inside it. */
size_t instance_count(const struct packed *value);
bool instance_same(const struct packed *a, const struct packed *b);
/* As instance_same, for trees. */
bool instance_equal(const cJSON *a, const cJSON *b);
bool instance_same_number(const char *a, const char *b);

/* A key for table_put_at that equal numbers share, and others almost never. */
const void *instance_number_key(const char *number);

/* The first item of an array that equals an earlier one, or NULL. Adds what the search cost to
 * `values_hashed`. */
const struct packed *instance_find_repeat(const struct packed *array, size_t *values_hashed);
