#include "chat/diff.h"

#include <string.h>

#include "base/line_diff.h"

enum { CONTEXT_LINES = 2 };

void diff_lines(struct strings *diff, const char *before, const char *after)
{
	AUTO_BUF struct buf old = { 0 }, new = { 0 }, hunks = { 0 };

	buf_puts(&old, before);
	buf_puts(&new, after);
	line_diff(&old, &new, CONTEXT_LINES, &hunks);
	for (char *rest = hunks.data, *line; (line = strsep(&rest, "\n")) && *line;)
		if (*line != '\\' && line != hunks.data)
			strings_add(diff, *line == '@' ? "..." : line);
}
