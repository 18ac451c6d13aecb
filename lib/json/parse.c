/* The parser: a scanner of tokens, and a recursive descent over them that writes json/packed.h. */
#include <ctype.h>
#include <stdlib.h>
#include <unistr.h>

#include "base/file.h"
#include "base/text.h"
#include "json/locate.h"

/* Six times this fits in the size of a packed value. */
#define TEXT_MAX (512 * MIB)
#define ENVELOPE_LEVELS 16

static const char too_deep[] = "nested deeper than the limit of 512 levels";

struct json_token {
	const char *start;
	size_t length, line;
	char kind; /* its first byte, or '0' for any number; NUL at the end, or after a problem */
	bool needs_decoding;
};

struct json_scanner {
	const char *start, *at, *end;
	enum json_flags flags;
	size_t line;
	int depth;
	struct json_token token;
	const char *previous; /* the start of the token before */
	const char *problem;
	struct buf *decoded; /* only while a string is scanned for the second time */
	const char *copied;  /* the source before this is in `decoded` */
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

/* Steps over `length` bytes of a string, which stand for `meaning`. */
static void substitute(struct json_scanner *scan, size_t length, const char *meaning)
{
	scan->token.needs_decoding = true;
	if (scan->decoded) {
		buf_append(scan->decoded, scan->copied, (size_t)(scan->at - scan->copied));
		buf_puts(scan->decoded, meaning);
	}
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
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
	long unit = unicode_escape(scan, 0), low;
	char bytes[5] = "";

	if (unit < 0) {
		const char *letter = memchr(letters, peek(scan, 1), sizeof letters - 1);

		if (!letter)
			return fail(scan, "bad escape in a string; write a backslash as \\\\");
		bytes[0] = meanings[letter - letters];
		substitute(scan, 2, bytes);
	} else if (unit == 0) {
		substitute(scan, 6, JSON_NUL);
	} else if ((unit & 0xF800) != 0xD800) {
		u8_uctomb((uint8_t *)bytes, (ucs4_t)unit, 4);
		substitute(scan, 6, bytes);
	} else if (unit < 0xDC00 && (low = unicode_escape(scan, 6)) >> 10 == 0xDC00 >> 10) {
		u8_uctomb((uint8_t *)bytes,
			  (ucs4_t)(0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00)), 4);
		substitute(scan, 12, bytes);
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
	else if (*scan->at == JSON_NUL[0])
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
	scan->token.kind = '0';
	scan->at += length;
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
		break;
	default:
		return scan_word(scan);
	}
	scan->at++;
	return true;
}

static void advance(struct json_scanner *scan)
{
	const char *at = scan->at;

	for (; at < scan->end && (*at == ' ' || *at == '\n' || *at == '\t' || *at == '\r'); at++)
		scan->line += *at == '\n';
	scan->at = at;
	scan->previous = scan->token.start;
	scan->token = (struct json_token){ at, 0, scan->line, peek(scan, 0) };
	if (at < scan->end && !scan_token(scan))
		scan->token.kind = '\0';
	scan->token.length = (size_t)(scan->at - at);
}

static bool skip(struct json_scanner *scan, char kind)
{
	if (scan->token.kind != kind)
		return false;
	advance(scan);
	return true;
}

struct json_parser {
	struct json_scanner scan;
	struct buf *block, decoded;
	/* Has the first bad key, if its line is set. A fault of syntax would replace it. */
	struct json_problem *problem;
};

static size_t add_string(struct json_parser *parser, const struct json_token *token)
{
	if (!token->needs_decoding)
		return packed_add(parser->block, cJSON_String, token->line, token->start + 1,
				  token->length - 2);
	struct json_scanner again = { .at = token->start,
				      .end = token->start + token->length,
				      .flags = parser->scan.flags,
				      .decoded = &parser->decoded,
				      .copied = token->start + 1 };

	buf_truncate(&parser->decoded, 0);
	scan_string(&again);
	buf_append(&parser->decoded, again.copied, (size_t)(again.end - 1 - again.copied));
	return packed_add(parser->block, cJSON_String, token->line, parser->decoded.data,
			  parser->decoded.length);
}

static bool same_name(const struct packed *a, const struct packed *b)
{
	const char *first = packed_name(a)->text, *second = packed_name(b)->text;

	return first[0] == second[0] && strcmp(first, second) == 0;
}

/* A member whose name another has too, or NULL. */
static const struct packed *find_repeated(const struct packed *object, size_t count)
{
	if (count <= 16) {
		PACKED_EACH(member, object)
			for (const struct packed *later = member; (later = packed_next(later));)
				if (same_name(member, later))
					return member;
		return NULL;
	}
	AUTO_FREE const struct packed **members = packed_sort_members(object, count);

	for (size_t i = 1; i < count; i++)
		if (same_name(members[i - 1], members[i]))
			return members[i];
	return NULL;
}

static void check_names(const struct packed *object, size_t count, struct json_problem *problem)
{
	const struct packed *repeated = problem->line ? NULL : find_repeated(object, count);
	size_t seen = 0;

	if (!repeated)
		return;
	error_set(&problem->why, FAULT_BAD_INPUT, "the key \"%s\" appears twice in one object",
		  packed_name(repeated)->text);
	PACKED_EACH(member, object)
		if (same_name(member, repeated) && ++seen == 2)
			problem->line = member->line;
}

/* The parse functions return false at a token that does not belong there, which stays current. */
static bool parse_value(struct json_parser *parser);

static bool parse_member(struct json_parser *parser)
{
	struct json_scanner *scan = &parser->scan;
	struct json_token name = scan->token;

	if (!(skip(scan, '"') || skip(scan, '0')) || !skip(scan, ':'))
		return false;
	if (name.kind == '0' && !parser->problem->line) {
		error_set(&parser->problem->why, FAULT_BAD_INPUT,
			  "the key %.*s needs double quotes", (int)name.length, name.start);
		parser->problem->line = scan->token.line;
	}
	if (!parse_value(parser))
		return false;
	if (name.kind == '"')
		add_string(parser, &name);
	return true;
}

static bool parse_container(struct json_parser *parser, bool is_object)
{
	struct json_scanner *scan = &parser->scan;
	struct buf *block = parser->block;
	size_t container =
		packed_add(block, is_object ? cJSON_Object : cJSON_Array, scan->token.line, "", 0);
	size_t previous = 0, count = 0;
	char closing = is_object ? '}' : ']';

	advance(scan);
	if (skip(scan, closing))
		return true;
	do {
		size_t member = block->length;

		if (!(is_object ? parse_member(parser) : parse_value(parser)))
			return false;
		packed_join(block, container, previous, member);
		previous = member;
		count++;
	} while (skip(scan, ','));
	if (is_object && !(scan->flags & JSON_FRAGMENTS))
		check_names(packed_at(block->data, container), count, parser->problem);
	return skip(scan, closing);
}

static bool parse_value(struct json_parser *parser)
{
	const struct json_token *token = &parser->scan.token;

	switch (token->kind) {
	case '[':
	case '{':
		return parse_container(parser, token->kind == '{');
	case '"':
		add_string(parser, token);
		break;
	case '0':
		packed_add(parser->block, cJSON_Raw, token->line, token->start, token->length);
		break;
	case 't':
		packed_add(parser->block, cJSON_True, token->line, "", 0);
		break;
	case 'f':
		packed_add(parser->block, cJSON_False, token->line, "", 0);
		break;
	case 'n':
		packed_add(parser->block, cJSON_NULL, token->line, "", 0);
		break;
	default:
		return false;
	}
	advance(&parser->scan);
	return true;
}

/* Says what is wrong with the current token, where it is. */
static const char *misplaced(const struct json_scanner *scan, bool follows_value)
{
	char kind = scan->token.kind;

	if (!kind)
		return scan->previous ? "the text ends before its brackets are closed" :
					"empty, where JSON was expected";
	if (scan->previous && *scan->previous == ',' && (kind == '}' || kind == ']'))
		return "JSON allows no comma before a closing bracket";
	if (follows_value && !strchr(",:]}", kind))
		return "a second value, where only one was expected";
	return "unexpected here; is a comma, colon or bracket missing or extra?";
}

/* A bad token further on, such as a comment, says more about the text than a misplaced one. */
static void describe(struct json_scanner *scan, bool follows_value, struct json_problem *problem)
{
	const char *reason = misplaced(scan, follows_value);
	const char *place = scan->token.kind ? scan->token.start : scan->previous ?: scan->start;

	while (scan->token.kind)
		advance(scan);
	if (scan->problem) {
		reason = scan->problem;
		place = scan->at;
	}
	problem->line = problem->column = 1;
	for (const char *at = scan->start; at < place; at++) {
		problem->line += *at == '\n';
		problem->column = *at == '\n' ? 1 : problem->column + ((*at & 0xC0) != 0x80);
	}
	problem->is_too_deep = reason == too_deep;
	error_set(&problem->why, FAULT_BAD_INPUT, "%s", reason);
}

const struct packed *json_parse_packed(struct buf *block, const char *text, size_t length,
				       enum json_flags flags, struct json_problem *problem)
{
	struct json_parser parser = { { text, text, text + length, flags, .line = 1 },
				      block,
				      .problem = problem };
	struct json_scanner *scan = &parser.scan;

	problem->line = problem->column = 0;
	problem->is_too_deep = false;
	buf_truncate(block, 0);
	if (length > TEXT_MAX)
		fail(scan, "longer than the limit of 512 MiB");
	else
		advance(scan);
	bool has_value = parse_value(&parser);

	buf_release(&parser.decoded);
	if (!has_value || scan->token.kind || scan->problem)
		describe(scan, has_value, problem);
	return problem->line ? NULL : packed_at(block->data, 0);
}

cJSON *json_parse(const char *text, size_t length, enum json_flags flags, struct error *why)
{
	struct json_problem problem;
	AUTO_BUF struct buf block = { 0 };
	const struct packed *value = json_parse_packed(&block, text, length, flags, &problem);

	if (value)
		return packed_to_tree(value);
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
