/*
 * libedit, with an input line that can be hidden for other output and shown again. While the editor
 * is open the terminal echoes nothing, and Ctrl-C is a key like any other.
 */
#pragma once

#include <histedit.h>
#include <termios.h>

#include "base/error.h"
#include "chat/keyboard.h"

enum input_kind {
	INPUT_LINE,
	INPUT_INTERRUPT, /* Ctrl-C */
	INPUT_END,	 /* Ctrl-D on an empty line */
	INPUT_HANGUP,	 /* the terminal has gone */
	INPUT_ABANDONED, /* by the owner */
};

struct line_editor {
	/* Set by the owner. */
	void *owner;
	/* Does the owner's work until stdin is readable. False abandons the line. */
	bool (*wait)(void *owner);
	/* Shows the line for this key. False drops the key. */
	bool (*accept_key)(void *owner, wchar_t key);
	bool has_colour;
	char *history_path; /* NULL to store none; the editor frees it */

	struct keyboard keyboard;
	const char *prompt; /* NULL while the line is hidden */
	EditLine *line;
	History *history;
	struct buf styled_prompt;
	struct termios original, editing;
	enum input_kind input;
};

int line_editor_open(struct line_editor *editor, struct error *why);
/* Leaves the terminal as it was found. Does nothing if the editor was never opened. */
void line_editor_close(struct line_editor *editor);

/* Starts with the line hidden. Gives its text without the newline, also if it was not finished. */
enum input_kind line_editor_read(struct line_editor *editor, struct buf *text);
void line_editor_add_history(struct line_editor *editor, const char *text, bool saves_to_file);

/* For the owner's callbacks. */

bool line_editor_is_empty(const struct line_editor *editor);
/* The cursor must be at the start of an empty row. The prompt is ASCII, and is borrowed. */
void line_editor_show(struct line_editor *editor, const char *prompt);
/* Erases the line, and leaves the cursor at the start of an empty row. */
void line_editor_hide(struct line_editor *editor);
/* After SIGWINCH. It hides the line. */
void line_editor_resize(struct line_editor *editor);
/* After SIGCONT, when a shell has had the terminal. The line counts as hidden. */
void line_editor_resume(struct line_editor *editor);
