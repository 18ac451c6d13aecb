/* ripgrep lists the files, but the pattern is matched here: its --glob would override .gitignore,
 * so that "*" listed every build product. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <pcre2.h>
#include <unistd.h>

#include "base/text.h"
#include "common/ripgrep.h"

#define ANY_DIRS "(?:.*/)?"

struct matcher {
	pcre2_code *code;
	pcre2_match_data *data;
	bool gave_up;
};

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

static int compile(struct matcher *matcher, const char *glob, struct error *why)
{
	AUTO_FREE char *workspace = getcwd(NULL, 0);
	const char *inside = workspace ? text_after(glob, workspace) : NULL;
	AUTO_BUF struct buf regex = { 0 };
	PCRE2_SIZE offset;
	int code;

	buf_puts(&regex, strchr(glob, '/') ? "" : ANY_DIRS);
	if (inside && *inside == '/')
		glob = inside + 1;
	while (text_after(glob, "./"))
		glob += 2;
	translate(&regex, glob);
	if (!*basename(glob))
		buf_puts(&regex, ".*");
	matcher->code = pcre2_compile((PCRE2_SPTR)regex.data, regex.length,
				      PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_DOTALL | PCRE2_UTF,
				      &code, &offset, NULL);
	if (!matcher->code)
		return error_set(why, FAULT_BAD_INPUT,
				 "the pattern is not a valid glob; check its {a,b} and [a-z], "
				 "or put \\ before a literal { or [");
	matcher->data = pcre2_match_data_create(1, NULL);
	return 0;
}

static void matcher_release(struct matcher *matcher)
{
	pcre2_match_data_free(matcher->data);
	pcre2_code_free(matcher->code);
}

static bool matches(struct matcher *matcher, const char *path)
{
	if (matcher->gave_up)
		return false;
	int found = pcre2_match(matcher->code, (PCRE2_SPTR)path, PCRE2_ZERO_TERMINATED, 0, 0,
				matcher->data, NULL);

	matcher->gave_up = found < 0 && found != PCRE2_ERROR_NOMATCH;
	return found >= 0;
}

/* A model may write its pattern from `path` or from the workspace, so both are tried. */
static bool wants(void *matcher, const char *path, const char *within)
{
	return matches(matcher, path) || (within != path && matches(matcher, within));
}

static int list_files(struct tool *tool, struct error *why)
{
	AUTO_TARGET struct target target = { 0 };
	AUTO(matcher_release) struct matcher matcher = { 0 };
	const char *pattern = ripgrep_pattern(tool, why);
	const struct ripgrep search = {
		.flags = (const char *[]){ "--files", NULL },
		.separator = '\0',
		.wants = wants,
		.context = &matcher,
		.nothing = "no files match by name (git-ignored ones are skipped). "
			   "The pattern * lists all; to search inside files, use grep",
	};

	if (!pattern || target_from_call(&target, tool, why) < 0 ||
	    compile(&matcher, pattern, why) < 0 || ripgrep_run(tool, &target, &search, why) < 0)
		return -1;
	if (!matcher.gave_up)
		return 0;
	buf_truncate(&tool->reply, 0);
	return error_set(why, FAULT_BAD_INPUT, "the pattern is too complex; use fewer * in it");
}

TOOL_PLUGIN(list_files);
