#include "json/pool.h"

#include <cJSON.h>
#include <obstack.h>
#include <stdlib.h>

#include "base/buf.h"

#define obstack_chunk_alloc xmalloc
#define obstack_chunk_free free
#define CHUNK_SIZE (64 * KIB)

static struct {
	bool is_open;
	struct obstack memory;
	void **adopted;
	size_t adopted_count;
} pool;

void *json_pool_adopt(void *block)
{
	if (pool.is_open)
		*PUSH(pool.adopted, pool.adopted_count) = block;
	return block;
}

static void *allocate(size_t size)
{
	if (pool.is_open && size < CHUNK_SIZE)
		return obstack_alloc(&pool.memory, (int)size);
	return json_pool_adopt(xmalloc(size));
}

static void deallocate(void *block)
{
	if (!pool.is_open)
		free(block);
}

/* With these hooks no cJSON call fails for want of memory. */
__attribute__((constructor)) static void use_our_allocator(void)
{
	cJSON_InitHooks(&(cJSON_Hooks){ .malloc_fn = allocate, .free_fn = deallocate });
}

void json_pool_open(void)
{
	obstack_begin(&pool.memory, CHUNK_SIZE);
	pool.is_open = true;
}

void json_pool_close(void)
{
	while (pool.adopted_count > 0)
		free(pool.adopted[--pool.adopted_count]);
	free(TAKE(pool.adopted));
	obstack_free(&pool.memory, NULL);
	pool.is_open = false;
}
