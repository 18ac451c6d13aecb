#include "common/lookalike.h"

#include <ctype.h>
#include <dirent.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unicase.h>
#include <unictype.h>
#include <uninorm.h>
#include <unistr.h>

#include "base/text.h"
#include "json/json.h"

#define MINUS_SIGN 0x2212

static void fold_character(struct buf *out, ucs4_t character)
{
	ucs4_t parts[UC_DECOMPOSITION_MAX_LENGTH];
	uint8_t bytes[4];
	int tag, count = uc_decomposition(character, &tag, parts);

	for (int i = 0; i < count; i++)
		fold_character(out, parts[i]);
	if (count > 0 || uc_is_property_white_space(character) ||
	    uc_is_property_default_ignorable_code_point(character))
		return;
	if (uc_is_property_quotation_mark(character))
		character = '"';
	else if (uc_is_property_dash(character) || character == MINUS_SIGN)
		character = '-';
	buf_append(out, bytes, (size_t)u8_uctomb(bytes, uc_tolower(character), sizeof bytes));
}

/* Appends what counts of each character, until `out` has `max` bytes. Returns how many bytes of the
 * text that took. */
static size_t fold(struct buf *out, const char *text, size_t length, size_t max)
{
	size_t at = 0;

	buf_puts(out, "");
	while (at < length && out->length < max) {
		ucs4_t character;

		at += (size_t)u8_mbtouc(&character, (const uint8_t *)text + at, length - at);
		if (character >= 0x80)
			fold_character(out, character);
		else if (!isspace((int)character))
			buf_putc(out, (char)(character == '\'' ? '"' : tolower((int)character)));
	}
	return at;
}

bool lookalike_find(const struct buf *text, const struct buf *wanted, size_t *start, size_t *end)
{
	AUTO_BUF struct buf haystack = { 0 }, needle = { 0 };

	fold(&haystack, text->data, text->length, SIZE_MAX);
	fold(&needle, wanted->data, wanted->length, SIZE_MAX);
	const char *found = memmem(haystack.data, haystack.length, needle.data, needle.length);

	if (!found || needle.length == 0)
		return false;
	size_t before = (size_t)(found - haystack.data);

	buf_truncate(&haystack, 0);
	size_t next = fold(&haystack, text->data, text->length, before + 1);

	*start = text_floor(text->data, next - 1);
	*end = next +
	       fold(&haystack, text->data + next, text->length - next, before + needle.length);
	return true;
}

/* Of several names the first in order, so that the same tree gives the same answer. */
static char *find_name(const char *dir, const char *name)
{
	DIR *stream = opendir(dir);
	AUTO_BUF struct buf wanted = { 0 };
	char *found = NULL;

	if (!stream)
		return NULL;
	fold(&wanted, name, strlen(name), SIZE_MAX);
	for (const struct dirent *entry; (entry = readdir(stream));) {
		AUTO_BUF struct buf folded = { 0 };

		fold(&folded, entry->d_name, strlen(entry->d_name), SIZE_MAX);
		if (text_equal(folded.data, wanted.data) &&
		    (!found || strcmp(entry->d_name, found) < 0)) {
			free(found);
			found = xstrdup(entry->d_name);
		}
	}
	closedir(stream);
	return found;
}

char *lookalike_path(const char *path)
{
	AUTO_FREE char *names = xstrdup(path);
	AUTO_BUF struct buf real = { 0 };
	struct stat status;

	for (char *rest = names; rest;) {
		const char *name = strsep(&rest, "/");
		AUTO_FREE char *exact = xasprintf("%s%s", buf_text(&real), name), *other = NULL;

		if (*name && lstat(exact, &status) < 0 &&
		    !(other = find_name(real.length ? real.data : ".", name)))
			return NULL;
		buf_printf(&real, "%s%s", other ?: name, rest ? "/" : "");
	}
	return text_equal(real.data, path) ? NULL : buf_detach(&real);
}

void lookalike_spell(struct buf *out, const char *bytes, size_t length)
{
	AUTO_JSON cJSON *string = json_from_bytes(bytes, length);
	AUTO_FREE char *quoted = json_print(string);
	AUTO_BUF struct buf escaped = { 0 };
	ucs4_t character;

	for (const uint8_t *at = (const uint8_t *)quoted; (at = u8_next(&character, at));)
		if (character < 0x80)
			buf_putc(&escaped, (char)character);
		else if (character < 0x10000)
			buf_printf(&escaped, "\\u%04x", character);
		else
			buf_printf(&escaped, "\\u%04x\\u%04x", 0xD7C0 + (character >> 10),
				   0xDC00 + (character & 0x3FF));
	if (!text_equal(escaped.data, quoted))
		buf_printf(out, " (in JSON: %s)", escaped.data);
}
