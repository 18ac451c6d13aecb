#include "policy/arguments.h"

#include <stdio.h>

#include "base/text.h"

static const char *next_word(struct arguments *arguments)
{
	if (arguments->at + 1 >= arguments->words->count)
		return NULL;
	return arguments->words->items[++arguments->at];
}

static void read_letter(struct arguments *arguments)
{
	snprintf(arguments->option, sizeof arguments->option, "-%c", *arguments->letters++);
	if (!word_is_listed(arguments->option, arguments->valued))
		return;
	arguments->value = *arguments->letters ? arguments->letters : next_word(arguments);
	arguments->letters = NULL;
}

static void read_long_option(struct arguments *arguments, const char *word)
{
	size_t length = strcspn(word, "=");

	snprintf(arguments->option, sizeof arguments->option, "%.*s",
		 (int)MIN(length, sizeof arguments->option - 1), word);
	if (word[length])
		arguments->value = word + length + 1;
	else if (word_is_listed(arguments->option, arguments->valued))
		arguments->value = next_word(arguments);
}

bool arguments_next(struct arguments *arguments)
{
	arguments->option[0] = '\0';
	arguments->value = NULL;
	while (!arguments->letters || !*arguments->letters) {
		const char *word = next_word(arguments);

		if (!word || arguments->options_ended || word[0] != '-' || !word[1]) {
			arguments->value = word;
			return word != NULL;
		}
		if (word[1] != '-') {
			arguments->letters = word + 1;
		} else if (!word[2]) {
			arguments->options_ended = true;
		} else {
			read_long_option(arguments, word);
			return true;
		}
	}
	read_letter(arguments);
	return true;
}

bool arguments_have(const struct strings *words, const char *options)
{
	for (struct arguments arguments = { words }; arguments_next(&arguments);)
		if (word_is_listed(arguments.option, options))
			return true;
	return false;
}
