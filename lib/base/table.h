/* A hash table that borrows its keys, which are all names or all addresses. Starts as { 0 }. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct table {
	struct table_slot *slots;
	size_t count, capacity;
};

/* NULL if the key is absent. */
void *table_get(const struct table *table, const char *name);
void *table_get_at(const struct table *table, const void *address);
/* The value is not NULL, and replaces any that the key has. */
void table_put(struct table *table, const char *name, const void *value);
void table_put_at(struct table *table, const void *address, const void *value);
void table_release(struct table *table);

static inline uint64_t hash_mix(uint64_t hash, uint64_t more)
{
	hash = (hash ^ more) * UINT64_C(0x9E3779B97F4A7C15);
	return hash ^ hash >> 32;
}

uint64_t hash_text(uint64_t seed, const char *text);
