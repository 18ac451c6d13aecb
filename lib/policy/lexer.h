/* What the files behind shell.h share. */
#pragma once

#include "policy/shell.h"

enum { NESTING_MAX = 32 };

#define UNCLEAR_SYNTAX "syntax that is unfinished or not understood"
#define ASSIGNMENT "a variable assignment"

/* A here-document whose body starts after the next newline. */
struct here_document {
	struct shell_command *command;
	char *delimiter;
	bool expands, strips_tabs;
};

/* The shell function whose body is being read. */
struct shell_function {
	char *name;
	int braces, self_calls;
	bool forks_itself;
};

struct lexer {
	const char *at;
	struct shell_line *line; /* where commands and obstacles go */
	int depth;
	struct here_document *pending;
	size_t pending_count, pending_from; /* those before pending_from wait for an outer line */
	struct shell_function function;
	const struct shell_variables *variables; /* only for shell_read_word */
};

struct shell_word {
	struct buf text;
	bool is_quoted, is_assignment;
};

#define AUTO_WORD AUTO(shell_word_release)

/* word.c. These two see through backslash-newline, which may split even an operator. */
bool lexer_sees(struct lexer *lexer, const char *text);
bool lexer_take(struct lexer *lexer, const char *text);
/* Goes one level deeper, for the caller to undo; or gives up on the text, and returns false. */
bool lexer_descend(struct lexer *lexer);
void shell_line_add_obstacle(struct shell_line *line, const char *obstacle);

bool lexer_at_word(struct lexer *lexer);
void lexer_read_word(struct lexer *lexer, struct shell_word *word);
void shell_word_release(struct shell_word *word);
/* Reads as between double quotes, up to and over `closer`; NUL for the end of the text. */
void lexer_read_expanding(struct lexer *lexer, struct buf *out, char closer);
/* Reads ((...)), if that comes next. */
bool lexer_read_arithmetic(struct lexer *lexer);

/* redirect.c: reads a redirection, if one comes next. */
bool lexer_read_redirection(struct lexer *lexer, struct shell_command *command);
/* After a newline. */
void lexer_read_here_documents(struct lexer *lexer);

/* shell.c */
void lexer_release(struct lexer *lexer);
struct shell_command *shell_line_add(struct shell_line *line);
void shell_read_script(struct shell_line *line, const char *text, int depth);
/* After an opening parenthesis: reads up to and over its partner. */
void lexer_read_subshell(struct lexer *lexer);
/* Skips a comment too. */
void lexer_skip_blanks(struct lexer *lexer);
/* Reads words for the sake of their substitutions, up to and over `closer`. */
void lexer_skip_words(struct lexer *lexer, const char *closer);

/* wrapper.c: fills in `inner` for each command that runs another. */
void shell_read_wrapped(struct shell_line *line, int depth);
