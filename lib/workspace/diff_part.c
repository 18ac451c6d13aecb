#include "workspace/diff_part.h"

#include "base/text.h"

char *diff_part_read_path(const char *text, size_t unquoted_length)
{
	static const char letters[] = "abtnvfr";
	AUTO_BUF struct buf path = { 0 };

	if (*text != '"')
		return xstrndup(text, unquoted_length);
	for (const char *at = text + 1; *at && !strchr("\"\n", *at); at++) {
		bool is_escape = *at == '\\' && at[1];

		at += is_escape;
		if (is_escape && strchr(letters, *at)) {
			buf_putc(&path, (char)('\a' + (strchr(letters, *at) - letters)));
		} else if (is_escape && strspn(at, "01234567") >= 3) {
			buf_putc(&path,
				 (char)((at[0] - '0') << 6 | (at[1] - '0') << 3 | (at[2] - '0')));
			at += 2;
		} else {
			buf_putc(&path, *at);
		}
	}
	return buf_detach(&path);
}

/* The first line has one path twice: "a/PATH b/PATH". */
char *diff_part_path(const char *part, const char *prefix)
{
	const char *names = text_after(part, DIFF_PART_START) ?: part;
	size_t length = strcspn(names, "\n") + 1;
	AUTO_FREE char *old =
		diff_part_read_path(names, (length - MIN(length, strlen(prefix))) / 2);

	return xstrdup(text_after(old, "a/") ?: old);
}

const char *diff_part_summarise(const char *text, struct diff_part_summary *summary)
{
	bool in_hunks = false;

	*summary = (struct diff_part_summary){ .change = "modify" };
	do {
		if (in_hunks) {
			summary->added += *text == '+';
			summary->removed += *text == '-';
		} else if (text_after(text, "new file mode ")) {
			summary->change = "create";
		} else if (text_after(text, "deleted file mode ")) {
			summary->change = "delete";
		}
		in_hunks = in_hunks || text_after(text, "@@ ");
		text += strcspn(text, "\n");
		text += *text == '\n';
	} while (*text && !text_after(text, DIFF_PART_START));
	return text;
}
