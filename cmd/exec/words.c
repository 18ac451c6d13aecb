#include "exec/words.h"

#include "base/text.h"

#define BLANKS " \t\r\n"

static const char *const refused_flags[] = { "--mode", "--prompt-mode", "--ptc" };

static const struct option_spec *find_flag(struct option_group *groups, const char *word)
{
	AUTO_FREE char *name =
		word[1] == '-' ? xstrndup(word + 2, strcspn(word + 2, "=")) : xstrndup(word + 1, 1);
	struct option_group *group;

	return option_find(groups, name, &group);
}

/* A flag's name has no blank in it, so "- a list" and "--force is broken" are prompts. */
static bool is_flag(struct option_group *groups, const char *word)
{
	size_t blank = strcspn(word, BLANKS);

	if (word[0] != '-' || !word[1])
		return false;
	if (!word[blank])
		return true;
	return find_flag(groups, word) && blank > (word[1] == '-' ? strcspn(word, "=") : 2);
}

/* Returns how many words the flag takes up. */
static int take_flag(struct words *words, struct option_group *groups, char *const *word)
{
	const struct option_spec *spec = find_flag(groups, *word);
	size_t length = (*word)[1] == '-' ? strcspn(*word, "=") : 2;
	bool is_split = spec && spec->kind != OPTION_SWITCH && !(*word)[length];
	const char *value = is_split ? word[1] : text_after(*word + length, "=");
	bool is_bare_timeout = spec && text_equal(spec->name, "timeout") && value && *value &&
			       !value[strspn(value, "0123456789")];

	for (size_t i = 0; i < COUNT_OF(refused_flags); i++)
		if (strlen(refused_flags[i]) == length && text_after(*word, refused_flags[i]))
			words->refused = refused_flags[i];
	if (spec && text_equal(spec->name, "output-format"))
		words->format = value;
	if (is_split && value)
		strings_add(&words->argv, *word++);
	strings_addf(&words->argv, "%s%s", *word, is_bare_timeout ? "ms" : "");
	return is_split && value ? 2 : 1;
}

void words_read(struct words *words, struct option_group *groups, char *const *argv)
{
	AUTO_STRINGS struct strings operands = { 0 };
	bool flags_ended = false;

	strings_add(&words->argv, "agent-exec");
	strings_add(&operands, "--");
	for (char *const *word = argv + 1; *word; word++) {
		if (!flags_ended && text_equal(*word, "--")) {
			flags_ended = true;
		} else if (!flags_ended && is_flag(groups, *word)) {
			const struct option_spec *spec = find_flag(groups, *word);

			/* A last flag that lacks its value must not take our "--" for it. */
			if (spec && spec->kind != OPTION_SWITCH && !word[1] &&
			    (strlen(*word) == 2 || text_equal(*word + 2, spec->name)))
				strings_release(&operands);
			word += take_flag(words, groups, word) - 1;
		} else {
			if (!flags_ended && operands.count == 1)
				words->command = *word;
			strings_add(&operands, *word);
		}
	}
	for (size_t i = 0; i < operands.count; i++)
		strings_add(&words->argv, operands.items[i]);
}

void words_release(struct words *words)
{
	strings_release(&words->argv);
}
