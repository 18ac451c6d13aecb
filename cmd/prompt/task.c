#include "prompt/task.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define NAME_START "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

struct task_placeholder {
	const char *start, *end, *name;
	int name_length;
};

static int measure_name(const char *text)
{
	return *text && strchr(NAME_START, *text) ? (int)strspn(text, NAME_START "0123456789-") : 0;
}

int task_check_variables(const struct strings *variables, struct error *why)
{
	for (size_t i = 0; i < variables->count; i++) {
		const char *variable = variables->items[i];
		int length = measure_name(variable);

		if (length == 0 || variable[length] != '=')
			return error_set(
				why, FAULT_BAD_INVOCATION,
				"--var: expected NAME=VALUE, where NAME is a letter or _ and "
				"then letters, digits, _ or -, not '%.80s'",
				variable);
	}
	return 0;
}

static bool find_placeholder(const char *text, struct task_placeholder *found)
{
	for (const char *start = text; (start = strstr(start, "{{")); start++) {
		const char *name = start + 2 + strspn(start + 2, " ");
		int length = measure_name(name);
		const char *end = text_after(name + length + strspn(name + length, " "), "}}");

		if (length > 0 && end) {
			*found = (struct task_placeholder){ start, end, name, length };
			return true;
		}
	}
	return false;
}

static const char *look_up(const struct strings *variables, const struct task_placeholder *wanted)
{
	size_t length = (size_t)wanted->name_length;

	for (size_t i = variables->count; i-- > 0;) {
		const char *variable = variables->items[i];

		if (strncmp(variable, wanted->name, length) == 0 && variable[length] == '=')
			return variable + length + 1;
	}
	return NULL;
}

/* Fills in each {{NAME}} in one pass, so that a value is never itself searched. The last value of a
 * name wins. Stops early, for the caller to see, once `out` is longer than `max`. */
static int fill_variables(struct buf *out, const char *text, const struct strings *variables,
			  size_t max, struct error *why)
{
	struct task_placeholder next;

	while (variables->count > 0 && out->length <= max && find_placeholder(text, &next)) {
		const char *value = look_up(variables, &next);

		if (!value)
			return error_set(why, FAULT_BAD_INPUT,
					 "{{%.*s}} has no value; add --var %.*s=VALUE",
					 next.name_length, next.name, next.name_length, next.name);
		buf_append(out, text, (size_t)(next.start - text));
		buf_puts(out, value);
		text = next.end;
	}
	buf_puts(out, text);
	return 0;
}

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
	if (fill_variables(task, piece->data, variables, TASK_MAX, why) < 0)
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
