#include "base/options.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "base/size.h"
#include "base/text.h"

/* Holds both system prompts at their limit. */
#define SETTINGS_MAX (256 * MIB)

enum { HELP_COLUMN = 30 };

char *option_choice_word(const char *choices, int index)
{
	for (; index > 0; index--) {
		choices = strchr(choices, '|');
		if (!choices++)
			return NULL;
	}
	return xstrndup(choices, strcspn(choices, "|"));
}

static int set_choice(int *field, const char *choices, const char *text, struct error *why)
{
	for (int index = 0;; index++) {
		AUTO_FREE char *word = option_choice_word(choices, index);

		if (!word)
			return error_set(why, FAULT_BAD_INVOCATION, "expected one of %s, not '%s'",
					 choices, text);
		if (text_equal(word, text)) {
			*field = index;
			return 0;
		}
	}
}

static int set_count(int64_t *field, int least, const char *text, struct error *why)
{
	size_t digits = strspn(text, "0123456789");

	if (digits == 0 || digits > 15 || text[digits] || strtoll(text, NULL, 10) < least)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "expected a whole number from %d up, not '%s'", least, text);
	*field = strtoll(text, NULL, 10);
	return 0;
}

static int set_duration(int64_t *field, const char *text, struct error *why)
{
	int64_t ms = duration_parse(text);

	if (ms <= 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "expected a duration such as 500ms, 30s, 10m or 2h, not '%s'",
				 text);
	*field = ms;
	return 0;
}

static int set_size(int64_t *field, const char *text, struct error *why)
{
	int64_t size = size_parse(text);

	if (size < 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "expected a size such as 500M or 2G, not '%s'", text);
	*field = size;
	return 0;
}

static int set_money(int64_t *field, const char *text, struct error *why)
{
	char *end;
	double millionths = strtod(text, &end) * 1e6 + 0.5;

	if (*end || strspn(text, "0123456789.") == 0 || millionths < 1 || millionths > 1e15)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "expected dollars as a plain number, such as 0.50, not '%s'",
				 text);
	*field = (int64_t)millionths;
	return 0;
}

int option_set(const struct option_spec *spec, void *settings, const char *text, struct error *why)
{
	void *field = (char *)settings + spec->offset;

	switch (spec->kind) {
	case OPTION_SWITCH:
		*(bool *)field = text_equal(text, "true");
		break;
	case OPTION_TEXT:
		free_pointee(field);
		*(char **)field = xstrdup(text);
		break;
	case OPTION_LIST:
		strings_add(field, text);
		break;
	case OPTION_COUNT:
	case OPTION_POSITIVE:
		return set_count(field, spec->kind == OPTION_POSITIVE, text, why);
	case OPTION_DURATION:
		return set_duration(field, text, why);
	case OPTION_SIZE:
		return set_size(field, text, why);
	case OPTION_MONEY:
		return set_money(field, text, why);
	case OPTION_CHOICE:
		return set_choice(field, spec->value, text, why);
	}
	return 0;
}

const struct option_spec *option_find(struct option_group *groups, const char *name,
				      struct option_group **group)
{
	for (*group = groups; (*group)->specs; ++*group)
		for (const struct option_spec *spec = (*group)->specs; spec->name; spec++)
			if (text_equal(spec->name, name) ||
			    (spec->letter && spec->letter == name[0] && !name[1]))
				return spec;
	return NULL;
}

static bool is_set(const struct option_spec *spec, const void *settings)
{
	AUTO_STRINGS struct strings values = { 0 };

	option_values(spec, settings, &values);
	return values.count > 0;
}

const struct option_spec *options_find_set(const struct option_group *groups, unsigned traits)
{
	EACH_OPTION(group, spec, groups)
		if (spec->traits & traits && is_set(spec, group->settings))
			return spec;
	return NULL;
}

bool option_was_given(const struct option_group *group, const struct option_spec *spec)
{
	return group->given >> (spec - group->specs) & 1;
}

void option_mark_given(struct option_group *group, const struct option_spec *spec)
{
	group->given |= UINT64_C(1) << (spec - group->specs);
}

static void describe_option(struct buf *out, const struct option_spec *spec)
{
	size_t start = out->length;

	buf_puts(out, "  ");
	if (spec->letter)
		buf_printf(out, "-%c, ", spec->letter);
	buf_printf(out, "--%s", spec->name);
	if (spec->value)
		buf_printf(out, " %s", spec->value);
	if (out->length - start + 2 > HELP_COLUMN) {
		buf_putc(out, '\n');
		start = out->length;
	}
	buf_printf(out, "%*s%s\n", (int)(HELP_COLUMN - (out->length - start)), "", spec->help);
}

/* Lists a group's common options, or the others. Its title goes before the first, if there is one.
 */
static void describe_group(struct buf *out, const struct command *command,
			   const struct option_group *group, bool is_common, const char **title)
{
	for (const struct option_spec *spec = group->specs; spec->name; spec++) {
		if (spec->traits & command->unlisted_traits ||
		    !(spec->traits & TRAIT_COMMON) == is_common)
			continue;
		if (*title)
			buf_printf(out, "\n%s:\n", *title);
		*title = NULL;
		describe_option(out, spec);
	}
}

static void describe_command(struct buf *out, const struct command *command)
{
	const char *program = program_invocation_short_name, *common = "Most used";

	buf_printf(out, "Usage: %s %s\n%s\n", program, command->usage, command->summary);
	for (const struct option_group *group = command->groups; group->specs; group++)
		if (group->title)
			describe_group(out, command, group, true, &common);
	for (const struct option_group *group = command->groups; group->specs; group++)
		if (group->title)
			describe_group(out, command, group, false, &(const char *){ group->title });
	buf_printf(out, "\nExample:\n  %s\n\nSee %s(1) and agentpipe(7).\n", command->example,
		   program);
}

static int answer(const struct command *command, const char *flag, struct error *why)
{
	AUTO_BUF struct buf out = { 0 };

	if (text_equal(flag, "--version"))
		buf_printf(&out, "%s (agentpipe) %s\n", program_invocation_short_name, VERSION);
	else
		describe_command(&out, command);
	return io_write(STDOUT_FILENO, out.data, out.length, why) < 0 ? -1 : 1;
}

static void note_order(const struct command *command, const char *name)
{
	if (command->order)
		strings_add(command->order, name);
}

/* Takes "--name", "--name=VALUE", "-x" or "-xVALUE"; returns how many words it used. */
static int parse_flag(const struct command *command, char *const *words, bool is_from_parent,
		      struct error *why)
{
	const char *word = words[0];
	bool is_long = word[1] == '-';
	size_t length = is_long ? strcspn(word, "=") : 2;
	AUTO_FREE char *flag = xstrndup(word, length);
	const char *attached = word[length] ? word + length + is_long : NULL;
	struct option_group *group;
	const struct option_spec *spec = option_find(command->groups, flag + 1 + is_long, &group);

	if (!spec || (is_long && !text_equal(spec->name, flag + 2)) ||
	    (!group->title && !is_from_parent))
		return error_set(why, FAULT_BAD_INVOCATION, "unknown option %s; see %s --help",
				 flag, program_invocation_short_name);
	bool is_switch = spec->kind == OPTION_SWITCH;
	const char *value = is_switch ? "true" : attached ? attached : words[1];

	if (is_switch && attached)
		return error_set(why, FAULT_BAD_INVOCATION, "%s takes no value", flag);
	if (!value)
		return error_set(why, FAULT_BAD_INVOCATION, "%s needs a value: %s", flag,
				 spec->value);
	if (option_set(spec, group->settings, value, why) < 0)
		return error_prefix(why, "%s", flag);
	option_mark_given(group, spec);
	note_order(command, spec->name);
	return is_switch || attached ? 1 : 2;
}

static int parse_words(const struct command *command, char *const *word, bool is_from_parent,
		       struct error *why);

static int parse_descriptor(const struct command *command, const char *number, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };
	AUTO_STRINGS struct strings words = { 0 };
	int64_t given = 0;

	if (set_count(&given, STDERR_FILENO + 1, number, why) < 0)
		return error_prefix(why, "--settings-fd");
	AUTO_CLOSE int fd = (int)MIN(given, INT_MAX);

	if (io_read_all(fd, &text, SETTINGS_MAX, why) < 0)
		return error_prefix(why, "--settings-fd");
	for (size_t at = 0; at < text.length; at += strlen(text.data + at) + 1)
		strings_add(&words, text.data + at);
	return words.count > 0 ? parse_words(command, words.items, true, why) : 0;
}

static int parse_words(const struct command *command, char *const *word, bool is_from_parent,
		       struct error *why)
{
	bool flags_ended = false;

	for (int used = 1; *word; word += used, used = 1) {
		if (flags_ended || (*word)[0] != '-' || text_equal(*word, "-")) {
			if (!command->operands)
				return error_set(why, FAULT_BAD_INVOCATION,
						 "unexpected argument '%s'; see %s --help", *word,
						 program_invocation_short_name);
			strings_add(command->operands, *word);
			note_order(command, "");
		} else if (text_equal(*word, "--")) {
			flags_ended = true;
		} else if (text_equal(*word, "--help") || text_equal(*word, "-h") ||
			   text_equal(*word, "--version")) {
			return answer(command, *word, why);
		} else if (!is_from_parent && text_after(*word, OPTIONS_FD_FLAG)) {
			if (parse_descriptor(command, text_after(*word, OPTIONS_FD_FLAG), why) < 0)
				return -1;
		} else if ((used = parse_flag(command, word, is_from_parent, why)) < 0) {
			return -1;
		}
	}
	return 0;
}

int options_parse(const struct command *command, char *const *argv, struct error *why)
{
	return parse_words(command, argv + 1, false, why);
}

void option_values(const struct option_spec *spec, const void *settings, struct strings *values)
{
	const void *field = (const char *)settings + spec->offset;
	const int64_t *number = field;
	AUTO_FREE char *word = NULL;

	switch (spec->kind) {
	case OPTION_SWITCH:
		if (*(const bool *)field)
			strings_add(values, "true");
		break;
	case OPTION_LIST:
		strings_add_all(values, field);
		break;
	case OPTION_TEXT:
		if (*(char *const *)field)
			strings_add(values, *(char *const *)field);
		break;
	case OPTION_COUNT:
	case OPTION_POSITIVE:
	case OPTION_SIZE:
		if (*number > 0 || (*number == 0 && spec->kind == OPTION_COUNT))
			strings_addf(values, "%" PRId64, *number);
		break;
	case OPTION_DURATION:
		if (*number > 0)
			strings_add(values, duration_format(*number).text);
		break;
	case OPTION_MONEY:
		if (*number > 0)
			strings_addf(values, "%.6f", (double)*number / 1e6);
		break;
	case OPTION_CHOICE:
		word = option_choice_word(spec->value, *(const int *)field);
		if (word)
			strings_add(values, word);
		break;
	}
}

void option_to_argv(const struct option_spec *spec, const void *settings, struct strings *argv)
{
	AUTO_STRINGS struct strings values = { 0 };

	option_values(spec, settings, &values);
	for (size_t i = 0; i < values.count; i++)
		if (spec->kind == OPTION_SWITCH)
			strings_addf(argv, "--%s", spec->name);
		else
			strings_addf(argv, "--%s=%s", spec->name, values.items[i]);
}

void options_to_argv(const struct option_spec *specs, const void *settings, struct strings *argv)
{
	for (const struct option_spec *spec = specs; spec->name; spec++)
		option_to_argv(spec, settings, argv);
}

void options_collect(const struct option_group *groups, struct strings *argv)
{
	EACH_OPTION(group, spec, groups)
		if (option_was_given(group, spec))
			option_to_argv(spec, group->settings, argv);
}

int options_to_fd(const struct strings *flags, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };

	for (size_t i = 0; i < flags->count; i++)
		buf_append(&text, flags->items[i], strlen(flags->items[i]) + 1);
	return file_in_memory(text.data, text.length, why);
}

void options_release(const struct option_spec *specs, void *settings)
{
	for (const struct option_spec *spec = specs; spec->name; spec++) {
		void *field = (char *)settings + spec->offset;

		if (spec->kind == OPTION_LIST)
			strings_release(field);
		if (spec->kind == OPTION_TEXT)
			free(TAKE(*(char **)field));
	}
}
