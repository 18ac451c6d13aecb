/*
 * What a bash command line would run, as far as its text tells. Nothing is run or looked up.
 *
 * The reading serves two opposite needs. Allow rules must know all that a line does, so whatever
 * could do more than run the commands listed is noted as an obstacle. Deny rules want as much as
 * can be seen, so the reading goes on past every obstacle and every error.
 */
#pragma once

#include "base/buf.h"

/* Words have lost their quotes. What the shell would expand is marked by bytes that UTF-8 lacks. */
#define SHELL_UNKNOWN "\xFF" /* stands for a variable or a substitution */
#define SHELL_HOME "\xFE"    /* for ~ or $HOME */
#define SHELL_TEMP "\xFD"    /* for $TMPDIR */
#define SHELL_WILD "\xFC"    /* comes before an unquoted * ? [ or { */

struct shell_line {
	struct shell_command *first, *last;
	const char *obstacle; /* the first one, as in "a command substitution" */
	bool has_fork_bomb;
	bool is_too_deep; /* so the rest of it was not read */
};

struct shell_command {
	struct strings words;	/* none for a subshell or a substitution, which has only `inner` */
	struct strings outputs; /* the files that it is redirected to */
	char *input;		/* its here-document or here-string */
	/* What it runs in turn, as sudo, xargs and sh -c do. */
	struct shell_line inner;
	size_t inner_at; /* the word that names that command, or holds that script */
	struct shell_command *next;
};

#define AUTO_SHELL_LINE AUTO(shell_line_release)

/* Fills in a zeroed line from UTF-8 text. */
void shell_read(struct shell_line *line, const char *text);
void shell_line_release(struct shell_line *line);

/* Gives the values of variables, for text that our own shell is to run. */
struct shell_variables {
	const char *(*value_of)(const void *context, const char *name);
	const void *context;
};

/* Appends the word that the text starts with, and returns its end. Variables and ~ are replaced,
 * even between single quotes, where an inner shell may do it. Wildcards are not marked. A
 * substitution is not read: outside quotes, its parenthesis or backquote ends the word. */
const char *shell_read_word(const char *text, const struct shell_variables *variables,
			    struct buf *word);

/* Whether the word is one argument whose text is known, but for the two directories. */
bool shell_word_is_fixed(const char *word);
/* For people, and for paths: without the marks, and with $HOME, $TMPDIR and $... in their place. */
char *shell_word_text(const char *word);
