#include "chat/line_editor.h"

#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/io.h"
#include "base/text.h"
#include "client/slash.h"

#define PASTE_MODE_ON "\033[?2004h"
#define PASTE_MODE_OFF "\033[?2004l"
#define UNMEASURED "\1"

enum { HISTORY_SIZE = 1000, USUAL_COLUMNS = 80, TAB_STOP = 8 };

static struct line_editor *editor_of(EditLine *line)
{
	void *editor = NULL;

	el_get(line, EL_CLIENTDATA, &editor);
	return editor;
}

/* A terminal that cannot be written is noticed when it is read. */
static void send_control(const char *sequence)
{
	if (terminal_is_capable(STDOUT_FILENO))
		fputs(sequence, stdout);
	fflush(stdout);
}

static char *get_prompt(EditLine *line)
{
	struct line_editor *editor = editor_of(line);
	const char *prompt = editor->prompt ?: "";

	buf_truncate(&editor->styled_prompt, 0);
	/* libedit drops an escape that nothing follows, so the last space stays outside. */
	if (editor->has_colour && *prompt)
		buf_printf(&editor->styled_prompt,
			   UNMEASURED "\033[1m" UNMEASURED "%.*s" UNMEASURED "\033[0m" UNMEASURED
				      " ",
			   (int)strlen(prompt) - 1, prompt);
	else
		buf_puts(&editor->styled_prompt, prompt);
	return editor->styled_prompt.data;
}

bool line_editor_is_empty(const struct line_editor *editor)
{
	const LineInfoW *info = el_wline(editor->line);

	return info->lastchar == info->buffer;
}

/* How far the cursor is below the start of the prompt, as libedit lays a line out. */
static size_t cursor_row(const struct line_editor *editor)
{
	const LineInfoW *info = el_wline(editor->line);
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	size_t columns = size.ws_col ?: USUAL_COLUMNS, place = strlen(editor->prompt);

	for (const wchar_t *at = info->buffer; at < info->cursor; at++) {
		size_t column = place % columns, room = columns - column;
		int width = wcwidth(*at);

		if (*at == L'\n')
			place += room;
		else if (*at == L'\t')
			place += MIN(TAB_STOP - column % TAB_STOP, room);
		else if (width < 0 || *at == L'\0')
			place += strlen(*at < 0x100 ? "^X" : "\\U+0000");
		else
			place += (size_t)width + ((size_t)width > room ? room : 0);
	}
	return place / columns;
}

void line_editor_show(struct line_editor *editor, const char *prompt)
{
	editor->prompt = prompt;
	el_set(editor->line, EL_REFRESH);
}

void line_editor_hide(struct line_editor *editor)
{
	if (!editor->prompt)
		return;
	size_t row = cursor_row(editor);

	if (!terminal_is_capable(STDOUT_FILENO))
		putchar('\n');
	else if (row > 0)
		printf("\033[%zuA", row);
	send_control("\r \033[J\r");
	editor->prompt = NULL;
}

void line_editor_resize(struct line_editor *editor)
{
	line_editor_hide(editor);
	el_resize(editor->line);
}

void line_editor_resume(struct line_editor *editor)
{
	tcsetattr(STDIN_FILENO, TCSADRAIN, &editor->editing);
	send_control(PASTE_MODE_ON);
	editor->prompt = NULL;
	el_resize(editor->line);
}

static void restore_terminal(struct line_editor *editor)
{
	line_editor_hide(editor);
	send_control(PASTE_MODE_OFF);
	tcsetattr(STDIN_FILENO, TCSADRAIN, &editor->original);
}

static bool is_special(const struct line_editor *editor, wchar_t key, int function)
{
	return key != _POSIX_VDISABLE && key == editor->original.c_cc[function];
}

/* Returns whether the key is for libedit. */
static bool filter_key(struct line_editor *editor, wchar_t key)
{
	if (is_special(editor, key, VINTR)) {
		editor->input = INPUT_INTERRUPT;
	} else if (is_special(editor, key, VEOF) && line_editor_is_empty(editor)) {
		editor->input = INPUT_END;
	} else if (is_special(editor, key, VSUSP)) {
		restore_terminal(editor);
		kill(0, SIGTSTP);
		line_editor_resume(editor);
	} else {
		return editor->accept_key(editor->owner, key);
	}
	return false;
}

static int get_key(EditLine *line, wchar_t *key)
{
	struct line_editor *editor = editor_of(line);

	while (editor->input == INPUT_LINE) {
		if (keyboard_next(&editor->keyboard, key)) {
			if (filter_key(editor, *key))
				return 1;
		} else if (!editor->wait(editor->owner)) {
			editor->input = INPUT_ABANDONED;
		} else if (!keyboard_fill(&editor->keyboard)) {
			editor->input = INPUT_HANGUP;
		}
	}
	return -1;
}

/* Completes a slash command as far as it is certain. Elsewhere a tab is a tab. */
static unsigned char on_tab(EditLine *line, wint_t key)
{
	const LineInfo *info = el_line(line);
	AUTO_FREE char *typed = xstrndup(info->buffer, (size_t)(info->cursor - info->buffer));
	AUTO_FREE char *common = NULL;

	(void)key;
	for (const struct slash_command *command = slash_commands; *typed == '/' && command->name;
	     command++) {
		const char *rest = text_after(command->name, typed + 1);
		size_t same = 0;

		if (!rest)
			continue;
		common = common ?: xstrdup(rest);
		while (common[same] && common[same] == rest[same])
			same++;
		common[same] = '\0';
	}
	return el_insertstr(line, common ?: "\t") < 0 ? CC_ERROR : CC_REFRESH;
}

static History *load_history(const char *path)
{
	History *lines = history_init();
	HistEvent event;

	history(lines, &event, H_SETSIZE, HISTORY_SIZE);
	history(lines, &event, H_SETUNIQUE, 1);
	if (path)
		history(lines, &event, H_LOAD, path);
	return lines;
}

/* The file is read again, since another chat may have added to it. Losing a line is no failure. */
void line_editor_add_history(struct line_editor *editor, const char *text, bool saves_to_file)
{
	const char *path = editor->history_path;
	HistEvent event;
	struct error ignored;

	history(editor->history, &event, H_ENTER, text);
	if (!path || !saves_to_file)
		return;
	History *stored = load_history(path);
	AUTO_FREE char *dir = xstrndup(path, (size_t)(strrchr(path, '/') - path));
	AUTO_FREE char *fresh = xasprintf("%s.%d", path, getpid());

	history(stored, &event, H_ENTER, text);
	if (file_make_dirs(dir, 0700, &ignored) == 0 &&
	    (history(stored, &event, H_SAVE, fresh) < 0 || rename(fresh, path) < 0))
		unlink(fresh);
	history_end(stored);
}

/* Echo stays off between lines too, or keys typed meanwhile would appear in the output. */
static void set_raw_mode(struct line_editor *editor)
{
	static const char *const modes[] = { "-d", "-x", "-q" };

	for (size_t i = 0; i < COUNT_OF(modes); i++)
		el_set(editor->line, EL_SETTY, modes[i], "-echo", "-icanon", "-isig", "-icrnl",
		       "-inlcr", NULL);
	el_set(editor->line, EL_PREP_TERM, 1);
	tcgetattr(STDIN_FILENO, &editor->editing);
	send_control(PASTE_MODE_ON);
}

int line_editor_open(struct line_editor *editor, struct error *why)
{
	/* Messages are UTF-8, and in the C locale libedit would drop all but ASCII. */
	if (!setlocale(LC_CTYPE, "") || !text_equal(nl_langinfo(CODESET), "UTF-8"))
		setlocale(LC_CTYPE, "C.UTF-8");
	if (tcgetattr(STDIN_FILENO, &editor->original) < 0 ||
	    !(editor->line = el_init("agent-chat", stdin, stdout, stderr)))
		return error_sys(why, FAULT_BAD_CONFIG, "cannot use the terminal");
	EditLine *line = editor->line;

	editor->history = load_history(editor->history_path);
	el_set(line, EL_CLIENTDATA, editor);
	el_set(line, EL_GETCFN, get_key);
	el_set(line, EL_PROMPT_ESC, get_prompt, *UNMEASURED);
	el_set(line, EL_HIST, history, editor->history);
	el_set(line, EL_EDITOR, "emacs");
	el_wset(line, EL_ADDFN, L"complete-command", L"Complete a slash command", on_tab);
	el_set(line, EL_BIND, "^I", "complete-command", NULL);
	el_set(line, EL_BIND, "^R", "em-inc-search-prev", NULL);
	el_set(line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
	el_set(line, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
	el_source(line, NULL);
	el_set(line, EL_EDITMODE, 1);
	set_raw_mode(editor);
	return 0;
}

void line_editor_close(struct line_editor *editor)
{
	if (editor->line) {
		line_editor_hide(editor);
		el_end(editor->line);
		restore_terminal(editor);
		history_end(editor->history);
	}
	editor->line = NULL;
	free(TAKE(editor->history_path));
	keyboard_release(&editor->keyboard);
	buf_release(&editor->styled_prompt);
}

enum input_kind line_editor_read(struct line_editor *editor, struct buf *text)
{
	int length;

	editor->input = INPUT_LINE;
	if (!el_wgets(editor->line, &length) && editor->input == INPUT_LINE)
		editor->input = INPUT_END;
	if (editor->input != INPUT_LINE)
		line_editor_hide(editor);
	editor->prompt = NULL;
	const LineInfo *info = el_line(editor->line);

	buf_append(text, info->buffer, (size_t)(info->lastchar - info->buffer));
	if (text->length > 0 && text->data[text->length - 1] == '\n')
		buf_truncate(text, text->length - 1);
	return editor->input;
}
