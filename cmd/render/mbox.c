#include "render/mbox.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "event/result.h"

/* git format-patch starts each mail with this date, by which file(1) knows the format. */
#define SEPARATOR "From 0000000000000000000000000000000000000000 Mon Sep 17 00:00:00 2001\n"
#define DEFAULT_AUTHOR "agentpipe"
#define DEFAULT_EMAIL "agentpipe@localhost"
#define DEFAULT_SUBJECT "Apply the agent's changes"
enum { ENCODED_WORD_BYTES = 45 }; /* in base64, the most that RFC 2047 allows */

static bool is_plain(const char *text)
{
	for (const char *at = text; *at; at++)
		if (*at < ' ' || *at > '~')
			return false;
	return !strstr(text, "=?");
}

/* The text has no control character. If it looks like an encoded word, it is encoded itself, since
 * it could otherwise stand for a newline. */
static void append_header_text(struct buf *out, const char *text)
{
	size_t length = strlen(text);

	if (is_plain(text)) {
		buf_puts(out, text);
		return;
	}
	for (size_t at = 0, end; at < length; at = end) {
		end = length - at > ENCODED_WORD_BYTES ? text_floor(text, at + ENCODED_WORD_BYTES) :
							 length;
		buf_puts(out, at > 0 ? "\n =?UTF-8?B?" : "=?UTF-8?B?");
		text_append_base64(out, text + at, end - at);
		buf_puts(out, "?=");
	}
}

/* A field of a commit as one line, without the `special` characters. The caller frees it. */
static char *read_field(const cJSON *commit, const char *key, const char *special)
{
	const char *text = json_get_string_or(commit, key, "");
	AUTO_BUF struct buf line = { 0 }, kept = { 0 };

	text_append_visible(&line, text, strlen(text), TEXT_ONE_LINE);
	for (size_t i = 0; i < line.length; i++)
		if (!strchr(special, line.data[i]))
			buf_putc(&kept, line.data[i]);
	return xstrdup(buf_text(&kept));
}

static void append_author(struct buf *out, const cJSON *commit)
{
	AUTO_FREE char *name = read_field(commit, "author", "<>@\"\\()");
	AUTO_FREE char *email = read_field(commit, "email", "<>?\"\\() ");
	AUTO_FREE char *date = read_field(commit, "date", "?");

	buf_puts(out, "From: ");
	append_header_text(out, text_is_blank(name) ? DEFAULT_AUTHOR : name);
	buf_printf(out, " <%s>\n", strchr(email, '@') ? email : DEFAULT_EMAIL);
	if (*date)
		buf_printf(out, "Date: %s\n", date);
}

/* Whether git am would take the line for the start of a mail or of a diff, or for a header. It
 * looks for headers only at the start of the body. */
static bool is_syntax(const char *line, bool is_first)
{
	static const char *const anywhere[] = { "---", "diff -", "Index: " };
	static const char *const headers[] = { "From:", "Subject:", "Date:", ">From", "[PATCH]" };

	for (size_t i = 0; i < COUNT_OF(anywhere); i++)
		if (text_after(line, anywhere[i]))
			return true;
	for (size_t i = 0; is_first && i < COUNT_OF(headers); i++)
		if (strncasecmp(line, headers[i], strlen(headers[i])) == 0)
			return true;
	return text_after(line, "From ") && strchr(line, ':');
}

/* git am --scissors drops all that is above a line such as "-- >8 --", even an indented one. More
 * than a sixth of such a line is dashes and scissors. */
static bool may_be_scissors(const char *line)
{
	size_t marks = 0, visible = 0;

	for (const char *at = line; *at; at++) {
		marks += strchr("-<>8%", *at) != NULL;
		visible += !strchr(" \t", *at);
	}
	return marks >= 4 && marks * 6 > visible;
}

static bool starts_with_scissors(const char *text)
{
	return text_after(text, ">8") || text_after(text, "8<") || text_after(text, ">%") ||
	       text_after(text, "%<");
}

/* git am decodes a body before it parses it, so only a change of the text keeps a line inert. */
static void append_body(struct buf *out, char *text)
{
	for (bool is_first = true; text && *text;) {
		const char *line = strsep(&text, "\n");
		bool splits_scissors = may_be_scissors(line);

		if (is_first && text_is_blank(line))
			continue;
		if (is_syntax(line, is_first))
			buf_putc(out, ' ');
		for (const char *at = line; *at; at++) {
			buf_putc(out, *at);
			if (splits_scissors && starts_with_scissors(at))
				buf_putc(out, ' ');
		}
		buf_putc(out, '\n');
		is_first = false;
	}
}

/* Long lines stay whole, since after a soft break a file's text could start a mail. */
static void append_quoted_printable(struct buf *out, const struct buf *text)
{
	for (size_t i = 0; i < text->length; i++) {
		unsigned char byte = (unsigned char)text->data[i];
		bool is_blank = byte == ' ' || byte == '\t';

		if (is_blank ? text->data[i + 1] == '\n' :
			       byte == '=' || byte > '~' || (byte < ' ' && byte != '\n'))
			buf_printf(out, "=%02X", byte);
		else
			buf_putc(out, (char)byte);
	}
}

/* `commit` is NULL, or has no message, for what was not committed. */
static void append_mail(struct buf *out, const cJSON *commit, const struct buf *diff,
			const cJSON *result)
{
	AUTO_BUF struct buf raw = { 0 }, message = { 0 }, body = { 0 };
	/* git am removes the CR at the end of a line, unless that is encoded. */
	bool encodes = memchr(buf_text(diff), '\r', diff->length);

	if (diff->length == 0)
		return;
	if (json_get_string(commit, "message"))
		json_unpack(&raw, json_get_string(commit, "message"));
	else
		answer_append(&raw, result);
	text_normalise(&raw);
	text_append_visible(&message, buf_text(&raw), raw.length, TEXT_LINES);
	buf_putc(&message, '\n');
	char *rest = message.data + strspn(message.data, " \t\n");
	const char *subject = strsep(&rest, "\n");

	buf_puts(out, SEPARATOR);
	append_author(out, commit);
	buf_puts(out, "Subject: [PATCH] ");
	append_header_text(out, *subject ? subject : DEFAULT_SUBJECT);
	buf_printf(out,
		   "\nMIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\n"
		   "Content-Transfer-Encoding: %s\n\n",
		   encodes ? "quoted-printable" : "8bit");
	append_body(&body, rest);
	buf_puts(&body, "---\n");
	buf_append(&body, diff->data, diff->length);
	if (encodes)
		append_quoted_printable(out, &body);
	else
		buf_append(out, body.data, body.length);
	buf_putc(out, '\n');
}

void mbox_append(struct buf *out, const struct buf *patch, const cJSON *commits,
		 const cJSON *result)
{
	if (!json_first(commits))
		append_mail(out, NULL, patch, result);
	JSON_EACH(commit, commits) {
		AUTO_BUF struct buf diff = { 0 };

		json_unpack(&diff, json_get_string_or(commit, "diff", ""));
		append_mail(out, commit, &diff, result);
	}
}
