#include "common/name_pattern.h"

#include <ctype.h>
#include <unistd.h>

#include "base/text.h"

#define ANY_DIRS "(?:.*/)?"

static void add_literal(struct buf *regex, char byte)
{
	if (ispunct((unsigned char)byte))
		buf_putc(regex, '\\');
	buf_putc(regex, byte);
}

/* Each of these translates the piece at `at`, and returns its last byte. */

static const char *add_set(struct buf *regex, const char *at)
{
	bool is_negated = at[1] == '!' || at[1] == '^';
	const char *first = at + 1 + is_negated, *end = *first ? strchr(first + 1, ']') : NULL;

	if (!end) {
		add_literal(regex, '[');
		return at;
	}
	/* Directories such as app/[id] are common enough that a set also matches its own spelling.
	 */
	buf_puts(regex, "(?:");
	for (const char *byte = at; byte <= end; byte++)
		add_literal(regex, *byte);
	buf_puts(regex, is_negated ? "|(?!/)[^" : "|(?!/)[");
	for (const char *byte = first; byte < end; byte++)
		if (*byte == '-')
			buf_putc(regex, '-');
		else
			add_literal(regex, *byte);
	buf_puts(regex, "])");
	return end;
}

static const char *add_stars(struct buf *regex, const char *at)
{
	size_t count = strspn(at, "*");
	bool spans_dirs = count > 1 && at[count] == '/';

	buf_puts(regex, spans_dirs ? ANY_DIRS : count > 1 ? ".*" : "[^/]*");
	return at + count - !spans_dirs;
}

static void translate(struct buf *regex, const char *glob)
{
	int open_braces = 0;

	for (const char *at = glob; *at; at++) {
		if (*at == '*') {
			at = add_stars(regex, at);
		} else if (*at == '[') {
			at = add_set(regex, at);
		} else if (*at == '?') {
			buf_puts(regex, "[^/]");
		} else if (*at == '{' || (*at == '}' && open_braces > 0)) {
			buf_puts(regex, *at == '{' ? "(?:" : ")");
			open_braces += *at == '{' ? 1 : -1;
		} else if (*at == ',' && open_braces > 0) {
			buf_putc(regex, '|');
		} else {
			at += *at == '\\' && at[1];
			add_literal(regex, *at);
		}
	}
}

static void add_glob(struct buf *regex, const char *glob)
{
	AUTO_FREE char *workspace = getcwd(NULL, 0);
	const char *inside = workspace ? text_after(glob, workspace) : NULL;

	buf_puts(regex, strchr(glob, '/') ? "" : ANY_DIRS);
	if (inside && *inside == '/')
		glob = inside + 1;
	while (text_after(glob, "./"))
		glob += 2;
	translate(regex, glob);
	if (!*basename(glob))
		buf_puts(regex, ".*");
}

static int compile(struct name_pattern *pattern, const struct buf *regex, struct error *why)
{
	PCRE2_SIZE offset;
	int code;

	pattern->code = pcre2_compile((PCRE2_SPTR)regex->data, regex->length,
				      PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOTALL | PCRE2_UTF,
				      &code, &offset, NULL);
	if (!pattern->code)
		return error_set(why, FAULT_BAD_INPUT,
				 "the pattern is not a valid glob; check its {a,b} and [a-z], "
				 "or put \\ before a literal { or [");
	pattern->data = pcre2_match_data_create(1, NULL);
	return 0;
}

int name_pattern_compile(struct name_pattern *pattern, const char *glob, struct error *why)
{
	AUTO_BUF struct buf regex = { 0 };

	add_glob(&regex, glob);
	return compile(pattern, &regex, why);
}

/* A glob ends at a comma outside braces, or at a space before * or !. */
static size_t glob_length(const char *globs)
{
	const char *at = globs;

	for (int depth = 0; *at; at++) {
		if (depth <= 0 && (*at == ',' || (*at == ' ' && (at[1] == '*' || at[1] == '!'))))
			break;
		depth += (*at == '{') - (*at == '}');
		at += *at == '\\' && at[1];
	}
	return (size_t)(at - globs);
}

int name_pattern_compile_list(struct name_pattern *pattern, const char *globs, struct error *why)
{
	AUTO_BUF struct buf regex = { 0 }, wanted = { 0 };

	/* The mark tells name_pattern_matches that the path is excluded. */
	while (*(globs += strspn(globs, ", "))) {
		AUTO_FREE char *glob = xstrndup(globs, glob_length(globs));

		globs += strlen(glob);
		if (*glob == '!') {
			add_glob(&regex, glob + 1);
			buf_puts(&regex, "(?:/.*)?(*MARK:excluded)|");
		} else {
			buf_puts(&wanted, wanted.length > 0 ? "|" : "");
			add_glob(&wanted, glob);
		}
	}
	buf_puts(&regex, wanted.length > 0 ? wanted.data : ".*");
	return compile(pattern, &regex, why);
}

void name_pattern_release(struct name_pattern *pattern)
{
	pcre2_match_data_free(pattern->data);
	pcre2_code_free(pattern->code);
}

/* Returns 1 for a match, -1 for a path that is excluded, or else 0. */
static int match(struct name_pattern *pattern, const char *path)
{
	if (pattern->gave_up)
		return 0;
	int found = pcre2_match(pattern->code, (PCRE2_SPTR)path, PCRE2_ZERO_TERMINATED, 0, 0,
				pattern->data, NULL);

	pattern->gave_up = found < 0 && found != PCRE2_ERROR_NOMATCH;
	return found < 0 ? 0 : pcre2_get_mark(pattern->data) ? -1 : 1;
}

bool name_pattern_matches(struct name_pattern *pattern, const char *path, const char *within)
{
	if (!pattern->code)
		return true;
	int whole = match(pattern, path);
	int part = *within && within != path ? match(pattern, within) : 0;

	return whole >= 0 && part >= 0 && whole + part > 0;
}
