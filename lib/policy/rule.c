#include "policy/rule.h"

#include <fnmatch.h>

#include "base/text.h"
#include "policy/shell.h"

int rule_check(const char *rule, struct error *why)
{
	const char *rest = rule + strspn(rule, "abcdefghijklmnopqrstuvwxyz"
					       "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-*?");

	if (rest == rule || (*rest && *rest != ':'))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "expected one rule, TOOL or TOOL:PATTERN, as in run_command:git");
	if (*rest && text_is_blank(rest + 1))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "the pattern is empty; is a variable unset?");
	if (*rest && (strchr(" \t\r\n", rest[1]) || strchr("\t\r\n", rest[strlen(rest) - 1])))
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"the pattern starts or ends with a space or line break; remove it");
	return text_check(rule, strlen(rule), why);
}

bool rule_governs(const char *rule, const char *tool)
{
	AUTO_FREE char *name = xstrndup(rule, strcspn(rule, ":"));

	return fnmatch(name, tool, 0) == 0 ||
	       (text_equal(tool, "edit_file") && fnmatch(name, "write_file", 0) == 0);
}

const char *rule_pattern(const char *rule)
{
	const char *colon = strchr(rule, ':');

	return colon && !text_equal(colon, ":*") ? colon + 1 : NULL;
}

void rule_append_flag(struct buf *out, const char *flag, const char *rule)
{
	buf_printf(out, "%s ", flag);
	text_append_shell_word(out, rule);
}
