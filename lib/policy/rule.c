#include "policy/rule.h"

#include <fnmatch.h>
#include <unictype.h>
#include <unistd.h>
#include <unistr.h>

#include "base/text.h"
#include "policy/arguments.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-*?"

const struct standard_tool standard_tools[] = {
	{ "read_file", SUBJECT_PATH, "Read" },
	{ "write_file", SUBJECT_PATH, "Edit Write" },
	/* A failed edit shows the nearest text of the file. */
	{ "edit_file", SUBJECT_PATH, "MultiEdit", "write_file", .reads_files = true },
	{ "glob", SUBJECT_PATH, "Glob LS", .reads_files = true },
	{ "grep", SUBJECT_PATH, "Grep", .reads_files = true },
	{ "diff", SUBJECT_PATH, .reads_files = true },
	{ "run_command", SUBJECT_COMMAND, "Bash" },
	{ "shell_start", SUBJECT_COMMAND, .covered_by = "run_command" },
	{ "shell_write", SUBJECT_COMMAND, .covered_by = "run_command" },
	{ "shell_read", .covered_by = "run_command" },
	{ "shell_list", .covered_by = "run_command" },
	{ "shell_close", .covered_by = "run_command" },
	{ "web_fetch", SUBJECT_URL, "WebFetch" },
	{ "web_search", .claude_names = "WebSearch" },
	{ "todo", .claude_names = "TodoWrite" },
	{ "skill", .claude_names = "Skill" },
	{ "delegate", .claude_names = "Agent Task" },
	{ "ask_user", .claude_names = "AskUserQuestion" },
	{ 0 },
};

/* By our name or by Claude Code's. */
static const struct standard_tool *find_standard_tool(const char *name)
{
	for (const struct standard_tool *tool = standard_tools; tool->name; tool++)
		if (text_equal(name, tool->name) || word_is_listed(name, tool->claude_names))
			return tool;
	return NULL;
}

int rule_check_visible(const char *text, struct error *why)
{
	ucs4_t character;

	for (const uint8_t *at = (const uint8_t *)text; (at = u8_next(&character, at));)
		if (character != ' ' && (uc_is_general_category(character, UC_SEPARATOR) ||
					 uc_is_general_category(character, UC_CONTROL) ||
					 uc_is_property_default_ignorable_code_point(character)))
			return error_set(why, FAULT_BAD_INVOCATION,
					 "it holds the invisible character U+%04X; type it again",
					 character);
	return 0;
}

/* Whether another rule starts inside the pattern, as in "git tag,run_command:rm". */
static bool holds_second_rule(const char *pattern)
{
	for (const char *at = pattern; (at = strpbrk(at, ",; \n"));) {
		bool follows_space = *at++ == ' ';
		AUTO_FREE char *name = xstrndup(at, strspn(at, NAME_CHARACTERS));
		char next = at[strlen(name)];
		/* In `npm run diff:all`, diff is no tool. */
		bool is_argument = follows_space && next != '(' && !strchr(name, '_');

		if (find_standard_tool(name) && strchr(follows_space ? ":(" : ":(,", next) &&
		    !is_argument)
			return true;
	}
	return false;
}

static int check_pattern(const char *pattern, struct error *why)
{
	if (text_is_blank(pattern))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "the pattern is empty; is a variable unset?");
	if (strchr(" \t\r\n", *pattern) || strchr("\t\r\n", pattern[strlen(pattern) - 1]))
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"the pattern starts or ends with a space or line break; remove it");
	if (holds_second_rule(pattern))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "this is more than one rule; give each by itself");
	return 0;
}

static void add_rule(struct strings *rules, const char *tool, const char *pattern)
{
	strings_addf(rules, "%s%s%s", tool, pattern ? ":" : "", pattern ?: "");
}

/* Bash(git tag:*) and Bash(git tag *) are prefixes, as all our patterns are. Bash(git tag) is not.
 */
static int add_claude_command(struct strings *rules, const char *tool, char *pattern,
			      enum rule_effect effect, struct error *why)
{
	size_t length = strlen(pattern);

	if (effect == RULE_ALLOW && pattern[length - 1] != '*')
		return error_set(why, FAULT_BAD_INVOCATION,
				 "a rule cannot allow a command and refuse more arguments to it; "
				 "to allow those too, end the pattern in :*");
	/* A deny rule reads :* after an argument in both ways, so it keeps that. */
	if (length > 2 && text_equal(pattern + length - 2, ":*") &&
	    (effect == RULE_ALLOW || !strchr(pattern, ' ')))
		pattern[length - 2] = '\0';
	add_rule(rules, tool, pattern);
	if (effect == RULE_ALLOW)
		return 0;
	/* Claude Code's * spans words, so *.env* is about any word, and git*push about two. */
	AUTO_FREE char *in_arguments = xasprintf("* %s", pattern);
	size_t start = strcspn(pattern, " /*");

	if (start == 0 && *pattern == '*' && !strchr(" ", pattern[1]))
		add_rule(rules, tool, in_arguments);
	if (start > 0 && pattern[start] == '*' && !strchr(" ", pattern[start + 1]))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "a * matches within one word; put spaces between the words");
	return 0;
}

/* For Claude Code, //a is absolute and /a starts at the project. People mix the two up, so a deny
 * rule for /a covers both. */
static void add_claude_path(struct strings *rules, const char *tool, const char *pattern,
			    enum rule_effect effect)
{
	bool is_absolute = text_after(pattern, "//");
	bool is_in_project = *pattern == '/' && !is_absolute;
	AUTO_FREE char *ours = xasprintf("%s%s", is_in_project ? "." : "", pattern + is_absolute);
	AUTO_FREE char *top = xstrndup(pattern, 1 + strcspn(pattern + 1, "/"));

	add_rule(rules, tool, ours);
	if (is_in_project && effect == RULE_DENY && access(top, F_OK) == 0)
		add_rule(rules, tool, pattern);
}

static int add_claude_rule(struct strings *rules, const struct standard_tool *tool, char *pattern,
			   enum rule_effect effect, struct error *why)
{
	const char *domain = text_after(pattern, "domain:");

	if (pattern[strcspn(pattern, "()")] == ')')
		return error_set(why, FAULT_BAD_INVOCATION,
				 "this is more than one rule; give each by itself");
	if (check_pattern(domain ?: pattern, why) < 0)
		return -1;
	if (tool->subject == SUBJECT_COMMAND)
		return add_claude_command(rules, tool->name, pattern, effect, why);
	if (tool->subject == SUBJECT_PATH)
		add_claude_path(rules, tool->name, pattern, effect);
	else
		add_rule(rules, tool->name, domain ?: pattern);
	return 0;
}

int rule_parse(struct strings *rules, const char *text, enum rule_effect effect, struct error *why)
{
	if (text_check(text, strlen(text), why) < 0)
		return -1;
	AUTO_FREE char *name = xstrndup(text, strspn(text, NAME_CHARACTERS));
	const char *rest = text + strlen(name), *server = text_after(name, "mcp__");
	const struct standard_tool *tool = find_standard_tool(name);

	if (tool && *rest == '(' && rest[strlen(rest) - 1] == ')') {
		AUTO_FREE char *pattern = xstrndup(rest + 1, strlen(rest) - 2);

		return add_claude_rule(rules, tool, pattern, effect, why);
	}
	if (!*name || (*rest && *rest != ':')) {
		if (rule_check_visible(text, why) < 0)
			return -1;
		return error_set(why, FAULT_BAD_INVOCATION,
				 "expected one rule, TOOL or TOOL:PATTERN, as in run_command:git");
	}
	if (*rest && check_pattern(rest + 1, why) < 0)
		return -1;
	/* For Claude Code, mcp__SERVER is every tool of that server. */
	bool names_server = server && *server && !strstr(server, "__") && !strpbrk(server, "*?");
	AUTO_FREE char *ours =
		xasprintf("%s%s", tool ? tool->name : name, names_server ? "__*" : "");

	add_rule(rules, ours, *rest ? rest + 1 : NULL);
	return 0;
}

bool rule_governs(const char *rule, enum rule_effect effect, const char *tool)
{
	AUTO_FREE char *name = rule_tool(rule);
	/* A server may call its own tool Bash, and rule_parse has renamed the rules for it. */
	const struct standard_tool *standard = find_standard_tool(tool);

	if (fnmatch(name, tool, 0) == 0)
		return true;
	if (!standard)
		return false;
	if (standard->covered_by && fnmatch(name, standard->covered_by, 0) == 0)
		return true;
	if (standard->reads_files && effect == RULE_DENY && fnmatch(name, "read_file", 0) == 0)
		return true;
	return fnmatch(name, standard->name, 0) == 0;
}

static char *without_separators(const char *name, const char *end)
{
	struct buf letters = { 0 };

	for (; *name && !strchr(end, *name); name++)
		if (*name != '_' && *name != '-')
			buf_putc(&letters, *name);
	return buf_detach(&letters);
}

/* If `tool` is a list of names, only the first counts. */
bool rule_resembles(const char *rule, const char *tool)
{
	AUTO_FREE char *pattern = without_separators(rule, ":");
	AUTO_FREE char *name = without_separators(tool, " ");

	return fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

const char *rule_resembled_tool(const char *rule)
{
	for (const struct standard_tool *tool = standard_tools; tool->name; tool++) {
		if (rule_resembles(rule, tool->name))
			return tool->name;
		for (const char *at = tool->claude_names; at; at = strchr(at + 1, ' '))
			if (rule_resembles(rule, at + (*at == ' ')))
				return tool->name;
	}
	return NULL;
}

char *rule_tool(const char *rule)
{
	return xstrndup(rule, strcspn(rule, ":"));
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
