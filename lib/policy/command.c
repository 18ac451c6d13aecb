/* Rules for commands. A pattern is read as a command is, and then compared word by word. */
#include <fnmatch.h>
#include <stdlib.h>

#include "base/text.h"
#include "policy/arguments.h"
#include "policy/forbidden.h"
#include "policy/hearing.h"
#include "policy/rule.h"

/* For these, the first operand says what is done: `git stash push` is no `git push`. */
#define HAVE_SUBCOMMANDS "git gh npm pnpm yarn cargo go pip docker kubectl apt apt-get systemctl"

struct pattern {
	const char *rule;
	struct strings words;
};

struct patterns {
	struct pattern *items;
	size_t count;
};

static bool read_pattern(struct strings *words, const char *text)
{
	AUTO_SHELL_LINE struct shell_line line = { 0 };

	/* Also a keyword, such as `time`. */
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
	/* Other agents write a prefix so. Here it would match nothing. */
	return !strstr(words->items[0], ":" SHELL_WILD "*");
}

bool command_pattern_is_valid(const char *pattern)
{
	AUTO_STRINGS struct strings words = { 0 };

	return read_pattern(&words, pattern);
}

static void patterns_read(struct patterns *patterns, const struct strings *rules)
{
	for (size_t i = 0; i < rules->count; i++) {
		struct pattern pattern = { rules->items[i] };

		if (read_pattern(&pattern.words, rule_pattern(pattern.rule)))
			*PUSH(patterns->items, patterns->count) = pattern;
		else
			strings_release(&pattern.words);
	}
}

static void patterns_release(struct patterns *patterns)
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
		return text_equal(pattern, word);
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

static bool is_option(const char *word)
{
	return word[0] == '-' && word[1];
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

/* The program by any path, with the pattern's options anywhere and its operands in order. */
static bool denies(const struct strings *pattern, const struct strings *words)
{
	const char *program = basename(pattern->items[0]), *name = basename(words->items[0]);
	bool is_anchored = is_listed(name, HAVE_SUBCOMMANDS);
	size_t at = 1;

	if (!word_matches(program, name, 0) && !word_matches(name, program, 0))
		return false;
	for (size_t i = 1; i < pattern->count; i++) {
		const char *wanted = pattern->items[i];

		if (is_option(wanted)) {
			if (!has_option(words, wanted))
				return false;
			continue;
		}
		for (; at < words->count && !word_matches(wanted, words->items[at], 0); at++)
			if (is_anchored && !strchr("-+" SHELL_UNKNOWN, *words->items[at]) &&
			    !is_option(words->items[at - 1]))
				return false;
		if (at++ == words->count)
			return false;
		is_anchored = false;
	}
	return true;
}

static const char *find_denial(const struct patterns *deny, const struct shell_line *line)
{
	const char *rule = NULL;

	for (const struct shell_command *each = line->first; each && !rule; each = each->next) {
		for (size_t i = 0; i < deny->count && each->words.count > 0; i++)
			if (denies(&deny->items[i].words, &each->words))
				return deny->items[i].rule;
		rule = find_denial(deny, &each->inner);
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
static void ask_for_rule(struct hearing *hearing, const struct patterns *allow,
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
	refuse(hearing, "no allow rule covers the command `%.*s`",
	       (int)text_floor(pattern.data, MIN(pattern.length, 200)), pattern.data);
	hearing_needs(hearing, pattern.data);
}

/* Asks for a rule for each command that lacks one. Returns an obstacle, if it meets one. */
static const char *check_allowed(struct hearing *hearing, const struct patterns *allow,
				 const struct shell_line *line)
{
	const char *obstacle = line->obstacle;

	for (const struct shell_command *each = line->first; each && !obstacle; each = each->next) {
		size_t spelt = 0;

		if (each->words.count > 0 && !shell_word_is_fixed(each->words.items[0]))
			return "a command whose name is expanded as it runs";
		for (size_t i = 0; i < allow->count; i++)
			if (allows(&allow->items[i].words, &each->words))
				spelt = MAX(spelt, allow->items[i].words.count);
		if (each->words.count > 0 && spelt == 0)
			ask_for_rule(hearing, allow, &each->words);
		/* What a wrapper runs needs a rule too, unless the wrapper's own rule names it. */
		if (spelt <= each->inner_at || each->inner_at == 0)
			obstacle = check_allowed(hearing, allow, &each->inner);
	}
	return obstacle;
}

bool judge_command(struct hearing *hearing)
{
	AUTO_SHELL_LINE struct shell_line line = { 0 };
	AUTO(patterns_release) struct patterns allow = { 0 }, deny = { 0 };

	shell_read(&line, hearing->subject);
	patterns_read(&deny, &hearing->deny);
	const char *deed = forbidden_command(&hearing->site, &line);
	const char *rule = find_denial(&deny, &line);

	if (deed || rule)
		return deed ? refuse_as_forbidden(hearing, deed) : refuse_by_rule(hearing, rule);
	if (!hearing->needs_allow)
		return true;
	patterns_read(&allow, &hearing->allow);
	const char *obstacle = check_allowed(hearing, &allow, &line);

	if (!obstacle && allow.count == 0 && hearing->verdict->reason.length == 0)
		return refuse(hearing, "no allow rule names %s", hearing->tool);
	if (!obstacle)
		return hearing->verdict->reason.length == 0;
	verdict_release(hearing->verdict);
	hearing_needs(hearing, NULL);
	return refuse(hearing, "allow rules cover only plain commands, and this line has %s",
		      obstacle);
}
