#include "schema/ecma.h"

#include <ctype.h>
#include <stdlib.h>
#include <unictype.h>

#include "base/text.h"
#include "json/json.h"

/* The insides of character classes. */
#define LINE_ENDS "\\n\\r\\x{2028}\\x{2029}"
#define SPACES \
	"\\t-\\r \\xA0\\x{1680}\\x{2000}-\\x{200A}\\x{2028}\\x{2029}\\x{202F}\\x{205F}\\x{3000}" \
	"\\x{FEFF}"
#define NOT_SPACES \
	"\\x00-\\x08\\x0E-\\x1F!-\\x9F\\xA1-\\x{167F}\\x{1681}-\\x{1FFF}\\x{200B}-\\x{2027}" \
	"\\x{202A}-\\x{202E}\\x{2030}-\\x{205E}\\x{2060}-\\x{2FFF}\\x{3001}-\\x{FEFE}" \
	"\\x{FF00}-\\x{10FFFF}"

struct translator {
	struct translation result;
	const char *at;
	bool in_class;
	bool in_dotall; /* after (?s), which gives the dot PCRE2's meaning */
};

static void replace(struct translator *t, size_t length, const char *text)
{
	buf_puts(&t->result.text, text);
	t->at += length;
}

static void copy(struct translator *t, size_t length)
{
	buf_append(&t->result.text, t->at, length);
	t->at += length;
}

/* Whether the text starts with an escape that stands for many characters. */
static bool is_set(const char *text)
{
	return text[0] == '\\' && text[1] && strchr("dDwWsSpP", text[1]);
}

/* The value of \uXXXX, or -1. */
static long code_unit(const char *text)
{
	char digits[5] = "";

	if (!text_after(text, "\\u"))
		return -1;
	for (size_t i = 0; i < 4; i++) {
		digits[i] = text[2 + i];
		if (!isxdigit((unsigned char)digits[i]))
			return -1;
	}
	return strtol(digits, NULL, 16);
}

static void translate_code_point(struct translator *t)
{
	long code = code_unit(t->at);

	if (code < 0) {
		replace(t, 2, t->at[2] == '{' ? "\\x" : "\\u");
		return;
	}
	t->at += 6;
	if (code >> 10 == 0xD800 >> 10 && code_unit(t->at) >> 10 == 0xDC00 >> 10) {
		code = 0x10000 + ((code & 0x3FF) << 10 | (code_unit(t->at) & 0x3FF));
		t->at += 6;
	}
	buf_printf(&t->result.text, "\\x{%lX}", code);
}

/* PCRE2 knows scripts and binary properties by their names, but categories only by their codes. */
static void translate_property(struct translator *t)
{
	static const char *const aliases[][2] = {
		{ "digit", "Nd" },	   { "punct", "P" },	     { "cntrl", "Cc" },
		{ "Combining_Mark", "M" }, { "Cased_Letter", "L&" }, { "Assigned", "^Cn" },
	};
	size_t length = t->at[2] == '{' ? strcspn(t->at + 3, "}") : 0;

	if (length == 0 || !t->at[3 + length]) {
		t->result.is_foreign = true;
		copy(t, 2);
		return;
	}
	AUTO_FREE char *written = xstrndup(t->at + 3, length);
	const char *name = text_after(written, "General_Category=") ?:
				   text_after(written, "gc=")	    ?:
								      written;

	for (size_t i = 0; i < COUNT_OF(aliases); i++)
		if (text_equal(name, aliases[i][0]))
			name = aliases[i][1];
	copy(t, 3);
	replace(t, length, uc_general_category_name(uc_general_category_byname(name)) ?: name);
	copy(t, 1);
}

static void translate_escape(struct translator *t)
{
	char letter = t->at[1];
	bool was_set = is_set(t->at);

	if (letter == 's') {
		replace(t, 2, t->in_class ? SPACES : "[" SPACES "]");
	} else if (letter == 'S') {
		replace(t, 2, t->in_class ? NOT_SPACES : "[^" SPACES "]");
	} else if (letter == 'v') {
		replace(t, 2, "\\x0B");
	} else if (letter == 'u') {
		translate_code_point(t);
	} else if (letter == 'p' || letter == 'P') {
		translate_property(t);
	} else if (text_after(t->at + 1, JSON_NUL)) {
		t->at++;
	} else {
		if (isalpha((unsigned char)letter) && !strchr("bBcdDfknrtwWx", letter))
			t->result.is_foreign = true;
		if (letter && strchr("123456789kg", letter))
			t->result.refers_back = true;
		copy(t, letter ? 2 : 1);
	}
	/* A hyphen beside a set makes no range. */
	if (was_set && t->in_class && *t->at == '-')
		replace(t, 1, "\\-");
}

static void translate_in_class(struct translator *t)
{
	t->in_class = *t->at != ']';
	/* To PCRE2, some of these start a POSIX class. */
	if (strchr("[:.=", *t->at) || (*t->at == '-' && is_set(t->at + 1)))
		buf_putc(&t->result.text, '\\');
	copy(t, 1);
}

static void translate_group(struct translator *t)
{
	const char *kind = text_after(t->at, "(?");

	if (kind && !strchr(":=!<", *kind)) {
		size_t flags = strspn(kind, "ims");

		t->in_dotall |= memchr(kind, 's', flags) != NULL;
		t->result.is_foreign |= kind[strspn(kind, "ims-")] != ':';
		t->result.refers_back |= t->result.is_foreign;
	}
	/* PCRE2 would take "(*" for a command to itself. */
	replace(t, 1, t->at[1] == '*' ? "(?:" : "(");
}

static void translate_outside_class(struct translator *t)
{
	if (*t->at == '.' && !t->in_dotall) {
		replace(t, 1, "[^" LINE_ENDS "]");
	} else if (*t->at == '(') {
		translate_group(t);
	} else {
		t->in_class = *t->at == '[';
		t->result.is_foreign |= strchr("*+?", *t->at) && t->at[1] == '+';
		copy(t, 1);
	}
}

struct translation ecma_translate(const char *source)
{
	struct translator t = { .at = source };

	/* In a search a leading .* changes nothing but the time, which it squares. */
	if (text_after(source, ".*") && !strchr("*+?{", source[2]))
		t.at += 2;
	buf_puts(&t.result.text, "");
	while (*t.at) {
		if (*t.at == '\\')
			translate_escape(&t);
		else if (text_after(t.at, JSON_NUL))
			replace(&t, 2, "\\x00");
		else if (t.in_class)
			translate_in_class(&t);
		else
			translate_outside_class(&t);
	}
	return t.result;
}
