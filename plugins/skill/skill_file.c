/*
 * Front matter is meant to be YAML, but much of it is not: "description: Use when: ..." is common,
 * and other agents take it. So this reads YAML's forms of a string, and takes the rest as it
 * stands.
 */
#include "skill_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "json/json.h"

#define SKILL_FILE_MAX (1 * MIB)
#define BLANKS " \t\r\n"

void skill_file_release(struct skill_file *file)
{
	buf_release(&file->text);
}

static const char *next_line(const char *line)
{
	line = strchrnul(line, '\n');
	return line + (*line != '\0');
}

static bool is_line_end(const char *at)
{
	return strchr("\n", at[strspn(at, " \t")]);
}

static bool is_fence(const char *line, const char *fence)
{
	return text_after(line, fence) && is_line_end(line + strlen(fence));
}

static int split(struct skill_file *file, struct error *why)
{
	const char *line = file->text.data + strspn(file->text.data, BLANKS);

	file->front = file->front_end = file->body = line;
	if (!is_fence(line, "---"))
		return 0;
	file->front = line = next_line(line);
	while (*line && !is_fence(line, "---") && !is_fence(line, "..."))
		line = next_line(line);
	if (!*line)
		return error_set(why, FAULT_BAD_INPUT,
				 "its front matter needs a closing line of ---");
	file->front_end = line;
	file->body = next_line(line);
	file->body += strspn(file->body, "\n");
	return 0;
}

static int read_text(struct buf *text, int fd, struct error *why)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return error_sys(why, FAULT_BAD_INPUT, "tools cannot read it");
	if (!S_ISREG(status.st_mode))
		return error_set(why, FAULT_BAD_INPUT, "it is not a regular file");
	buf_puts(text, "");
	if (io_read_all(fd, text, SKILL_FILE_MAX, why) < 0 ||
	    text_check(text->data, text->length, why) < 0)
		return -1;
	if (strlen(text->data) < text->length)
		return error_set(why, FAULT_BAD_INPUT, "it holds a NUL; save it as UTF-8 text");
	text_normalise(text);
	for (char *at = text->data; (at = strchr(at, '\r'));)
		*at = '\n';
	while (text->length > 0 && strchr(BLANKS, text->data[text->length - 1]))
		buf_truncate(text, text->length - 1);
	return text->length > 0 ? 0 : error_set(why, FAULT_BAD_INPUT, "it is empty");
}

int skill_file_read(struct skill_file *file, const char *dir, struct error *why)
{
	static const char *const names[] = { "SKILL.md", "skill.md", "Skill.md" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_FREE char *path = path_join(dir, names[i]);
		AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);

		if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
			continue;
		file->file_name = names[i];
		if (read_text(&file->text, fd, why) < 0 || split(file, why) < 0)
			return error_prefix(why, "%s", names[i]);
		return 1;
	}
	return 0;
}

/* Text that was copied from a web page has no-break spaces among its blanks. */
static char *one_line(const char *text, const char *end)
{
	struct buf line = { 0 };
	bool follows_blank = false;

	while (text < end) {
		const char *after_blank =
			strchr(BLANKS, *text) ? text + 1 : text_after(text, "\u00A0");

		if (!after_blank) {
			buf_puts(&line, follows_blank && line.length > 0 ? " " : "");
			buf_putc(&line, *text);
		}
		follows_blank = after_blank != NULL;
		text = after_blank ?: text + 1;
	}
	return buf_detach(&line);
}

/* NULL unless the whole text, but for a comment, is one quoted string. */
static char *unquote(const char *text)
{
	const char quote = *text, *at = text + 1;
	AUTO_BUF struct buf inside = { 0 };

	for (; *at && (*at != quote || (quote == '\'' && at[1] == quote)); at++) {
		at += *at == quote || (quote == '"' && *at == '\\' && at[1]);
		buf_putc(&inside, *at);
	}
	if (!*at || (at[1] && !text_after(at + 1, " #")))
		return NULL;
	/* JSON has the escapes that people use. */
	AUTO_JSON cJSON *value =
		json_parse(text, (size_t)(at + 1 - text), JSON_STRICT, &(struct error){ 0 });
	const char *string = json_string(value) ?: buf_text(&inside);

	return one_line(string, string + strlen(string));
}

static char *scalar(const char *text, const char *end)
{
	const char *start = text + strspn(text, " \t");
	const char *after_header = *start == '|' || *start == '>' ?
					   start + 1 + strspn(start + 1, "+-123456789") :
					   NULL;

	if (after_header && (is_line_end(after_header) || text_after(after_header, " #")))
		return one_line(next_line(start), end);
	AUTO_FREE char *plain = one_line(text, end);

	return (*plain == '"' || *plain == '\'' ? unquote(plain) : NULL) ?: TAKE(plain);
}

/* Where the value starts, if the line has a key. */
static const char *after_key(const char *line, size_t *key_length)
{
	*key_length =
		strspn(line, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
	const char *colon = line + *key_length + strspn(line + *key_length, " \t");

	return *key_length > 0 && *colon == ':' && !text_after(colon, "://") ? colon + 1 : NULL;
}

char *skill_file_value(const struct skill_file *file, const char *key)
{
	for (const char *line = file->front; line < file->front_end; line = next_line(line)) {
		size_t length;
		const char *value = after_key(line, &length), *end = next_line(line);

		if (!value || length != strlen(key) || strncasecmp(line, key, length) != 0)
			continue;
		/* A line that wraps belongs to the value, whether or not it is indented. */
		while (end < file->front_end && *end != '#' && !after_key(end, &length))
			end = next_line(end);
		return scalar(value, end);
	}
	return xstrdup("");
}

char *skill_file_summary(const struct skill_file *file)
{
	const char *start = file->body, *end;

	while (*start && (*start == '#' || is_line_end(start)))
		start = next_line(start);
	if (!*start)
		return one_line(file->body + strspn(file->body, "#"), next_line(file->body));
	for (end = start; *end && !is_line_end(end);)
		end = next_line(end);
	return one_line(start, end);
}
