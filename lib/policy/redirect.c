/* Shell redirections and here-documents. */
#include <stdlib.h>

#include "base/text.h"
#include "policy/arguments.h"
#include "policy/lexer.h"

enum redirection { READS, WRITES, JOINS_INPUT, JOINS_OUTPUT, STRING, DOCUMENT, INDENTED_DOCUMENT };

/* Longer operators come first, so that >> is not read as >. */
static const struct {
	const char *text;
	enum redirection kind;
} operators[] = {
	{ "<<<", STRING },	{ "<<-", INDENTED_DOCUMENT },
	{ "<<", DOCUMENT },	{ "<&", JOINS_INPUT },
	{ "<>", WRITES },	{ "<", READS },
	{ ">&", JOINS_OUTPUT }, { ">>", WRITES },
	{ ">|", WRITES },	{ ">", WRITES },
	{ "&>>", WRITES },	{ "&>", WRITES },
};

static void set_input(struct shell_command *command, struct buf *text)
{
	free(command->input);
	command->input = buf_detach(text);
}

/* Nothing is expanded in a delimiter, so it is taken from the source. */
static char *delimiter_between(const char *start, const char *end)
{
	struct buf text = { 0 };

	for (; start < end; start++)
		if (!strchr("'\"\\\n", *start))
			buf_putc(&text, *start);
	return buf_detach(&text);
}

static void read_target(struct lexer *lexer, struct shell_command *command, enum redirection kind)
{
	AUTO_WORD struct shell_word target = { 0 };
	const char *start = lexer->at;
	bool joins = kind == JOINS_INPUT || kind == JOINS_OUTPUT;

	lexer_read_word(lexer, &target);
	if (kind == STRING) {
		shell_line_add_obstacle(lexer->line, "a here-string");
		set_input(command, &target.text);
	} else if (kind == DOCUMENT || kind == INDENTED_DOCUMENT) {
		shell_line_add_obstacle(lexer->line, "a here-document");
		*PUSH(lexer->pending, lexer->pending_count) = (struct here_document){
			.command = command,
			.delimiter = delimiter_between(start, lexer->at),
			.expands = !target.is_quoted,
			.strips_tabs = kind == INDENTED_DOCUMENT,
		};
	} else if (joins && word_is_listed(target.text.data, "0 1 2 3 4 5 6 7 8 9")) {
		return;
	} else if (kind == READS || kind == JOINS_INPUT) {
		if (!text_equal(target.text.data, "/dev/null"))
			shell_line_add_obstacle(lexer->line, "a redirection from a file");
	} else if (!word_is_listed(target.text.data, "/dev/null /dev/stdout /dev/stderr")) {
		shell_line_add_obstacle(lexer->line, "a redirection to a file");
		strings_add(&command->outputs, target.text.data);
	}
}

bool lexer_read_redirection(struct lexer *lexer, struct shell_command *command)
{
	size_t i = 0;

	if (lexer_at_word(lexer))
		return false;
	while (!lexer_take(lexer, operators[i].text))
		if (++i == COUNT_OF(operators))
			return false;
	enum redirection kind = operators[i].kind;

	lexer_skip_blanks(lexer);
	/* For bash, >&-x closes the output and runs x. */
	if ((kind == JOINS_INPUT || kind == JOINS_OUTPUT) && lexer_take(lexer, "-")) {
		if (lexer_at_word(lexer))
			shell_line_add_obstacle(lexer->line, UNCLEAR_SYNTAX);
	} else if (lexer_at_word(lexer)) {
		read_target(lexer, command, kind);
	} else {
		shell_line_add_obstacle(lexer->line, UNCLEAR_SYNTAX);
	}
	return true;
}

static void read_body(struct lexer *lexer, const struct here_document *document, struct buf *body)
{
	while (*lexer->at) {
		const char *start =
			lexer->at + (document->strips_tabs ? strspn(lexer->at, "\t") : 0);
		const char *rest = text_after(start, document->delimiter);

		/* Inside $(...), bash lets the parenthesis follow at once. */
		if (rest && (!*rest || *rest == '\n' || (*rest == ')' && lexer->depth > 1))) {
			lexer->at = rest + (*rest == '\n');
			return;
		}
		lexer->at = strchrnul(start, '\n');
		lexer->at += *lexer->at == '\n';
		buf_append(body, start, (size_t)(lexer->at - start));
	}
}

void lexer_read_here_documents(struct lexer *lexer)
{
	for (size_t i = lexer->pending_from; i < lexer->pending_count; i++) {
		struct here_document *document = &lexer->pending[i];
		AUTO_BUF struct buf body = { 0 }, expanded = { 0 };

		read_body(lexer, document, &body);
		if (document->expands) {
			struct lexer inside = { buf_text(&body), lexer->line, lexer->depth };

			lexer_read_expanding(&inside, &expanded, '\0');
			lexer_release(&inside);
		}
		set_input(document->command, document->expands ? &expanded : &body);
		free(document->delimiter);
	}
	lexer->pending_count = lexer->pending_from;
}
