/* Rules for commands. A pattern is read as a command is, and then compared word by word. */
#include <fnmatch.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/arguments.h"
#include "policy/check.h"
#include "policy/forbidden.h"

/* For these, the first operand says what is done: `git stash push` is no `git push`. */
#define HAVE_SUBCOMMANDS "git gh npm pnpm yarn cargo go pip docker kubectl apt apt-get systemctl"

struct command_pattern {
	const char *rule;
	struct strings words;
};

struct command_patterns {
	struct command_pattern *items;
	size_t count;
};

static bool read_pattern(struct strings *words, const char *text)
{
	AUTO_SHELL_LINE struct shell_line line = { 0 };

	/* A lone word may be a keyword, such as `time`, which shell_read would skip. */
	if (!text[strspn(text, "abcdefghijklmnopqrstuvwxyz")]) {
		strings_add(words, text);
		return true;
	}
	shell_read(&line, text);
	if (!line.first || line.first->next || line.first->words.count == 0 ||
	    line.first->outputs.count > 0)
		return false;
	const struct strings *read = &line.first->words;
	bool ends_open =
		read->count > 1 && text_equal(read->items[read->count - 1], SHELL_WILD "*");

	for (size_t i = 0; i < read->count - ends_open; i++) {
		if (strchr(read->items[i], *SHELL_UNKNOWN))
			return false;
		strings_add(words, read->items[i]);
	}
	/* No program's name holds the :* with which other agents end a prefix. */
	return words->count > 0 && !strstr(words->items[0], ":" SHELL_WILD "*");
}

static bool is_option(const char *word)
{
	return word[0] == '-' && word[1];
}

const char *command_pattern_problem(const char *pattern, enum rule_effect effect)
{
	AUTO_STRINGS struct strings words = { 0 };

	if (!read_pattern(&words, pattern))
		return "expected the first words of one plain command, as in 'git status'";
	if (effect == RULE_ALLOW)
		return NULL;
	if (strpbrk(basename(words.items[0]), " :^") || strchr("-", *basename(words.items[0])))
		return "the first word is no program's name; write the words as in 'git push', "
		       "with no quotes around them all";
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i];

		if (strchr(word, ',') && (!is_option(word) || word[strlen(word) - 1] == ','))
			return "a pattern is no list; give one rule for each, or write ? for a comma";
		if (text_equal(word, ":" SHELL_WILD "*"))
			return "remove the :*, since every pattern is a prefix";
	}
	return NULL;
}

static void add_pattern(struct command_patterns *patterns, const char *rule, const char *text)
{
	struct command_pattern pattern = { rule };

	if (read_pattern(&pattern.words, text))
		*PUSH(patterns->items, patterns->count) = pattern;
	else
		strings_release(&pattern.words);
}

static void patterns_read(struct command_patterns *patterns, const struct strings *rules,
			  enum rule_effect effect)
{
	for (size_t i = 0; i < rules->count; i++) {
		const char *rule = rules->items[i], *text = rule_pattern(rule);
		const char *colon = strrchr(text, ':');

		add_pattern(patterns, rule, text);
		/* A final :* is a wildcard in `npm run test:*`, but ends a prefix in `git tag:*`.
		 * A deny rule covers both readings. */
		if (effect == RULE_DENY && colon && text_after(colon, ":*") &&
		    text_is_blank(colon + 2)) {
			AUTO_FREE char *prefix = xstrndup(text, (size_t)(colon - text));

			add_pattern(patterns, rule, prefix);
		}
	}
}

static void patterns_release(struct command_patterns *patterns)
{
	for (size_t i = 0; i < patterns->count; i++)
		strings_release(&patterns->items[i].words);
	free(patterns->items);
}

/* Only the wildcards that were not quoted count. */
static bool word_matches(const char *pattern, const char *word, int flags)
{
	AUTO_BUF struct buf glob = { 0 };

	if (!strchr(pattern, *SHELL_WILD))
		return flags & FNM_CASEFOLD ? strcasecmp(pattern, word) == 0 :
					      text_equal(pattern, word);
	for (; *pattern; pattern++) {
		if (*pattern == *SHELL_WILD && pattern[1])
			pattern++;
		else if (strchr("*?[\\", *pattern))
			buf_putc(&glob, '\\');
		buf_putc(&glob, *pattern);
	}
	return fnmatch(glob.data, word, flags) == 0;
}

/* The command must start with the pattern's words, whatever the shell expands. */
static bool allows(const struct strings *pattern, const struct strings *words)
{
	if (words->count < pattern->count)
		return false;
	for (size_t i = 0; i < pattern->count; i++) {
		const char *wanted = pattern->items[i], *word = words->items[i];
		int flags = i == 0 || strchr(wanted, '/') ? FNM_PATHNAME | FNM_PERIOD : 0;

		if (!text_equal(wanted, word) &&
		    !(shell_word_is_fixed(word) && word_matches(wanted, word, flags)))
			return false;
	}
	return true;
}

static bool has_option(const struct strings *words, const char *option)
{
	bool is_cluster = option[1] != '-' && strlen(option) <= strlen("-abc");

	for (size_t i = 1; i < words->count; i++) {
		AUTO_FREE char *name = xstrndup(words->items[i], strcspn(words->items[i], "="));

		if (word_matches(option, name, 0) || word_matches(option, words->items[i], 0))
			return true;
	}
	for (const char *letter = option + 1; is_cluster && *letter; letter++)
		if (!arguments_have(words, (char[]){ '-', *letter, '\0' }))
			return false;
	return is_cluster;
}

/* A rule names files from the workspace, but in a workdir the command names them from there. */
static bool operand_matches(const struct policy_check *check, const char *wanted, const char *word)
{
	static const enum path_links readings[] = { LINKS_KEPT, LINKS_FOLLOWED };
	const struct path_context *context = &check->context;
	bool matches = word_matches(wanted, word, FNM_CASEFOLD);

	for (size_t i = 0; check->workdir && !is_option(word) && !matches && i < COUNT_OF(readings);
	     i++) {
		AUTO_FREE char *joined = path_join(check->workdir, word);
		AUTO_FREE char *path =
			path_locate(context, context->workspace, joined, readings[i]);
		AUTO_FREE char *relative = path ? path_relative(path, context->workspace) : NULL;

		matches = path && word_matches(text_after(wanted, "./") ?: wanted,
					       *wanted == '/' ? path : relative, FNM_CASEFOLD);
	}
	return matches;
}

/* Matches the program by any path, the pattern's options anywhere, and its operands in order.
 * Case matters only in options. */
static bool denies(const struct policy_check *check, const struct strings *pattern,
		   const struct strings *words)
{
	const char *program = basename(pattern->items[0]), *name = basename(words->items[0]);
	bool is_anchored =
		word_is_listed(name, HAVE_SUBCOMMANDS) && !text_equal(program, SHELL_WILD "*");
	size_t at = 1;

	if (!word_matches(program, name, FNM_CASEFOLD) && !word_matches(name, program, 0))
		return false;
	for (size_t i = 1; i < pattern->count; i++) {
		const char *wanted = pattern->items[i];

		if (is_option(wanted)) {
			if (!has_option(words, wanted))
				return false;
			continue;
		}
		for (; at < words->count && !operand_matches(check, wanted, words->items[at]); at++)
			if (is_anchored && !strchr("-+" SHELL_UNKNOWN, *words->items[at]) &&
			    !is_option(words->items[at - 1]))
				return false;
		if (at++ == words->count)
			return false;
		is_anchored = false;
	}
	return true;
}

static const char *find_denial(const struct policy_check *check,
			       const struct command_patterns *deny, const struct shell_line *line)
{
	const char *rule = NULL;

	for (const struct shell_command *each = line->first; each && !rule; each = each->next) {
		for (size_t i = 0; i < deny->count && each->words.count > 0; i++)
			if (denies(check, &deny->items[i].words, &each->words))
				return deny->items[i].rule;
		rule = find_denial(check, deny, &each->inner);
	}
	return rule;
}

static void append_word(struct buf *out, const char *word)
{
	AUTO_FREE char *text = shell_word_text(word);

	if (strpbrk(word, SHELL_HOME SHELL_TEMP))
		buf_printf(out, "\"%s\"", text);
	else
		text_append_shell_word(out, text);
}

/* Names the program, and its first argument too if the user's rules for it go that far. */
static void suggest_rule(struct policy_check *check, const struct command_patterns *allow,
			 const struct strings *words)
{
	AUTO_BUF struct buf pattern = { 0 };
	bool is_narrow = false;

	for (size_t i = 0; i < allow->count; i++)
		is_narrow |= text_equal(allow->items[i].words.items[0], words->items[0]);
	append_word(&pattern, words->items[0]);
	if (is_narrow && words->count > 1 && shell_word_is_fixed(words->items[1])) {
		buf_putc(&pattern, ' ');
		append_word(&pattern, words->items[1]);
	}
	check_refuse(check, "no allow rule covers the command `%.*s`",
		     (int)text_floor(pattern.data, MIN(pattern.length, 200)), pattern.data);
	check_suggest_rule(check, pattern.data);
}

/* Suggests a rule for each command that lacks one. Returns the first shell construct that no rule
 * can match, if there is one. */
static const char *check_allowed(struct policy_check *check, const struct command_patterns *allow,
				 const struct shell_line *line)
{
	const char *obstacle = line->obstacle;

	for (const struct shell_command *each = line->first; each && !obstacle; each = each->next) {
		size_t matched = 0;

		if (each->words.count > 0 && !shell_word_is_fixed(each->words.items[0]))
			return "a command whose name is expanded as it runs";
		for (size_t i = 0; i < allow->count; i++)
			if (allows(&allow->items[i].words, &each->words))
				matched = MAX(matched, allow->items[i].words.count);
		if (each->words.count > 0 && matched == 0)
			suggest_rule(check, allow, &each->words);
		/* What a wrapper runs needs a rule too, unless the wrapper's own rule names it. */
		if (matched <= each->inner_at || each->inner_at == 0)
			obstacle = check_allowed(check, allow, &each->inner);
	}
	return obstacle;
}

static bool check_line(struct policy_check *check, const char *text)
{
	AUTO_SHELL_LINE struct shell_line line = { 0 };
	AUTO(patterns_release) struct command_patterns allow = { 0 }, deny = { 0 };

	shell_read(&line, text);
	patterns_read(&deny, &check->deny, RULE_DENY);
	const char *action = forbidden_command(&check->context, &line);
	const char *rule = find_denial(check, &deny, &line);

	if (action || rule)
		return action ? check_refuse_as_forbidden(check, action) :
				check_refuse_by_rule(check, rule);
	if (!check->needs_allow)
		return true;
	patterns_read(&allow, &check->allow, RULE_ALLOW);
	const char *obstacle = check_allowed(check, &allow, &line);

	if (!obstacle && allow.count == 0 && check->verdict->reason.length == 0)
		return check_refuse(check, "no allow rule names %s", check->tool);
	if (!obstacle)
		return check->verdict->reason.length == 0;
	policy_verdict_release(check->verdict);
	check_suggest_rule(check, NULL);
	return check_refuse(check, "allow rules cover only plain commands, and this line has %s",
			    obstacle);
}

/* A workdir is judged as a cd before the command, so it can do nothing that a cd could not. */
bool check_command(struct policy_check *check)
{
	const struct path_context *context = &check->context;
	const char *workdir = check->workdir ?: "";
	AUTO_FREE char *dir = path_locate(context, context->workspace, workdir, LINKS_FOLLOWED);
	AUTO_BUF struct buf line = { 0 };

	if (!*workdir || text_equal(dir, context->workspace)) {
		check->workdir = NULL;
		return check_line(check, check->subject);
	}
	if (!dir || json_has_nul(workdir))
		return check_refuse(check,
				    "it is not clear where `workdir` leads; write it plainly");
	bool is_temporary = path_is_within(dir, PATH_TEMPORARY);
	AUTO_FREE char *relative = path_is_within(dir, context->workspace) ?
					   path_relative(dir, context->workspace) :
					   NULL;
	const char *name = is_temporary ? dir + strlen(PATH_TEMPORARY) : relative ?: dir;

	buf_printf(&line, "cd %s", is_temporary ? "\"$TMPDIR\"" : *name == '-' ? "./" : "");
	text_append_shell_word(&line, name);
	buf_printf(&line, "\n%s", check->subject);
	if (check_line(check, line.data))
		return true;
	buf_puts(&check->verdict->reason, " (`workdir` counts as a cd)");
	return false;
}
