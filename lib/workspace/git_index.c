#include "workspace/git_index.h"

#include <stdint.h>
#include <string.h>

enum { HEADER_SIZE = 12, STATUS_SIZE = 40, MODE_OFFSET = 24, HAS_MORE_FLAGS = 0x40 };

static uint32_t number_at(const char *bytes)
{
	uint32_t number;

	memcpy(&number, bytes, sizeof number);
	return be32toh(number);
}

/* Appends the entries without their cached status. False if the index is not of this hash size. */
static bool list_entries(const struct buf *index, size_t hash_size, struct buf *entries)
{
	const char *bytes = index->data;
	size_t at = HEADER_SIZE, end = index->length - hash_size;

	if (index->length < HEADER_SIZE + hash_size || memcmp(bytes, "DIRC", 4) != 0)
		return false;
	bool is_compressed = number_at(bytes + 4) == 4;

	for (uint32_t left = number_at(bytes + 8); left > 0; left--) {
		size_t flags = at + STATUS_SIZE + hash_size;

		if (flags + 2 >= end)
			return false;
		size_t name = flags + (bytes[flags] & HAS_MORE_FLAGS ? 4 : 2);

		/* In version 4, a number of variable length comes before the rest of the name. */
		while (is_compressed && name < end && bytes[name++] & 0x80)
			;
		size_t next = name + strlen(bytes + name) + 1;

		buf_append(entries, bytes + at + MODE_OFFSET, 4);
		buf_append(entries, bytes + at + STATUS_SIZE, next - at - STATUS_SIZE);
		at = is_compressed ? next : at + (next - at + 7) / 8 * 8;
	}
	/* An extension whose name starts with a capital is only a cache. */
	for (size_t size; at + 8 <= end; at += size) {
		size = 8 + (size_t)number_at(bytes + at + 4);
		if (size <= end - at && (bytes[at] < 'A' || bytes[at] > 'Z'))
			buf_append(entries, bytes + at, size);
	}
	return at == end;
}

static bool same_with(const struct buf *one, const struct buf *other, size_t hash_size)
{
	AUTO_BUF struct buf a = { 0 }, b = { 0 };

	return list_entries(one, hash_size, &a) && list_entries(other, hash_size, &b) &&
	       a.length == b.length && memcmp(buf_text(&a), buf_text(&b), a.length) == 0;
}

bool git_index_same(const struct buf *one, const struct buf *other)
{
	return same_with(one, other, 20) || same_with(one, other, 32);
}
