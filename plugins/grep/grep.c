#include <inttypes.h>

#include "base/text.h"
#include "common/hint.h"
#include "common/ripgrep.h"
#include "line.h"

#define NO_MATCHES "no matches (binary and git-ignored files are skipped)"
#define NO_MATCHES_IN_THIS_CASE \
	"no matches (case matters; binary and git-ignored files are skipped). " \
	"Try a single word with (?i) before it, or read the file"

/* Whether the pattern has a line break outside a set such as [^\n]. Unless it is told to search
 * across lines, ripgrep would pass such a pattern to PCRE2, and find nothing. */
static bool spans_lines(const char *pattern, bool is_literal)
{
	bool is_in_set = false;

	for (const char *at = pattern; *at && !is_literal; at++) {
		if (!is_in_set && text_after(at, "\\n"))
			return true;
		is_in_set = *at == '[' || (is_in_set && *at != ']');
		at += *at == '\\' && at[1];
	}
	return strchr(pattern, '\n') != NULL;
}

static void add_pattern_flags(struct strings *flags, const cJSON *arguments, const char *pattern)
{
	bool is_literal = json_get_bool(arguments, "literal");
	const char *type = json_get_string_or(arguments, "type", "");

	strings_add(flags, "--crlf");
	/* PCRE2 takes over a pattern with look-around or a backreference. */
	strings_add(flags, is_literal ? "--fixed-strings" : "--engine=auto");
	if (json_get_bool(arguments, "ignore_case"))
		strings_add(flags, "--ignore-case");
	if (json_get_bool(arguments, "multiline") || spans_lines(pattern, is_literal))
		strings_add(flags, "--multiline");
	if (json_get_bool(arguments, "multiline"))
		strings_add(flags, "--multiline-dotall");
	if (*type)
		strings_addf(flags, "--type=%.100s", type);
	strings_add(flags, "--regexp");
	strings_add(flags, pattern);
}

static void append_count(void *context, struct buf *out, const char *path, const char *count,
			 size_t length)
{
	(void)context;
	(void)length;
	buf_printf(out, "%s:%.*s", path, (int)strcspn(count, "\r"), count);
}

static int choose_output(struct ripgrep *search, struct line_format *format,
			 const struct tool *tool, struct error *why)
{
	const cJSON *arguments = tool->arguments;
	int64_t before = 0;

	if (json_get_bool(arguments, "files_only") ||
	    json_member_is(arguments, "output_mode", "files_with_matches"))
		return 0;
	strings_add(&search->flags, "--with-filename");
	if (json_member_is(arguments, "output_mode", "count")) {
		strings_add(&search->flags, "--count");
		search->format = append_count;
		return 0;
	}
	if (tool_get_count(tool, "context", &before, why) < 0)
		return -1;
	int64_t after = before;

	if (tool_get_count(tool, "before", &before, why) < 0 ||
	    tool_get_count(tool, "after", &after, why) < 0)
		return -1;
	strings_add(&search->flags, "--no-heading");
	strings_add(&search->flags, "--column");
	strings_add(&search->flags, "--no-context-separator");
	/* No reply holds more lines than this. */
	strings_addf(&search->flags, "--before-context=%" PRId64,
		     MIN(before, (int64_t)TOOL_TEXT_MAX));
	strings_addf(&search->flags, "--after-context=%" PRId64,
		     MIN(after, (int64_t)TOOL_TEXT_MAX));
	format->has_context = before > 0 || after > 0;
	search->format = line_format_append;
	search->context = format;
	return 0;
}

static int grep(struct tool *tool, struct error *why)
{
	const char *pattern = ripgrep_pattern(tool, "pattern", why);
	const char *glob = ripgrep_pattern(tool, "glob", why);
	AUTO_LINE_FORMAT struct line_format format = { 0 };
	AUTO_RIPGREP struct ripgrep search = {
		.list_flag = "--files-with-matches",
		.nothing = json_get_bool(tool->arguments, "ignore_case") ? NO_MATCHES :
									   NO_MATCHES_IN_THIS_CASE,
	};

	if (!pattern || !glob || choose_output(&search, &format, tool, why) < 0 ||
	    (*glob && name_pattern_compile_list(&search.names, glob, why) < 0))
		return -1;
	add_pattern_flags(&search.flags, tool->arguments, pattern);
	int count = ripgrep_run(tool, &search, why);

	if (count == 0 && strstr(pattern, "\\|") && !json_get_bool(tool->arguments, "literal"))
		tool_hint(tool, "\\| is a literal bar here; for alternatives write a|b");
	if (count < 0 && strstr(buf_text(&tool->reply), "regex parse error"))
		tool_hint(tool, "to search for the text as it stands, set `literal` to true");
	return count < 0 ? -1 : 0;
}

TOOL_PLUGIN(grep);
