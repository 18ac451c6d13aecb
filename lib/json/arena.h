/* For reading many documents in a row: one call frees a whole tree, and its memory is used again.
 */
#pragma once

#include "json/locate.h"

/* Starts as { 0 }. */
struct json_arena {
	struct json_block *blocks; /* the newest, which is the largest, first */
};

/* As json_parse_located, but the tree is the arena's, and lasts until the next call. */
const cJSON *json_arena_parse(struct json_arena *arena, const char *text, size_t length,
			      struct json_problem *problem);
void json_arena_release(struct json_arena *arena);
