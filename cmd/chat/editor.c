#include "chat/editor.h"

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

static struct editor *editor_of(EditLine *line)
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

static char *give_prompt(EditLine *line)
{
	struct editor *editor = editor_of(line);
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

bool editor_is_empty(const struct editor *editor)
{
	const LineInfoW *info = el_wline(editor->line);

	return info->lastchar == info->buffer;
}

/* How far the cursor is below the start of the prompt, as libedit lays a line out. */
static size_t cursor_row(const struct editor *editor)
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

void editor_show(struct editor *editor, const char *prompt)
{
	editor->prompt = prompt;
	el_set(editor->line, EL_REFRESH);
}

void editor_hide(struct editor *editor)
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

void editor_resize(struct editor *editor)
{
	editor_hide(editor);
	el_resize(editor->line);
}

void editor_resume(struct editor *editor)
{
	tcsetattr(STDIN_FILENO, TCSADRAIN, &editor->editing);
	send_control(PASTE_MODE_ON);
	editor->prompt = NULL;
	el_resize(editor->line);
}

static void give_terminal_back(struct editor *editor)
{
	editor_hide(editor);
	send_control(PASTE_MODE_OFF);
	tcsetattr(STDIN_FILENO, TCSADRAIN, &editor->found);
}

static bool is_special(const struct editor *editor, wchar_t key, int function)
{
	return key != _POSIX_VDISABLE && key == editor->found.c_cc[function];
}

/* Returns whether the key is for libedit. */
static bool sort_key(struct editor *editor, wchar_t key)
{
	if (is_special(editor, key, VINTR)) {
		editor->entry = ENTRY_INTERRUPT;
	} else if (is_special(editor, key, VEOF) && editor_is_empty(editor)) {
		editor->entry = ENTRY_END;
	} else if (is_special(editor, key, VSUSP)) {
		give_terminal_back(editor);
		kill(0, SIGTSTP);
		editor_resume(editor);
	} else {
		return editor->admit(editor->owner, key);
	}
	return false;
}

static int give_key(EditLine *line, wchar_t *key)
{
	struct editor *editor = editor_of(line);

	while (editor->entry == ENTRY_LINE) {
		if (keyboard_next(&editor->keyboard, key)) {
			if (sort_key(editor, *key))
				return 1;
		} else if (!editor->wait(editor->owner)) {
			editor->entry = ENTRY_ABANDONED;
		} else if (!keyboard_fill(&editor->keyboard)) {
			editor->entry = ENTRY_GONE;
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
void editor_remember(struct editor *editor, const char *text, bool is_lasting)
{
	const char *path = editor->history_path;
	HistEvent event;
	struct error ignored;

	history(editor->history, &event, H_ENTER, text);
	if (!path || !is_lasting)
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

/* Between lines too, or what is typed meanwhile would be echoed into the output. */
static void take_terminal(struct editor *editor)
{
	static const char *const modes[] = { "-d", "-x", "-q" };

	for (size_t i = 0; i < COUNT_OF(modes); i++)
		el_set(editor->line, EL_SETTY, modes[i], "-echo", "-icanon", "-isig", "-icrnl",
		       "-inlcr", NULL);
	el_set(editor->line, EL_PREP_TERM, 1);
	tcgetattr(STDIN_FILENO, &editor->editing);
	send_control(PASTE_MODE_ON);
}

int editor_open(struct editor *editor, struct error *why)
{
	/* Messages are UTF-8, and in the C locale libedit would drop all but ASCII. */
	if (!setlocale(LC_CTYPE, "") || !text_equal(nl_langinfo(CODESET), "UTF-8"))
		setlocale(LC_CTYPE, "C.UTF-8");
	if (tcgetattr(STDIN_FILENO, &editor->found) < 0 ||
	    !(editor->line = el_init("agent-chat", stdin, stdout, stderr)))
		return error_sys(why, FAULT_BAD_CONFIG, "cannot use the terminal");
	EditLine *line = editor->line;

	editor->history = load_history(editor->history_path);
	el_set(line, EL_CLIENTDATA, editor);
	el_set(line, EL_GETCFN, give_key);
	el_set(line, EL_PROMPT_ESC, give_prompt, *UNMEASURED);
	el_set(line, EL_HIST, history, editor->history);
	el_set(line, EL_EDITOR, "emacs");
	el_wset(line, EL_ADDFN, L"complete-command", L"Complete a slash command", on_tab);
	el_set(line, EL_BIND, "^I", "complete-command", NULL);
	el_set(line, EL_BIND, "^R", "em-inc-search-prev", NULL);
	el_set(line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
	el_set(line, EL_BIND, "\033[3~", "ed-delete-next-char", NULL);
	el_source(line, NULL);
	el_set(line, EL_EDITMODE, 1);
	take_terminal(editor);
	return 0;
}

void editor_close(struct editor *editor)
{
	if (editor->line) {
		editor_hide(editor);
		el_end(editor->line);
		give_terminal_back(editor);
		history_end(editor->history);
	}
	editor->line = NULL;
	free(TAKE(editor->history_path));
	keyboard_release(&editor->keyboard);
	buf_release(&editor->styled_prompt);
}

enum entry editor_read(struct editor *editor, struct buf *text)
{
	int length;

	editor->entry = ENTRY_LINE;
	if (!el_wgets(editor->line, &length) && editor->entry == ENTRY_LINE)
		editor->entry = ENTRY_END;
	if (editor->entry != ENTRY_LINE)
		editor_hide(editor);
	editor->prompt = NULL;
	const LineInfo *info = el_line(editor->line);

	buf_append(text, info->buffer, (size_t)(info->lastchar - info->buffer));
	if (text->length > 0 && text->data[text->length - 1] == '\n')
		buf_truncate(text, text->length - 1);
	return editor->entry;
}
