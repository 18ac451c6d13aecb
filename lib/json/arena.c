#include "json/arena.h"

#include <stdalign.h>
#include <stdlib.h>

#define FIRST_BLOCK (64 * KIB)

struct json_block {
	struct json_block *older;
	size_t size, used;
	alignas(cJSON) char bytes[];
};

/* cJSON's hooks take no argument. */
static struct json_arena *current;

static void *allocate(size_t size)
{
	struct json_block *block = current->blocks;

	size = roundup(size, alignof(cJSON));
	if (!block || block->size - block->used < size) {
		size_t room = MAX(size, block ? block->size * 2 : FIRST_BLOCK);

		block = xmalloc(sizeof *block + room);
		*block = (struct json_block){ current->blocks, room };
		current->blocks = block;
	}
	block->used += size;
	return block->bytes + block->used - size;
}

static void keep(void *memory __attribute__((unused)))
{
}

static void free_blocks(struct json_block *block)
{
	for (struct json_block *older; block; block = older) {
		older = block->older;
		free(block);
	}
}

const cJSON *json_arena_parse(struct json_arena *arena, const char *text, size_t length,
			      struct json_problem *problem)
{
	if (arena->blocks) {
		free_blocks(TAKE(arena->blocks->older));
		arena->blocks->used = 0;
	}
	current = arena;
	cJSON_InitHooks(&(cJSON_Hooks){ .malloc_fn = allocate, .free_fn = keep });
	const cJSON *value = json_parse_located(text, length, JSON_STRICT, problem);

	cJSON_InitHooks(&(cJSON_Hooks){ .malloc_fn = xmalloc, .free_fn = free });
	current = NULL;
	return value;
}

void json_arena_release(struct json_arena *arena)
{
	free_blocks(TAKE(arena->blocks));
}
