#include "schema/instance.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/table.h"
#include "schema/number.h"

/* Up to this many items, comparing each pair is quicker than hashing. */
#define FEW_ITEMS 12
/* A hash table starts with room for at most this many. */
#define FIRST_ITEMS 4096

enum type instance_number_type(const char *text)
{
	if (!strpbrk(text, ".eE"))
		return TYPE_DIGITS;
	struct number number = number_read(text);

	return number_is_whole(&number) ? TYPE_WHOLE : TYPE_FRACTION;
}

size_t instance_size(const struct packed *value)
{
	size_t size = 0;

	if (value->type & cJSON_String)
		for (const char *at = value->text; *at; at++)
			size += (*at & 0xC0) != 0x80;
	return size + packed_count_members(value);
}

size_t instance_count(const struct packed *value)
{
	size_t count = 1;

	PACKED_EACH(member, value)
		count += instance_count(member);
	return count;
}

/* Compares two objects whatever the order of their members. */
static bool same_members(const struct packed *a, const struct packed *b)
{
	size_t count = packed_count_members(a);

	if (count != packed_count_members(b))
		return false;
	AUTO_FREE const struct packed **in_a = packed_sort_members(a, count);
	AUTO_FREE const struct packed **in_b = packed_sort_members(b, count);

	for (size_t i = 0; i < count; i++)
		if (!instance_same(packed_name(in_a[i]), packed_name(in_b[i])) ||
		    !instance_same(in_a[i], in_b[i]))
			return false;
	return true;
}

bool instance_same_number(const char *a, const char *b)
{
	struct number first = number_read(a), second = number_read(b);

	return number_compare(&first, &second) == 0;
}

/* Whether the members of two objects have the same names, as far as both go. */
static bool same_order(const struct packed *a, const struct packed *b)
{
	for (a = packed_first(a), b = packed_first(b); a && b;
	     a = packed_next(a), b = packed_next(b))
		if (strcmp(packed_name(a)->text, packed_name(b)->text) != 0)
			return false;
	return true;
}

bool instance_same(const struct packed *a, const struct packed *b)
{
	if (a->type != b->type)
		return false;
	if (a->type & cJSON_String)
		return strcmp(a->text, b->text) == 0;
	if (a->type & cJSON_Raw)
		return instance_same_number(a->text, b->text);
	if (a->type & cJSON_Object && !same_order(a, b))
		return same_members(a, b);
	for (a = packed_first(a), b = packed_first(b); a && b;
	     a = packed_next(a), b = packed_next(b))
		if (!instance_same(a, b))
			return false;
	return !a && !b;
}

bool instance_equal(const cJSON *a, const cJSON *b)
{
	AUTO_FREE struct packed *first = packed_from_tree(a), *second = packed_from_tree(b);

	return instance_same(first, second);
}

static uint64_t hash_value(uint64_t seed, const struct packed *value, size_t *count)
{
	uint64_t hash = hash_mix(seed, value->type);

	++*count;

	if (value->type & cJSON_String)
		return hash_text(hash, value->text);
	if (value->type & cJSON_Raw) {
		struct number number = number_read(value->text);

		return number_hash(hash, &number);
	}
	PACKED_EACH(member, value) {
		if (value->type & cJSON_Object)
			hash += hash_text(hash_value(seed, member, count),
					  packed_name(member)->text);
		else
			hash = hash_mix(hash_mix(hash, seed), hash_value(seed, member, count));
	}
	return hash;
}

const void *instance_number_key(const char *number)
{
	struct number exact = number_read(number);

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed */
	return (const void *)(uintptr_t)(number_hash(0, &exact) | 1);
}

/* A hash table of an array's items. It grows with the items that differ, since a table for all
 * would be many times the size of a text of short ones. */
struct seen_items {
	struct seen {
		uint32_t offset, hash; /* the offset from the array is 0 in an empty slot */
	} * slots;
	size_t capacity;
};

static struct seen *first_slot(const struct seen_items *seen, uint32_t hash)
{
	return &seen->slots[(uint64_t)hash * seen->capacity >> 32];
}

static struct seen *next_slot(const struct seen_items *seen, struct seen *slot)
{
	return slot + 1 < seen->slots + seen->capacity ? slot + 1 : seen->slots;
}

static void resize(struct seen_items *seen, size_t capacity)
{
	struct seen_items old = *seen;

	*seen = (struct seen_items){ xcalloc(capacity, sizeof *seen->slots), capacity };
	for (size_t i = 0; i < old.capacity; i++) {
		if (!old.slots[i].offset)
			continue;
		struct seen *slot = first_slot(seen, old.slots[i].hash);

		while (slot->offset)
			slot = next_slot(seen, slot);
		*slot = old.slots[i];
	}
	free(old.slots);
}

static const struct packed *find_repeat_by_hash(const struct packed *array, size_t count,
						size_t *values_hashed)
{
	struct seen_items seen = { 0 };
	/* The seed is random for a long array, so that nobody can prepare items whose hashes
	 * collide. */
	uint64_t seed = count > 256 ? random_bits() : 0;
	const struct packed *item = packed_first(array);

	resize(&seen, 2 * MIN(count, FIRST_ITEMS));
	for (size_t index = 0; item; item = packed_next(item), index++) {
		uint32_t hash =
			(uint32_t)(hash_mix(seed, hash_value(seed, item, values_hashed)) >> 32);

		if (index > seen.capacity / 4 * 3)
			resize(&seen, seen.capacity / 2 * 3);
		struct seen *slot = first_slot(&seen, hash);

		while (slot->offset &&
		       !(slot->hash == hash && instance_same(packed_at(array, slot->offset), item)))
			slot = next_slot(&seen, slot);
		if (slot->offset)
			break;
		*slot = (struct seen){ (uint32_t)((const char *)item - (const char *)array), hash };
	}
	free(seen.slots);
	return item;
}

const struct packed *instance_find_repeat(const struct packed *array, size_t *values_hashed)
{
	size_t count = packed_count_members(array);

	if (count > FEW_ITEMS)
		return find_repeat_by_hash(array, count, values_hashed);
	PACKED_EACH(item, array)
		for (const struct packed *earlier = packed_first(array); earlier != item;
		     earlier = packed_next(earlier))
			if (instance_same(earlier, item))
				return item;
	return NULL;
}
