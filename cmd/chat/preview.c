#include "chat/preview.h"

#include "base/text.h"
#include "chat/diff.h"
#include "client/old_file.h"

enum { DIFF_LINES_SHOWN = 40 };

/* Every line is behind a gutter, so that none can pass for ours. */
static void show_lines(struct screen *screen, enum style style, const char *text)
{
	do {
		AUTO_FREE char *line = xstrndup(text, strcspn(text, "\n"));

		screen_write(screen, STYLE_FAINT, "  | ");
		screen->indent = screen->column;
		screen_printf(screen, style, "%s\n", line);
		text += strlen(line);
	} while (*text && *++text);
}

/* Returns what to say of the file. */
static const char *read_old_file(const char *workspace, const char *path, struct buf *text)
{
	static const char *const remarks[] = { [OLD_FILE_READ] = "",
					       [OLD_FILE_ABSENT] = " (new)",
					       [OLD_FILE_UNKNOWN] =
						       " (what it holds now is not shown)" };

	return remarks[old_file_read(workspace, path, text)];
}

static size_t show_diff(struct screen *screen, const char *before, const char *after, bool in_full)
{
	AUTO_STRINGS struct strings diff = { 0 };

	diff_lines(&diff, before, after);
	size_t shown = in_full ? diff.count : MIN(diff.count, DIFF_LINES_SHOWN);

	for (size_t i = 0; i < shown; i++) {
		char mark = *diff.items[i];

		show_lines(screen,
			   mark == '+' ? STYLE_GREEN :
			   mark == '-' ? STYLE_RED :
					 STYLE_FAINT,
			   diff.items[i]);
	}
	if (diff.count == 0)
		show_lines(screen, STYLE_FAINT, "no line changes");
	return diff.count - shown;
}

/* The member is then no longer among those that are left to show. */
static const char *take_text(cJSON *rest, const cJSON *arguments, const char *key)
{
	const char *text = json_get_string(arguments, key);

	if (text)
		json_remove(rest, key);
	return text ?: "";
}

size_t preview_call(struct screen *screen, const cJSON *call, const char *workspace, bool in_full)
{
	const char *name = json_get_string(call, "name");
	const cJSON *arguments = json_get(call, "arguments");
	AUTO_JSON cJSON *rest = cJSON_Duplicate(arguments, true);
	bool edits = text_equal(name, "edit_file");
	size_t omitted = 0;

	if (text_equal(name, "run_command")) {
		show_lines(screen, STYLE_BOLD, take_text(rest, arguments, "command"));
	} else if (edits || text_equal(name, "write_file")) {
		AUTO_BUF struct buf old = { 0 };
		const char *path = take_text(rest, arguments, "path");
		AUTO_FREE char *title =
			xasprintf("%s%s", path, edits ? "" : read_old_file(workspace, path, &old));

		show_lines(screen, STYLE_BOLD, title);
		omitted = show_diff(screen,
				    edits ? take_text(rest, arguments, "old") : buf_text(&old),
				    take_text(rest, arguments, edits ? "new" : "content"), in_full);
	}
	JSON_EACH(member, rest) {
		AUTO_FREE char *json = json_string(member) ? NULL : json_print(member);
		AUTO_FREE char *text =
			xasprintf("%s: %s", member->string ?: "", json ?: json_string(member));

		show_lines(screen, STYLE_PLAIN, text);
	}
	return omitted;
}
