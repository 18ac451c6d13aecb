/* Shell words: quotes and expansions. */
#include <stdlib.h>

#include "base/text.h"
#include "policy/lexer.h"

#define DIGITS "0123456789"
#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS
#define WORD_ENDS " \t\n;&|()<>"
#define SUBSTITUTION "a command substitution"

static bool is_among(char byte, const char *set)
{
	return byte && strchr(set, byte);
}

static char lexer_peek(struct lexer *lexer)
{
	while (lexer->at[0] == '\\' && lexer->at[1] == '\n')
		lexer->at += 2;
	return *lexer->at;
}

bool lexer_take(struct lexer *lexer, const char *text)
{
	lexer_peek(lexer);
	struct lexer ahead = { .at = lexer->at };

	for (; *text; text++, ahead.at++)
		if (lexer_peek(&ahead) != *text)
			return false;
	lexer->at = ahead.at;
	return true;
}

bool lexer_sees(struct lexer *lexer, const char *text)
{
	return lexer_take(&(struct lexer){ .at = lexer->at }, text);
}

bool lexer_descend(struct lexer *lexer)
{
	if (lexer->depth < NESTING_MAX) {
		lexer->depth++;
		return true;
	}
	lexer->line->is_too_deep = true;
	lexer->at += strlen(lexer->at);
	return false;
}

void shell_line_add_obstacle(struct shell_line *line, const char *obstacle)
{
	line->obstacle = line->obstacle ?: obstacle;
}

static void close_with(struct lexer *lexer, char closer)
{
	if (*lexer->at != closer)
		shell_line_add_obstacle(lexer->line, UNCLEAR_SYNTAX);
	else if (closer)
		lexer->at++;
}

static void read_single_quoted(struct lexer *lexer, struct buf *out)
{
	size_t length = strcspn(lexer->at, "'");
	AUTO_FREE char *text = xstrndup(lexer->at, length);
	struct lexer inside = { text, lexer->line, lexer->depth, .variables = lexer->variables };

	if (lexer->variables)
		lexer_read_expanding(&inside, out, '\0');
	else
		buf_puts(out, text);
	lexer->at += length;
	close_with(lexer, '\'');
}

static long read_number(struct lexer *lexer, size_t most_digits, int base)
{
	size_t length = 0;

	while (length < most_digits &&
	       is_among(lexer->at[length], base == 8 ? "01234567" : DIGITS "abcdefABCDEF"))
		length++;
	AUTO_FREE char *digits = xstrndup(lexer->at, length);

	lexer->at += length;
	return strtol(digits, NULL, base);
}

/* Reads an escape in $'...', after its backslash. Returns 0 for a character that no rule names. */
static long read_escape(struct lexer *lexer)
{
	if (is_among(*lexer->at, DIGITS))
		return read_number(lexer, 3, 8);
	char letter = *lexer->at++;

	if (is_among(letter, "xuU"))
		return read_number(lexer, letter == 'x' ? 2 : letter == 'u' ? 4 : 8, 16);
	return letter == 'n' ? '\n' : letter == 't' ? '\t' : is_among(letter, "\\'\"") ? letter : 0;
}

static void read_escaped_string(struct lexer *lexer, struct buf *out)
{
	while (*lexer->at && *lexer->at != '\'') {
		char byte = *lexer->at++;

		if (byte == '\\' && *lexer->at) {
			long code = read_escape(lexer);

			byte = code > 0 && code < 0x80 ? (char)code : *SHELL_UNKNOWN;
		}
		buf_putc(out, byte);
	}
	close_with(lexer, '\'');
}

static void read_backquoted(struct lexer *lexer, const char *escapable)
{
	AUTO_BUF struct buf script = { 0 };

	shell_line_add_obstacle(lexer->line, SUBSTITUTION);
	while (*lexer->at && *lexer->at != '`') {
		lexer->at += lexer->at[0] == '\\' && is_among(lexer->at[1], escapable);
		buf_putc(&script, *lexer->at++);
	}
	close_with(lexer, '`');
	shell_read_script(&shell_line_add(lexer->line)->inner, buf_text(&script), lexer->depth);
}

static void read_substitution(struct lexer *lexer, const char *obstacle)
{
	size_t outer_pending = lexer->pending_from;

	shell_line_add_obstacle(lexer->line, obstacle);
	lexer->pending_from = lexer->pending_count;
	lexer_read_subshell(lexer);
	lexer->pending_from = outer_pending;
}

static bool read_expansion(struct lexer *lexer, struct buf *out, bool in_quotes);

/* The inside of ${...}, $[...] or ((...)), where only substitutions matter. */
static void skip_bracketed(struct lexer *lexer, const char *pair, bool in_quotes)
{
	AUTO_BUF struct buf ignored = { 0 };
	size_t open = 0;

	if (!lexer_descend(lexer))
		return;
	while (lexer_peek(lexer) && (*lexer->at != pair[1] || open-- > 0)) {
		if (read_expansion(lexer, &ignored, in_quotes))
			continue;
		char byte = *lexer->at++;

		open += byte == pair[0] && byte != '{';
		if (byte == '\\' && *lexer->at)
			lexer->at++;
		else if (byte == '"')
			lexer_read_expanding(lexer, &ignored, '"');
		else if (byte == '\'' && !in_quotes)
			read_single_quoted(lexer, &ignored);
	}
	close_with(lexer, pair[1]);
	lexer->depth--;
}

bool lexer_read_arithmetic(struct lexer *lexer)
{
	struct lexer ahead = { .at = lexer->at };

	if (!lexer_take(&ahead, "(("))
		return false;
	const char *inside = ahead.at;

	/* As in bash, ((a); b) is two subshells. */
	for (size_t open = 1; open > 0 && *ahead.at; ahead.at++)
		open = open + (*ahead.at == '(') - (*ahead.at == ')');
	if (lexer_peek(&ahead) != ')')
		return false;
	shell_line_add_obstacle(lexer->line, "arithmetic");
	lexer->at = inside;
	skip_bracketed(lexer, "()", true);
	lexer_take(lexer, ")");
	return true;
}

/* What stands for a variable in a word. */
static const char *variable_text(const struct lexer *lexer, const char *name)
{
	if (lexer->variables)
		return lexer->variables->value_of(lexer->variables->context, name);
	return text_equal(name, "HOME")	  ? SHELL_HOME :
	       text_equal(name, "TMPDIR") ? SHELL_TEMP :
					    SHELL_UNKNOWN;
}

/* After a dollar sign. Returns what stands for it in the word. */
static const char *read_variable(struct lexer *lexer, bool in_quotes)
{
	AUTO_BUF struct buf name = { 0 };
	bool is_braced = lexer_take(lexer, "{");

	if (!is_braced && is_among(lexer_peek(lexer), DIGITS "@*#?-$!"))
		buf_putc(&name, *lexer->at++);
	else
		while (is_among(lexer_peek(lexer), NAME_BYTES))
			buf_putc(&name, *lexer->at++);
	if (is_braced && (name.length == 0 || !lexer_take(lexer, "}"))) {
		shell_line_add_obstacle(lexer->line, "a ${...} that is more than a name");
		skip_bracketed(lexer, "{}", in_quotes);
	}
	if (!is_braced && name.length == 0)
		return "$";
	return variable_text(lexer, buf_text(&name));
}

/* Reads what starts with $ or a backquote, if that comes next. */
static bool read_expansion(struct lexer *lexer, struct buf *out, bool in_quotes)
{
	const char *mark = SHELL_UNKNOWN;

	if (lexer->variables && (lexer_sees(lexer, "`") || lexer_sees(lexer, "$(")))
		return false;
	if (lexer_take(lexer, "`")) {
		read_backquoted(lexer, in_quotes ? "$`\\\"" : "$`\\");
	} else if (!lexer_take(lexer, "$")) {
		return false;
	} else if (lexer_take(lexer, "[")) {
		shell_line_add_obstacle(lexer->line, "arithmetic");
		skip_bracketed(lexer, "[]", true);
	} else if (lexer_peek(lexer) != '(') {
		mark = read_variable(lexer, in_quotes);
	} else if (!lexer_read_arithmetic(lexer)) {
		lexer->at++;
		read_substitution(lexer, SUBSTITUTION);
	}
	buf_puts(out, mark);
	return true;
}

void lexer_read_expanding(struct lexer *lexer, struct buf *out, char closer)
{
	while (lexer_peek(lexer) && *lexer->at != closer) {
		if (read_expansion(lexer, out, true))
			continue;
		lexer->at +=
			lexer->at[0] == '\\' && is_among(lexer->at[1], closer ? "$`\\\"" : "$`\\");
		buf_putc(out, *lexer->at++);
	}
	close_with(lexer, closer);
}

/* Reads a backslash and its character, or a quoted string, if that comes next. */
static bool read_quoted(struct lexer *lexer, struct buf *out)
{
	/* $'...' and $"..." mean something else to sh, which runs commands if there is no bash. */
	if (lexer_sees(lexer, "$'") || lexer_sees(lexer, "$\""))
		shell_line_add_obstacle(lexer->line, "$'...' or $\"...\" quoting");
	if (lexer_take(lexer, "$'"))
		read_escaped_string(lexer, out);
	else if (lexer_take(lexer, "'"))
		read_single_quoted(lexer, out);
	else if (lexer_take(lexer, "\"") || lexer_take(lexer, "$\""))
		lexer_read_expanding(lexer, out, '"');
	else if (lexer_take(lexer, "\\"))
		buf_putc(out, *lexer->at ? *lexer->at++ : '\\');
	else
		return false;
	return true;
}

bool lexer_at_word(struct lexer *lexer)
{
	if (lexer->variables)
		return !strchr(WORD_ENDS "`", lexer_peek(lexer));
	return !strchr(WORD_ENDS, lexer_peek(lexer)) || lexer_sees(lexer, "<(") ||
	       lexer_sees(lexer, ">(");
}

/* NAME, NAME+ or NAME[... */
static bool is_assignable(const char *text)
{
	const char *rest = text + strspn(text, NAME_BYTES);

	return rest > text && !is_among(*text, DIGITS) &&
	       (!*rest || text_equal(rest, "+") || text_after(rest, SHELL_WILD "["));
}

static void read_tilde(struct lexer *lexer, struct shell_word *word)
{
	if (lexer_take(lexer, "~"))
		buf_puts(&word->text, !lexer_at_word(lexer) || *lexer->at == '/' ?
					      variable_text(lexer, "HOME") :
					      SHELL_UNKNOWN);
}

static void read_assigned(struct lexer *lexer, struct shell_word *word)
{
	word->is_assignment = true;
	if (lexer_take(lexer, "(") && lexer_descend(lexer)) {
		shell_line_add_obstacle(lexer->line, ASSIGNMENT);
		lexer_skip_words(lexer, ")");
		lexer->depth--;
	}
	read_tilde(lexer, word);
}

static void read_plain(struct lexer *lexer, struct buf *out)
{
	char byte = *lexer->at++;
	struct lexer ahead = { .at = lexer->at };

	/* A last { or {} stands for itself, as do the words [ and [[. But a[ starts a subscript. */
	lexer_take(&ahead, byte == '{' ? "}" : "[");
	bool opens = (byte == '{' && lexer_at_word(&ahead)) ||
		     (byte == '[' &&
		      (lexer_at_word(&ahead) || !(out->length == 0 || text_equal(out->data, "["))));

	if (!lexer->variables && (opens || byte == '*' || byte == '?'))
		buf_puts(out, SHELL_WILD);
	buf_putc(out, byte);
}

void lexer_read_word(struct lexer *lexer, struct shell_word *word)
{
	bool may_assign = true;

	buf_puts(&word->text, "");
	read_tilde(lexer, word);
	while (lexer_at_word(lexer)) {
		if (read_quoted(lexer, &word->text)) {
			word->is_quoted = true;
		} else if (lexer_take(lexer, "<(") || lexer_take(lexer, ">(")) {
			read_substitution(lexer, "a process substitution");
			buf_puts(&word->text, SHELL_UNKNOWN);
		} else if (may_assign && lexer_take(lexer, "=")) {
			bool assigns = is_assignable(word->text.data) &&
				       (!word->is_quoted || strchr(word->text.data, '['));

			may_assign = false;
			buf_putc(&word->text, '=');
			if (assigns)
				read_assigned(lexer, word);
		} else if (!read_expansion(lexer, &word->text, false)) {
			read_plain(lexer, &word->text);
		}
	}
}

const char *shell_read_word(const char *text, const struct shell_variables *variables,
			    struct buf *word)
{
	AUTO_SHELL_LINE struct shell_line line = { 0 };
	AUTO_WORD struct shell_word read = { 0 };
	struct lexer lexer = { text, &line, .variables = variables };

	lexer_read_word(&lexer, &read);
	buf_puts(word, read.text.data);
	return lexer.at;
}

void shell_word_release(struct shell_word *word)
{
	buf_release(&word->text);
}

bool shell_word_is_fixed(const char *word)
{
	return !strpbrk(word, SHELL_UNKNOWN SHELL_WILD);
}

char *shell_word_text(const char *word)
{
	struct buf text = { 0 };

	for (; *word; word++) {
		if (*word == *SHELL_HOME)
			buf_puts(&text, "$HOME");
		else if (*word == *SHELL_TEMP)
			buf_puts(&text, "$TMPDIR");
		else if (*word == *SHELL_UNKNOWN)
			buf_puts(&text, "$...");
		else if (*word != *SHELL_WILD)
			buf_putc(&text, *word);
	}
	return buf_detach(&text);
}
