/* From a command line to its simple commands. Keywords are stepped over, not matched up: a line
 * that bash would reject runs no more than is found here. */
#include <stdlib.h>

#include "base/text.h"
#include "policy/arguments.h"
#include "policy/lexer.h"

struct shell_command *shell_line_add(struct shell_line *line)
{
	struct shell_command *command = xcalloc(1, sizeof *command);

	*(line->last ? &line->last->next : &line->first) = command;
	return line->last = command;
}

void shell_line_release(struct shell_line *line)
{
	while (line->first) {
		AUTO_FREE struct shell_command *command = line->first;

		line->first = command->next;
		strings_release(&command->words);
		strings_release(&command->outputs);
		free(command->input);
		shell_line_release(&command->inner);
	}
}

void lexer_release(struct lexer *lexer)
{
	for (size_t i = 0; i < lexer->pending_count; i++)
		free(lexer->pending[i].delimiter);
	free(lexer->pending);
	free(lexer->function.name);
}

void lexer_skip_blanks(struct lexer *lexer)
{
	while (lexer_take(lexer, " ") || lexer_take(lexer, "\t"))
		;
	if (*lexer->at == '#')
		lexer->at = strchrnul(lexer->at, '\n');
}

/* Steps over one word or one byte of an operator. Returns whether that was `expected`. */
static bool skip_token(struct lexer *lexer, const char *expected)
{
	AUTO_WORD struct shell_word word = { 0 };

	lexer_skip_blanks(lexer);
	if (lexer_at_word(lexer))
		lexer_read_word(lexer, &word);
	else if (*lexer->at)
		buf_putc(&word.text, *lexer->at++);
	return !word.is_quoted && text_equal(word.text.data, expected);
}

void lexer_skip_words(struct lexer *lexer, const char *closer)
{
	while (*lexer->at && !skip_token(lexer, closer))
		;
}

/* Up to the commands of the next branch of a `case`. */
static void skip_patterns(struct lexer *lexer)
{
	shell_line_add_obstacle(lexer->line, "a case statement");
	for (lexer_skip_blanks(lexer); lexer_take(lexer, "\n"); lexer_skip_blanks(lexer))
		lexer_read_here_documents(lexer);
	if (!skip_token(lexer, "esac"))
		lexer_skip_words(lexer, ")");
}

static void skip_loop_head(struct lexer *lexer)
{
	shell_line_add_obstacle(lexer->line, "a loop that sets a variable");
	if (lexer_read_arithmetic(lexer))
		return;
	skip_token(lexer, "");
	if (skip_token(lexer, "in"))
		for (lexer_skip_blanks(lexer); lexer_at_word(lexer); lexer_skip_blanks(lexer))
			skip_token(lexer, "");
}

static void begin_function(struct lexer *lexer, const char *name)
{
	shell_line_add_obstacle(lexer->line, "a function definition");
	free(lexer->function.name);
	lexer->function = (struct shell_function){ .name = xstrdup(name) };
	lexer_skip_blanks(lexer);
	if (lexer_take(lexer, "("))
		skip_token(lexer, ")");
}

/* A fork bomb calls itself twice, and does not wait for one call before it makes the other. */
static void end_function(struct lexer *lexer)
{
	if (lexer->function.self_calls > 1 && lexer->function.forks_itself)
		lexer->line->has_fork_bomb = true;
	free(lexer->function.name);
	lexer->function = (struct shell_function){ 0 };
}

static void note_self_call(struct lexer *lexer)
{
	lexer->function.forks_itself |= (lexer_sees(lexer, "|") && !lexer_sees(lexer, "||")) ||
					(lexer_sees(lexer, "&") && !lexer_sees(lexer, "&&"));
}

/* If the word is a keyword, reads what belongs to it, up to where a command may start. */
static bool read_keyword(struct lexer *lexer, const char *word)
{
	AUTO_WORD struct shell_word name = { 0 };

	lexer_skip_blanks(lexer);
	if (text_equal(word, "{")) {
		lexer->function.braces++;
	} else if (text_equal(word, "}")) {
		if (--lexer->function.braces == 0)
			end_function(lexer);
	} else if (word_is_listed(word, "for select")) {
		skip_loop_head(lexer);
	} else if (text_equal(word, "case")) {
		skip_token(lexer, "");
		lexer_skip_words(lexer, "in");
		skip_patterns(lexer);
	} else if (text_equal(word, "[[")) {
		shell_line_add_obstacle(lexer->line, "a [[ test");
		lexer_skip_words(lexer, "]]");
	} else if (text_equal(word, "function")) {
		lexer_read_word(lexer, &name);
		begin_function(lexer, name.text.data);
	} else if (text_equal(word, "coproc")) {
		shell_line_add_obstacle(lexer->line, "a coprocess");
	} else if (text_equal(word, "time") && *lexer->at == '-') {
		/* It may be the keyword or the program, whose options differ. */
		shell_line_add_obstacle(lexer->line, "options of time");
		return false;
	} else {
		return word_is_listed(word, "! if then elif else fi while until do done esac time");
	}
	return true;
}

/* Whether the word is the 2 of 2>file, or the {name} of {name}>file. */
static bool names_descriptor(struct lexer *lexer, const struct shell_word *word)
{
	const struct buf *text = &word->text;

	if (word->is_quoted || (*lexer->at != '<' && *lexer->at != '>'))
		return false;
	bool is_variable =
		text_after(text->data, SHELL_WILD "{") && text->data[text->length - 1] == '}';

	if (!is_variable && text->data[strspn(text->data, "0123456789")])
		return false;
	if (text->length > 1)
		shell_line_add_obstacle(lexer->line, "a redirection of a descriptor above 9");
	return true;
}

static void read_simple_command(struct lexer *lexer)
{
	struct shell_command *command = shell_line_add(lexer->line);
	bool may_go_on = true;

	for (bool is_first = true;; is_first = false) {
		AUTO_WORD struct shell_word word = { 0 };

		lexer_skip_blanks(lexer);
		/* For sh, &> ends the command, and a word after it starts another. */
		may_go_on = may_go_on && !lexer_sees(lexer, "&>");
		if (lexer_read_redirection(lexer, command))
			continue;
		if (!lexer_at_word(lexer))
			break;
		lexer_read_word(lexer, &word);
		if (names_descriptor(lexer, &word))
			continue;
		if (is_first && !word.is_quoted && read_keyword(lexer, word.text.data))
			return;
		if (!may_go_on)
			shell_line_add_obstacle(lexer->line, "a word after &>");
		if (word.is_assignment && command->words.count == 0)
			shell_line_add_obstacle(lexer->line, ASSIGNMENT);
		else
			strings_add(&command->words, word.text.data);
	}
	if (command->words.count == 1 && *lexer->at == '(') {
		begin_function(lexer, command->words.items[0]);
		strings_release(&command->words);
	} else if (*lexer->at == '(') {
		shell_line_add_obstacle(lexer->line, UNCLEAR_SYNTAX);
	} else if (command->words.count &&
		   text_equal(command->words.items[0], lexer->function.name)) {
		lexer->function.self_calls++;
		note_self_call(lexer);
	}
}

static void read_command(struct lexer *lexer)
{
	int self_calls = lexer->function.self_calls;

	if (lexer_read_arithmetic(lexer))
		return;
	if (!lexer_take(lexer, "(")) {
		read_simple_command(lexer);
		return;
	}
	lexer_read_subshell(lexer);
	lexer_skip_blanks(lexer);
	if (lexer->function.self_calls > self_calls)
		note_self_call(lexer);
	if (lexer->function.braces == 0)
		end_function(lexer);
}

/* Reads commands up to a closing parenthesis or the end of the text. */
static void read_list(struct lexer *lexer)
{
	for (lexer_skip_blanks(lexer); *lexer->at && *lexer->at != ')'; lexer_skip_blanks(lexer)) {
		if (lexer_take(lexer, "\n"))
			lexer_read_here_documents(lexer);
		else if (lexer_take(lexer, ";;&") || lexer_take(lexer, ";;") ||
			 lexer_take(lexer, ";&"))
			skip_patterns(lexer);
		else if (lexer_take(lexer, "&&") || lexer_take(lexer, "|&"))
			continue;
		else if (strchr(";&|", *lexer->at) && !lexer_sees(lexer, "&>"))
			lexer->at++;
		else
			read_command(lexer);
	}
}

void lexer_read_subshell(struct lexer *lexer)
{
	struct shell_line *outer = lexer->line;

	if (!lexer_descend(lexer))
		return;
	lexer->line = &shell_line_add(outer)->inner;
	read_list(lexer);
	if (!lexer_take(lexer, ")"))
		shell_line_add_obstacle(lexer->line, UNCLEAR_SYNTAX);
	lexer->line = outer;
	lexer->depth--;
}

void shell_read_script(struct shell_line *line, const char *text, int depth)
{
	AUTO(lexer_release) struct lexer lexer = { .at = text, .line = line, .depth = depth };

	if (!lexer_descend(&lexer))
		return;
	for (read_list(&lexer); lexer_take(&lexer, ")"); read_list(&lexer))
		shell_line_add_obstacle(line, UNCLEAR_SYNTAX);
}

void shell_read(struct shell_line *line, const char *text)
{
	shell_read_script(line, text, 0);
	shell_read_wrapped(line, 0);
}
