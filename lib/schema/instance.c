#include "schema/instance.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/table.h"
#include "schema/number.h"

/* Up to this many items, comparing each pair is quicker than hashing. */
#define FEW_ITEMS 12

enum type instance_number_type(const char *text)
{
	if (!strpbrk(text, ".eE"))
		return TYPE_DIGITS;
	struct number number = number_read(text);

	return number_is_whole(&number) ? TYPE_WHOLE : TYPE_FRACTION;
}

size_t instance_size(const cJSON *value)
{
	size_t size = 0;

	if (value->type & cJSON_String)
		for (const char *at = value->valuestring; *at; at++)
			size += (*at & 0xC0) != 0x80;
	JSON_EACH(member, value)
		size++;
	return size;
}

size_t instance_count(const cJSON *value)
{
	size_t count = 1;

	JSON_EACH(member, value)
		count += instance_count(member);
	return count;
}

/* Compares two runs of members whatever their order. */
static bool same_members(const cJSON *a, const cJSON *b)
{
	AUTO(table_release) struct table by_name = { 0 };
	size_t count = 0;

	for (; b; b = b->next)
		table_put(&by_name, b->string, b);
	for (; a; a = a->next, count++) {
		const cJSON *other = table_get(&by_name, a->string);

		if (!other || !instance_equal(a, other))
			return false;
	}
	return count == by_name.count;
}

bool instance_equal(const cJSON *a, const cJSON *b)
{
	bool is_object = a->type & cJSON_Object;

	if ((a->type & 0xFF) != (b->type & 0xFF))
		return false;
	if (a->type & cJSON_String)
		return strcmp(a->valuestring, b->valuestring) == 0;
	if (a->type & cJSON_Raw) {
		struct number first = number_read(a->valuestring);
		struct number second = number_read(b->valuestring);

		return number_compare(&first, &second) == 0;
	}
	for (a = a->child, b = b->child; a && b; a = a->next, b = b->next) {
		if (is_object && strcmp(a->string, b->string) != 0)
			return same_members(a, b);
		if (!instance_equal(a, b))
			return false;
	}
	return !a && !b;
}

static uint64_t hash_value(uint64_t seed, const cJSON *value, size_t *count)
{
	uint64_t hash = hash_mix(seed, (uint64_t)value->type & 0xFF);

	++*count;

	if (value->type & cJSON_String)
		return hash_text(hash, value->valuestring);
	if (value->type & cJSON_Raw) {
		struct number number = number_read(value->valuestring);

		return number_hash(hash, &number);
	}
	JSON_EACH(member, value) {
		if (value->type & cJSON_Object)
			hash += hash_text(hash_value(seed, member, count), member->string);
		else
			hash = hash_mix(hash_mix(hash, seed), hash_value(seed, member, count));
	}
	return hash;
}

const void *instance_number_key(const cJSON *number)
{
	struct number exact = number_read(number->valuestring);

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is never followed */
	return (const void *)(uintptr_t)(number_hash(0, &exact) | 1);
}

static bool find_repeat_by_hash(const cJSON *array, size_t count, struct repeat *found)
{
	struct seen {
		const cJSON *item;
		uint32_t check, index;
	};
	size_t capacity = count * 2;
	AUTO_FREE struct seen *seen = xcalloc(capacity, sizeof *seen);
	/* The seed is random for a long array, so that nobody can prepare items whose hashes
	 * collide. */
	uint64_t seed = count > 256 ? random_bits() : 0;
	uint32_t index = 0;

	JSON_EACH(item, array) {
		uint64_t hash = hash_value(seed, item, &found->values_hashed);
		uint32_t check = (uint32_t)(hash >> 32);
		size_t at = hash % capacity;

		for (; seen[at].item; at = (at + 1) % capacity) {
			if (seen[at].check == check && instance_equal(seen[at].item, item)) {
				*found = (struct repeat){ seen[at].index, index, item,
							  found->values_hashed };
				return true;
			}
		}
		seen[at] = (struct seen){ item, check, index++ };
	}
	return false;
}

bool instance_find_repeat(const cJSON *array, struct repeat *found)
{
	size_t count = instance_size(array);

	*found = (struct repeat){ 0 };
	if (count > FEW_ITEMS)
		return find_repeat_by_hash(array, count, found);
	for (found->item = array->child; found->item; found->item = found->item->next) {
		found->first = 0;
		for (const cJSON *earlier = array->child; earlier != found->item;
		     earlier = earlier->next, found->first++)
			if (instance_equal(earlier, found->item))
				return true;
		found->second++;
	}
	return false;
}
