#include "prompt/task.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "prompt/template.h"

#define BLANKS " \t\r\n\f\v"

/* The first line keeps its indentation, which may line up with that of the next. */
static void trim(struct buf *text)
{
	while (text->length > 0 && strchr(BLANKS, text->data[text->length - 1]))
		buf_truncate(text, text->length - 1);
	const char *last_blank_line = memrchr(text->data, '\n', strspn(text->data, BLANKS));

	if (last_blank_line)
		buf_drop_front(text, (size_t)(last_blank_line + 1 - text->data));
}

int task_read_file(const char *path, struct buf *text, struct error *why)
{
	if (path_is_stdin(path) && isatty(STDIN_FILENO))
		log_warn("reading from the terminal; end with Ctrl-D, or see --help");
	if (file_read_text(path, text, TASK_MAX, why) < 0)
		return -1;
	trim(text);
	return 0;
}

static int add_piece(struct buf *task, const char *label, const struct buf *piece,
		     const struct strings *variables, struct error *why)
{
	if (task->length > 0 && piece->length > 0)
		buf_puts(task, "\n\n");
	if (template_fill(task, piece->data, variables, TASK_MAX, why) < 0)
		return error_prefix(why, "%s", label);
	if (task->length > TASK_MAX)
		return error_set(why, FAULT_BAD_INPUT,
				 "%s: makes the task larger than the limit of %zu MiB", label,
				 TASK_MAX / MIB);
	return 0;
}

int task_read(const struct prompt_settings *settings, struct buf *task, struct error *why)
{
	char *const *file = settings->task_files.items, *const *message = settings->messages.items;

	for (size_t i = 0; i < settings->order.count; i++) {
		AUTO_BUF struct buf piece = { 0 };
		const char *label = "-m";

		if (text_equal(settings->order.items[i], "message")) {
			buf_puts(&piece, *message++);
			text_normalise(&piece);
			trim(&piece);
		} else if (text_equal(settings->order.items[i], "")) {
			label = file_label(*file);
			if (task_read_file(*file++, &piece, why) < 0)
				return -1;
		} else {
			continue;
		}
		if (add_piece(task, label, &piece, &settings->variables, why) < 0)
			return -1;
	}
	return 0;
}
