#include "base/text.h"

#include <stdint.h>
#include <unistr.h>

bool text_is_blank(const char *text)
{
	return text[strspn(text, " \t\r\n\f\v")] == '\0';
}

size_t text_count_lines(const char *text, size_t length)
{
	size_t count = length > 0 && text[length - 1] != '\n';

	for (const char *at = text;
	     length > 0 && (at = memchr(at, '\n', length - (size_t)(at - text))); at++)
		count++;
	return count;
}

size_t text_floor(const char *text, size_t offset)
{
	for (int i = 0; i < 3 && offset > 0 && (text[offset] & 0xC0) == 0x80; i++)
		offset--;
	return offset;
}

const char *text_tail(const char *text, size_t max)
{
	size_t length = strlen(text);

	for (text += length - MIN(length, max); (*text & 0xC0) == 0x80;)
		text++;
	return text;
}

const char *text_last_lines(const char *text, size_t max)
{
	const char *tail = text_tail(text, max);
	const char *newline = tail > text ? strchr(tail - 1, '\n') : NULL;

	return newline && !text_is_blank(newline) ? newline + 1 : tail;
}

int text_check(const char *bytes, size_t length, struct error *why)
{
	const char *bad = (const char *)u8_check((const uint8_t *)bytes, length);
	size_t line = 1;

	if (!bad)
		return 0;
	for (const char *at = bytes; at < bad; at++)
		line += *at == '\n';
	return error_set(why, FAULT_BAD_INPUT,
			 "line %zu is not UTF-8 (byte 0x%02X); save it as UTF-8", line,
			 (unsigned char)*bad);
}

void text_normalise(struct buf *text)
{
	size_t kept = 0;

	for (size_t i = text_after(buf_text(text), UTF8_BOM) ? 3 : 0; i < text->length; i++)
		if (text->data[i] != '\r' || text->data[i + 1] != '\n')
			text->data[kept++] = text->data[i];
	buf_truncate(text, kept);
}

static bool steers_terminal(ucs4_t c)
{
	return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) ||
	       (c >= 0x2066 && c <= 0x2069);
}

void text_append_visible(struct buf *out, const char *bytes, size_t length, enum text_layout layout)
{
	buf_reserve(out, length);
	for (size_t i = 0; i < length;) {
		size_t start = i;

		while (i < length && bytes[i] >= ' ' && bytes[i] <= '~')
			i++;
		buf_append(out, bytes + start, i - start);
		if (i == length)
			break;
		ucs4_t c;
		int size = u8_mbtoucr(&c, (const uint8_t *)bytes + i, length - i);

		if (size < 0)
			buf_printf(out, "\\x%02x", (unsigned char)bytes[i]);
		else if (c == '\r' && i + 1 < length && bytes[i + 1] == '\n')
			;
		else if (c == '\n' || c == '\t')
			buf_append(out, layout == TEXT_LINES ? bytes + i : " ", 1);
		else if (steers_terminal(c))
			buf_printf(out, c < 0x80 ? "\\x%02x" : "\\u%04x", c);
		else
			buf_append(out, bytes + i, (size_t)size);
		i += (size_t)MAX(size, 1);
	}
}

void text_append_base64(struct buf *out, const void *bytes, size_t length)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	const uint8_t *in = bytes;
	size_t encoded = (length + 2) / 3 * 4;
	char *to = buf_reserve(out, encoded);

	for (size_t i = 0; i < length; i += 3, to += 4) {
		size_t have = MIN(length - i, 3);
		uint32_t group = 0;

		for (size_t j = 0; j < have; j++)
			group |= (uint32_t)in[i + j] << (16 - 8 * j);
		memset(to, '=', 4);
		for (size_t j = 0; j <= have; j++)
			to[j] = digits[group >> (18 - 6 * j) & 63];
	}
	buf_advance(out, encoded);
}

const char *image_media_type(const void *bytes, size_t length)
{
	const char *start = bytes;

	if (length < 12)
		return NULL;
	if (memcmp(start, "\x89PNG\r\n\x1A\n", 8) == 0)
		return "image/png";
	if (memcmp(start, "\xFF\xD8\xFF", 3) == 0)
		return "image/jpeg";
	if (memcmp(start, "GIF87a", 6) == 0 || memcmp(start, "GIF89a", 6) == 0)
		return "image/gif";
	if (memcmp(start, "RIFF", 4) == 0 && memcmp(start + 8, "WEBP", 4) == 0)
		return "image/webp";
	return NULL;
}

void text_append_shell_word(struct buf *out, const char *text)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:+,@%";

	if (*text && !text[strspn(text, plain)]) {
		buf_puts(out, text);
		return;
	}
	buf_putc(out, '\'');
	for (; *text; text++) {
		if (*text == '\'')
			buf_puts(out, "'\\'");
		buf_putc(out, *text);
	}
	buf_putc(out, '\'');
}

static bool find_word(const char *word, const char *list, __typeof__(strncmp) *compare)
{
	for (size_t length; list && *list; list += length + (list[length] == ' ')) {
		length = strcspn(list, " ");
		if (length > 0 && compare(word, list, length) == 0 && !word[length])
			return true;
	}
	return false;
}

bool word_is_listed(const char *word, const char *list)
{
	return find_word(word, list, strncmp);
}

bool word_is_listed_caseless(const char *word, const char *list)
{
	return find_word(word, list, strncasecmp);
}
