/* Growing bytes, and growing lists of strings. Both start as { 0 }. */
#pragma once

#include <stdbool.h>

#include "base/alloc.h"

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* After any append, even an empty one, data is not NULL and data[length] is NUL. */
struct buf {
	char *data;
	size_t length, capacity;
};

#define AUTO_BUF AUTO(buf_release)

void buf_append(struct buf *buf, const void *bytes, size_t length);
void buf_puts(struct buf *buf, const char *text);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2);
/* Makes room for `extra` bytes and returns the place; buf_advance then claims those written. */
char *buf_reserve(struct buf *buf, size_t extra);
void buf_advance(struct buf *buf, size_t written);
/* Keeps at most the first `length` bytes. */
void buf_truncate(struct buf *buf, size_t length);
void buf_drop_front(struct buf *buf, size_t length);
/* The contents, "" if there are none. */
const char *buf_text(const struct buf *buf);
/* Hands the contents to the caller, never NULL, and leaves the buffer empty. */
char *buf_detach(struct buf *buf);
void buf_release(struct buf *buf);

/* Inline, since every request is printed through it. */
static inline void buf_putc(struct buf *buf, char byte)
{
	char *end = buf->capacity - buf->length > 1 ? buf->data + buf->length : buf_reserve(buf, 1);

	buf->length++;
	end[0] = byte;
	end[1] = '\0';
}

/* Owns copies of its strings. Once not empty, items ends in NULL and so serves as an argv. */
struct strings {
	char **items;
	size_t count;
};

#define AUTO_STRINGS AUTO(strings_release)

void strings_add(struct strings *list, const char *text);
void strings_addf(struct strings *list, const char *format, ...) PRINTF_LIKE(2);
void strings_add_all(struct strings *list, const struct strings *more);
bool strings_contain(const struct strings *list, const char *text);
void strings_release(struct strings *list);
