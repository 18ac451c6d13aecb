#include "json/saved.h"

#include <ctype.h>
#include <strings.h>

#include "base/text.h"

#define BLANKS " \t\r\n"
#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.$\"'"

/* 0 if no whole comment starts here. */
static size_t comment_length(const char *at)
{
	if (text_after(at, "//"))
		return strcspn(at, "\r\n");
	const char *end = text_after(at, "/*") ? strstr(at + 2, "*/") : NULL;

	return end ? (size_t)(end + 2 - at) : 0;
}

/* The closing quote of the string that starts here, or else the last byte of the text. */
static char *string_end(char *at)
{
	for (at++; *at && *at != '"'; at++)
		at += *at == '\\' && at[1];
	return *at ? at : at - 1;
}

void json_blank_comments(struct buf *text)
{
	char *comma = NULL, previous = '\0';

	for (char *at = text->data; at && *at; at++) {
		for (size_t i = comment_length(at); i-- > 0;)
			at[i] = at[i] == '\n' ? '\n' : ' ';
		if (*at == '/')
			return; /* the parser will report it */
		if (isspace((unsigned char)*at))
			continue;
		if (comma && (*at == '}' || *at == ']'))
			*comma = ' ';
		comma = *at == ',' && !strchr("[{,", previous) ? at : NULL;
		previous = *at;
		if (*at == '"')
			at = string_end(at);
	}
}

bool json_has_yaml_name(const char *path)
{
	const char *extension = strrchr(path, '.') ?: "";

	return strcasecmp(extension, ".yaml") == 0 || strcasecmp(extension, ".yml") == 0;
}

bool json_is_yaml(const char *path, const char *text)
{
	while (*(text += strspn(text, BLANKS)) == '#')
		text += strcspn(text, "\n");
	size_t key = strspn(text, KEY_CHARACTERS);
	/* A quoted key before a brace is JSON that was pasted without its outer braces. */
	bool is_mapping = key > 0 && text[key] == ':' && strchr(BLANKS, text[key + 1]) &&
			  !(*text == '"' && strchr(text, '{'));

	return json_has_yaml_name(path) || is_mapping || text_after(text, "---") ||
	       text_after(text, "%YAML") || text_after(text, "- ");
}
