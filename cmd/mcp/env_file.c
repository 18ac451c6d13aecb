#include "mcp/env_file.h"

#include <ctype.h>

#include "base/file.h"
#include "base/text.h"

#define BLANKS " \t"

/* A quoted value may span lines. Only double quotes have escapes. */
static const char *read_quoted(struct buf *out, const char *at)
{
	char quote = *at++;

	for (; *at && *at != quote; at++) {
		bool is_escape = quote == '"' && *at == '\\' && at[1] && strchr("n\"\\", at[1]);

		at += is_escape;
		buf_putc(out, is_escape && *at == 'n' ? (char)'\n' : *at);
	}
	return *at ? at + 1 + strspn(at + 1, BLANKS) : NULL;
}

/* A # starts a comment only after a blank, since passwords and URLs hold it too. */
static const char *read_bare(struct buf *out, const char *at)
{
	size_t length = 0;

	while (!strchr("\n", at[length]) &&
	       !(at[length] == '#' && strchr(BLANKS, *(at + length - 1))))
		length++;
	const char *end = at + length;

	while (length > 0 && isblank((unsigned char)at[length - 1]))
		length--;
	buf_append(out, at, length);
	return end;
}

/* Returns the end of the assignment, or NULL if it is none. */
static const char *read_variable(struct strings *variables, const char *at)
{
	AUTO_BUF struct buf variable = { 0 };

	if (text_after(at, "export "))
		at += strlen("export") + strspn(at + strlen("export"), BLANKS);
	buf_append(&variable, at, strcspn(at, "=\n" BLANKS));
	at += variable.length + strspn(at + variable.length, BLANKS);
	if (variable.length == 0 || *at++ != '=')
		return NULL;
	buf_putc(&variable, '=');
	at += strspn(at, BLANKS);
	at = *at && strchr("\"'`", *at) ? read_quoted(&variable, at) : read_bare(&variable, at);
	if (!at || !strchr("#\n", *at))
		return NULL;
	strings_add(variables, variable.data);
	return at;
}

int env_file_read(const char *path, struct strings *variables, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };

	if (file_read_text(path, &text, MIB, why) < 0)
		return -1;
	for (const char *start = buf_text(&text), *at = start; *(at += strspn(at, BLANKS "\n"));) {
		const char *end =
			*at == '#' ? at + strcspn(at, "\n") : read_variable(variables, at);

		if (!end)
			return error_set(why, FAULT_BAD_CONFIG,
					 "%s:%zu: expected NAME=VALUE, with any quote closed", path,
					 text_count_lines(start, (size_t)(at + 1 - start)));
		at = end;
	}
	return 0;
}
