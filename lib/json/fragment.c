/* Joining the pieces of a string that a provider cut wherever a token ended. */
#include <unistr.h>

#include "base/text.h"
#include "json/json.h"

/* JSON_FRAGMENTS keeps a lone surrogate as the three bytes that UTF-8 would give it. */
static ucs4_t surrogate_at(const uint8_t *at, size_t left)
{
	if (left < 3 || at[0] != 0xED || (at[1] & 0xE0) != 0xA0 || (at[2] & 0xC0) != 0x80)
		return 0;
	return 0xD000U | (at[1] & 0x3FU) << 6 | (at[2] & 0x3FU);
}

/* Moves one character to `text` and returns its size, or 0 if the rest of it may yet come. */
static size_t move_character(struct buf *text, const uint8_t *at, size_t left, bool more_to_come)
{
	ucs4_t c = surrogate_at(at, left);
	int size = 3;

	if (c) {
		bool is_high = c < 0xDC00;
		ucs4_t low = surrogate_at(at + 3, left - 3);

		if (is_high && left == 3 && more_to_come)
			return 0;
		if (is_high && low >= 0xDC00)
			size = 6;
		c = size == 6 ? 0x10000 + ((c - 0xD800) << 10) + (low - 0xDC00) : 0xFFFD;
	} else if (text_after((const char *)at, JSON_NUL)) {
		buf_puts(text, JSON_NUL);
		return 2;
	} else if ((size = u8_mbtoucr(&c, at, left)) == -2 && more_to_come) {
		return 0;
	}
	buf_advance(text, (size_t)u8_uctomb((uint8_t *)buf_reserve(text, 4), c, 4));
	return size == -2 ? left : (size_t)MAX(size, 1);
}

void json_join_fragment(struct buf *text, struct buf *pending, const char *fragment)
{
	size_t done = 0, size = 1;

	buf_puts(pending, fragment ? fragment : "");
	for (; done < pending->length && size > 0; done += size)
		size = move_character(text, (const uint8_t *)pending->data + done,
				      pending->length - done, fragment != NULL);
	buf_drop_front(pending, done);
}
