#include "json/packed.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "json/pool.h"

size_t packed_count_members(const struct packed *value)
{
	size_t count = 0;

	PACKED_EACH(member, value)
		count++;
	return count;
}

static int compare_names(const void *a, const void *b)
{
	const struct packed *const *first = a, *const *second = b;

	return strcmp(packed_name(*first)->text, packed_name(*second)->text);
}

const struct packed **packed_sort_members(const struct packed *object, size_t count)
{
	const struct packed **members = xcalloc(count, sizeof(const struct packed *));
	size_t filled = 0;

	PACKED_EACH(member, object)
		members[filled++] = member;
	qsort(members, count, sizeof(const struct packed *), compare_names);
	return members;
}

static struct packed *writable_at(struct buf *block, size_t offset)
{
	return (void *)(block->data + offset);
}

size_t packed_add(struct buf *block, int type, size_t line, const char *text, size_t length)
{
	size_t size = roundup(offsetof(struct packed, text) + length + 1, alignof(struct packed));
	struct packed *value = (void *)buf_reserve(block, size);

	*value = (struct packed){ (uint32_t)size, (uint32_t)line, (uint8_t)type };
	memcpy(value->text, text, length);
	value->text[length] = '\0';
	buf_advance(block, size);
	return block->length - size;
}

void packed_join(struct buf *block, size_t container, size_t previous, size_t member)
{
	writable_at(block, container)->size = (uint32_t)(block->length - container);
	writable_at(block, member)->is_named = writable_at(block, container)->type == cJSON_Object;
	if (previous)
		writable_at(block, previous)->has_next = true;
}

static size_t add_tree(struct buf *block, const cJSON *tree)
{
	const char *text = tree->valuestring ?: "";
	size_t value = packed_add(block, tree->type & 0xFF, 0, text, strlen(text)), previous = 0;

	JSON_EACH(child, tree) {
		size_t member = add_tree(block, child);

		if (cJSON_IsObject(tree))
			packed_add(block, cJSON_String, 0, child->string, strlen(child->string));
		packed_join(block, value, previous, member);
		previous = member;
	}
	return value;
}

struct packed *packed_from_tree(const cJSON *tree)
{
	struct buf block = { 0 };

	add_tree(&block, tree);
	return writable_at(&block, 0);
}

cJSON *packed_to_tree(const struct packed *value)
{
	cJSON *tree = cJSON_CreateNull();

	tree->type = value->type;
	if (value->type & (cJSON_String | cJSON_Raw))
		tree->valuestring = json_pool_adopt(xstrdup(value->text));
	PACKED_EACH(member, value)
		json_add(tree, member->is_named ? packed_name(member)->text : NULL,
			 packed_to_tree(member));
	return tree;
}
