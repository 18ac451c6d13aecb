/* Small operations on UTF-8 text, none of which depends on the locale. */
#pragma once

#include <string.h>

#include "base/buf.h"
#include "base/error.h"

#define UTF8_BOM "\xEF\xBB\xBF"
#define UTF8_REPLACEMENT "\xEF\xBF\xBD"

/* False if either is NULL. */
static inline bool text_equal(const char *a, const char *b)
{
	return a && b && strcmp(a, b) == 0;
}

/* What follows the prefix, or NULL if the text does not start with it. */
static inline const char *text_after(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_is_blank(const char *text);
/* Whether a list of words with spaces between them has this one. The list may be NULL. */
bool word_is_listed(const char *word, const char *list);
/* The same, whatever the case of its ASCII letters. */
bool word_is_listed_caseless(const char *word, const char *list);
/* The start of the character that holds text[offset]: a place where the text may be cut. */
size_t text_floor(const char *text, size_t offset);

/* The last `max` bytes at most, from the start of a character. */
const char *text_tail(const char *text, size_t max);
/* The same for people to read: from the start of a line, if one starts within it. */
const char *text_last_lines(const char *text, size_t max);

/* FAULT_BAD_INPUT, with the line, unless the bytes are UTF-8. */
int text_check(const char *bytes, size_t length, struct error *why);
/* Makes a saved file what its author meant: no byte order mark, and LF for CRLF. */
void text_normalise(struct buf *text);

enum text_layout { TEXT_ONE_LINE, TEXT_LINES };

/* Appends bytes so that a terminal shows them and obeys none: control characters, direction
 * overrides and broken UTF-8 become escapes. TEXT_LINES keeps newlines and tabs;
 * TEXT_ONE_LINE turns them into spaces. */
void text_append_visible(struct buf *out, const char *bytes, size_t length,
			 enum text_layout layout);

void text_append_base64(struct buf *out, const void *bytes, size_t length);
/* The media type of a PNG, JPEG, GIF or WebP image, which are those that models read; else NULL. */
const char *image_media_type(const void *bytes, size_t length);

/* Appends text as one word that any shell reads back unchanged. */
void text_append_shell_word(struct buf *out, const char *text);

/* A last line counts even without its newline. */
size_t text_count_lines(const char *text, size_t length);
