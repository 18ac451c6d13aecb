#include "base/table.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct table_slot {
	const void *key, *value;
	uint64_t hash;
};

uint64_t hash_text(uint64_t seed, const char *text)
{
	size_t left = strlen(text);
	uint64_t hash = hash_mix(seed, left), word = 0;

	if (left < sizeof word) {
		while (left > 0)
			word = word << 8 | (unsigned char)text[--left];
		return hash_mix(hash, word);
	}
	for (; left > sizeof word; left -= sizeof word, text += sizeof word) {
		memcpy(&word, text, sizeof word);
		hash = hash_mix(hash, word);
	}
	memcpy(&word, text + left - sizeof word, sizeof word);
	return hash_mix(hash, word);
}

/* The slot that holds the key, or the empty one where it belongs. */
static inline struct table_slot *find(const struct table *table, const void *key, uint64_t hash,
				      bool is_name)
{
	for (size_t at = hash;; at++) {
		struct table_slot *slot = &table->slots[at & (table->capacity - 1)];

		if (!slot->key || slot->key == key ||
		    (is_name && slot->hash == hash && strcmp(slot->key, key) == 0))
			return slot;
	}
}

static void grow(struct table *table)
{
	struct table old = *table;

	table->capacity = MAX(8, old.capacity * 2);
	table->slots = xcalloc(table->capacity, sizeof *table->slots);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].key)
			*find(table, old.slots[i].key, old.slots[i].hash, false) = old.slots[i];
	free(old.slots);
}

static void put(struct table *table, struct table_slot entry, bool is_name)
{
	if (table->count >= table->capacity / 2)
		grow(table);
	struct table_slot *slot = find(table, entry.key, entry.hash, is_name);

	table->count += !slot->key;
	*slot = entry;
}

void *table_get(const struct table *table, const char *name)
{
	return table->count ? (void *)find(table, name, hash_text(0, name), true)->value : NULL;
}

void *table_get_at(const struct table *table, const void *address)
{
	uint64_t hash = hash_mix(0, (uintptr_t)address);

	return table->count ? (void *)find(table, address, hash, false)->value : NULL;
}

void table_put(struct table *table, const char *name, const void *value)
{
	put(table, (struct table_slot){ name, value, hash_text(0, name) }, true);
}

void table_put_at(struct table *table, const void *address, const void *value)
{
	put(table, (struct table_slot){ address, value, hash_mix(0, (uintptr_t)address) }, false);
}

void table_release(struct table *table)
{
	free(table->slots);
	*table = (struct table){ 0 };
}
