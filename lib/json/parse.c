/*
 * cJSON parses the structure, from a copy of the text in which every token that it would get wrong
 * has been checked and disguised. A number travels as a string that starts with NUMBER_MARK.
 */
#include <ctype.h>
#include <stdlib.h>
#include <unistr.h>

#include "base/file.h"
#include "base/text.h"
#include "json/locate.h"

#define NUMBER_MARK '\xFF' /* never part of UTF-8 */
#define ENVELOPE_LEVELS 16

static const char too_deep[] = "nested deeper than the limit of 512 levels";

struct json_scanner {
	const char *start, *at, *end;
	const char *copied; /* the source before this is in `copy` */
	struct buf copy;
	enum json_flags flags;
	int depth;
	const char *problem;
};

static bool fail(struct json_scanner *scan, const char *problem)
{
	scan->problem = problem;
	return false;
}

static char peek(const struct json_scanner *scan, size_t ahead)
{
	return ahead < (size_t)(scan->end - scan->at) ? scan->at[ahead] : (char)0;
}

/* Steps over `length` bytes of source, and puts `disguise` in the copy in their place. */
static void substitute(struct json_scanner *scan, size_t length, const char *disguise)
{
	buf_append(&scan->copy, scan->copied, (size_t)(scan->at - scan->copied));
	buf_puts(&scan->copy, disguise);
	scan->at += length;
	scan->copied = scan->at;
}

/* The value of a \uXXXX escape that starts `ahead` bytes on, or -1. */
static long unicode_escape(const struct json_scanner *scan, size_t ahead)
{
	char digits[5] = "";

	if (peek(scan, ahead) != '\\' || peek(scan, ahead + 1) != 'u')
		return -1;
	for (size_t i = 0; i < 4; i++) {
		digits[i] = peek(scan, ahead + 2 + i);
		if (!isxdigit((unsigned char)digits[i]))
			return -1;
	}
	return strtol(digits, NULL, 16);
}

static bool scan_escape(struct json_scanner *scan)
{
	long unit = unicode_escape(scan, 0);
	char letter = peek(scan, 1);

	if (unit < 0) {
		if (!letter || !strchr("\"\\/bfnrt", letter))
			return fail(scan, "bad escape in a string; write a backslash as \\\\");
		scan->at += 2;
	} else if (unit == 0) {
		substitute(scan, 6, JSON_NUL);
	} else if ((unit & 0xF800) != 0xD800) {
		scan->at += 6;
	} else if (unit < 0xDC00 && unicode_escape(scan, 6) >> 10 == 0xDC00 >> 10) {
		scan->at += 12;
	} else {
		const char half[] = { '\xED', (char)(0x80 | (unit >> 6 & 0x3F)),
				      (char)(0x80 | (unit & 0x3F)), '\0' };

		substitute(scan, 6, scan->flags & JSON_FRAGMENTS ? half : UTF8_REPLACEMENT);
	}
	return true;
}

static bool scan_multibyte(struct json_scanner *scan)
{
	ucs4_t c;
	int size = u8_mbtoucr(&c, (const uint8_t *)scan->at, (size_t)(scan->end - scan->at));

	if (size > 0)
		scan->at += size;
	else if (!(scan->flags & JSON_FRAGMENTS))
		return fail(scan, "not UTF-8; save it as UTF-8");
	else if (*scan->at == NUMBER_MARK || *scan->at == JSON_NUL[0])
		substitute(scan, 1, UTF8_REPLACEMENT);
	else
		scan->at++;
	return true;
}

static bool scan_string(struct json_scanner *scan)
{
	for (scan->at++;;) {
		const char *at = scan->at;

		while (at < scan->end && (signed char)*at >= 0x20 && *at != '"' && *at != '\\')
			at++;
		scan->at = at;
		if (at == scan->end)
			return fail(scan, "the text ends inside a string");
		if (*at == '"')
			break;
		if ((unsigned char)*at < 0x20)
			return fail(scan, "a line break or control character inside a string");
		if (!(*at == '\\' ? scan_escape(scan) : scan_multibyte(scan)))
			return false;
	}
	scan->at++;
	return true;
}

static size_t digits_at(const struct json_scanner *scan, size_t ahead)
{
	size_t count = 0;

	while (isdigit((unsigned char)peek(scan, ahead + count)))
		count++;
	return count;
}

static bool scan_number(struct json_scanner *scan)
{
	size_t length = peek(scan, 0) == '-';
	size_t digits = digits_at(scan, length);
	bool valid = digits == 1 || (digits > 1 && peek(scan, length) != '0');

	length += digits;
	if (peek(scan, length) == '.') {
		digits = digits_at(scan, ++length);
		valid = valid && digits > 0;
		length += digits;
	}
	if (tolower((unsigned char)peek(scan, length)) == 'e') {
		length += peek(scan, length + 1) == '+' || peek(scan, length + 1) == '-' ? 2 : 1;
		digits = digits_at(scan, length);
		valid = valid && digits > 0;
		length += digits;
	}
	if (!valid)
		return fail(scan, "not a JSON number");
	substitute(scan, 0, (char[]){ '"', NUMBER_MARK, '\0' });
	scan->at += length;
	substitute(scan, 0, "\"");
	return true;
}

static bool looks_at(const struct json_scanner *scan, const char *word)
{
	size_t length = strlen(word);

	return length <= (size_t)(scan->end - scan->at) && memcmp(scan->at, word, length) == 0;
}

static bool scan_word(struct json_scanner *scan)
{
	static const char *const words[] = { "true", "false", "null" };

	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (looks_at(scan, words[i])) {
			scan->at += strlen(words[i]);
			return true;
		}
	}
	if (looks_at(scan, "NaN") || looks_at(scan, "Infinity"))
		return fail(scan, "JSON has no NaN or Infinity; write null or a string");
	if (looks_at(scan, "True") || looks_at(scan, "False") || looks_at(scan, "None"))
		return fail(scan, "not JSON: write true, false or null");
	if (looks_at(scan, "```"))
		return fail(scan, "not JSON: a Markdown code fence");
	if (*scan->at == '/' || *scan->at == '#')
		return fail(scan, "JSON has no comments");
	if (*scan->at == '\0' || (unsigned char)*scan->at >= 0xF8)
		return fail(scan, "not UTF-8 text; save it as UTF-8");
	return fail(scan, "not JSON: keys and strings need plain double quotes");
}

static bool scan_token(struct json_scanner *scan)
{
	switch (*scan->at) {
	case '"':
		return scan_string(scan);
	case '-':
	case '0' ... '9':
		return scan_number(scan);
	case '[':
	case '{':
		if (++scan->depth >
		    JSON_DEPTH_MAX + (scan->flags & JSON_ENVELOPE ? ENVELOPE_LEVELS : 0))
			return fail(scan, too_deep);
		break;
	case ']':
	case '}':
		scan->depth--;
		break;
	case ',':
	case ':':
	case ' ':
	case '\t':
	case '\r':
	case '\n':
		break;
	default:
		return scan_word(scan);
	}
	scan->at++;
	return true;
}

static void describe(const struct json_scanner *scan, struct json_problem *problem)
{
	problem->line = problem->column = 1;
	for (const char *at = scan->start; at < scan->at; at++) {
		problem->line += *at == '\n';
		problem->column = *at == '\n' ? 1 : problem->column + ((*at & 0xC0) != 0x80);
	}
	problem->is_too_deep = scan->problem == too_deep;
	error_set(&problem->why, FAULT_BAD_INPUT, "%s", scan->problem);
}

/* cJSON gives a place in the copy. Scanning again as far as that finds the token in the source. */
static void locate_bad_structure(struct json_scanner *scan, size_t offset)
{
	const char *token = scan->start;
	char before = '\0', current = '\0';
	bool unfinished = scan->depth > 0 && offset >= scan->copy.length, is_outside = false;

	scan->at = scan->copied = scan->start;
	scan->depth = 0;
	buf_truncate(&scan->copy, 0);
	while (scan->at < scan->end &&
	       scan->copy.length + (size_t)(scan->at - scan->copied) <= offset) {
		if (!isspace((unsigned char)*scan->at)) {
			token = scan->at;
			before = current;
			current = *token;
			is_outside = scan->depth == 0;
		}
		scan_token(scan);
		/* After a comma in an object, cJSON points one byte past the fault. */
		if (before == ',' && (current == '}' || current == ']'))
			break;
	}
	scan->at = token;
	if (!current)
		scan->problem = "empty, where JSON was expected";
	else if (before == ',' && (current == '}' || current == ']'))
		scan->problem = "JSON allows no comma before a closing bracket";
	else if (is_outside && before && !strchr(",:]}", current))
		scan->problem = "a second value, where only one was expected";
	else if (unfinished)
		scan->problem = "the text ends before its brackets are closed";
	else
		scan->problem = "unexpected here; is a comma, colon or bracket missing or extra?";
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *repeated_key(const cJSON *object, size_t count)
{
	if (count <= 16) {
		JSON_EACH(member, object)
			for (const cJSON *later = member->next; later; later = later->next)
				if (member->string[0] == later->string[0] &&
				    strcmp(member->string, later->string) == 0)
					return member->string;
		return NULL;
	}
	AUTO_FREE const char **keys = xcalloc(count, sizeof *keys);
	size_t filled = 0;

	JSON_EACH(member, object)
		keys[filled++] = member->string;
	qsort(keys, count, sizeof *keys, compare_keys);
	for (size_t i = 1; i < count; i++)
		if (strcmp(keys[i - 1], keys[i]) == 0)
			return keys[i];
	return NULL;
}

/* Takes the disguise off numbers, and checks keys. Returns the value at fault, or NULL. */
static const cJSON *finish(cJSON *value, enum json_flags flags, struct error *why)
{
	const cJSON *culprit;
	size_t count = 0;
	const char *key;

	if (value->string && value->string[0] == NUMBER_MARK) {
		error_set(why, FAULT_BAD_INPUT, "the key %s needs double quotes",
			  value->string + 1);
		return value;
	}
	if (value->type == cJSON_String && value->valuestring[0] == NUMBER_MARK) {
		memmove(value->valuestring, value->valuestring + 1, strlen(value->valuestring));
		value->type = cJSON_Raw;
	}
	for (cJSON *member = value->child; member; member = member->next, count++)
		if ((culprit = finish(member, flags, why)))
			return culprit;
	if (value->type != cJSON_Object || flags & JSON_FRAGMENTS ||
	    !(key = repeated_key(value, count)))
		return NULL;
	error_set(why, FAULT_BAD_INPUT, "the key \"%s\" appears twice in one object", key);
	culprit = json_get(value, key)->next;
	while (strcmp(culprit->string, key) != 0)
		culprit = culprit->next;
	return culprit;
}

cJSON *json_parse_located(const char *text, size_t length, enum json_flags flags,
			  struct json_problem *problem)
{
	struct json_scanner scan = {
		.start = text, .at = text, .copied = text, .end = text + length, .flags = flags
	};
	AUTO_JSON cJSON *value = NULL;
	const char *stop = NULL;

	buf_reserve(&scan.copy, length + length / 8);
	while (scan.at < scan.end && scan_token(&scan))
		;
	if (!scan.problem) {
		substitute(&scan, 0, "");
		value = cJSON_ParseWithLengthOpts(scan.copy.data, scan.copy.length + 1, &stop,
						  true);
		if (!value)
			locate_bad_structure(&scan, (size_t)(stop - scan.copy.data));
	}
	buf_release(&scan.copy);
	if (!value) {
		describe(&scan, problem);
		return NULL;
	}
	const cJSON *culprit = finish(value, flags, &problem->why);

	if (!culprit)
		return TAKE(value);
	AUTO_FREE char *terminated = xstrndup(text, length);

	json_find_lines(terminated, value, &culprit, &problem->line, 1);
	problem->column = 0;
	problem->is_too_deep = false;
	return NULL;
}

cJSON *json_parse(const char *text, size_t length, enum json_flags flags, struct error *why)
{
	struct json_problem problem;
	cJSON *value = json_parse_located(text, length, flags, &problem);

	if (value)
		return value;
	bool has_lines = length > 0 && memchr(text, '\n', length);

	*why = problem.why;
	if (has_lines && problem.column)
		error_prefix(why, "line %zu, column %zu", problem.line, problem.column);
	else if (has_lines)
		error_prefix(why, "line %zu", problem.line);
	else if (problem.column)
		error_prefix(why, "column %zu", problem.column);
	return NULL;
}

cJSON *json_load(const char *path, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };

	if (file_read_text(path, &text, JSON_FILE_MAX, why) < 0)
		return NULL;
	cJSON *value = json_parse(text.data, text.length, JSON_STRICT, why);

	if (!value)
		error_prefix(why, "%s", file_label(path));
	return value;
}
