/*
 * A read-only JSON value in one block of memory, at most six times the size of its text. A cJSON
 * tree takes up to forty times. The parser writes this form, and the validator reads it.
 *
 * A container's members follow it in order, and a member of an object is followed by its name,
 * which is a string like any other. So no two values share an address.
 */
#pragma once

#include "json/json.h"

struct packed {
	uint32_t size; /* in bytes, with its members but without its name */
	uint32_t line; /* on which it starts, from 1; 0 if it was not parsed from a text */
	uint8_t type;  /* one of cJSON's */
	bool is_named : 1, has_next : 1;
	char text[]; /* as a tree's valuestring; empty unless it is a string or a number */
};

#define PACKED_EACH(member, container) \
	for (const struct packed *member = packed_first(container); member; \
	     member = packed_next(member))

static inline const struct packed *packed_at(const void *start, size_t offset)
{
	return (const void *)((const char *)start + offset);
}

/* The value must be a member of an object. */
static inline const struct packed *packed_name(const struct packed *member)
{
	return packed_at(member, member->size);
}

/* NULL unless the value is a container that has members. */
static inline const struct packed *packed_first(const struct packed *value)
{
	bool has_members =
		value->type & (cJSON_Array | cJSON_Object) && value->size > sizeof *value;

	return has_members ? packed_at(value, sizeof *value) : NULL;
}

static inline const struct packed *packed_next(const struct packed *member)
{
	if (!member->has_next)
		return NULL;
	return packed_at(member, member->size + (member->is_named ? packed_name(member)->size : 0));
}

size_t packed_count_members(const struct packed *value);
/* An object's `count` members, by name in the order of strcmp. The caller frees the list. */
const struct packed **packed_sort_members(const struct packed *object, size_t count);

/* The caller frees what these return. */
struct packed *packed_from_tree(const cJSON *tree);
cJSON *packed_to_tree(const struct packed *value);

/* Writing. The block moves as it grows, so a value is known by its offset. */

/* Appends a scalar or an empty container. */
size_t packed_add(struct buf *block, int type, size_t line, const char *text, size_t length);
/* Makes a value the container's last member. It was appended after `previous`, which is 0 for the
 * first, and in an object its name has been appended too. */
void packed_join(struct buf *block, size_t container, size_t previous, size_t member);
