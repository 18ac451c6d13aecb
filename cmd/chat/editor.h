/*
 * libedit, as a line that can be taken down for other output and put up again. While the editor is
 * open the terminal echoes nothing, and Ctrl-C is a key like any other.
 */
#pragma once

#include <histedit.h>
#include <termios.h>

#include "base/error.h"
#include "chat/keyboard.h"

enum entry {
	ENTRY_LINE,
	ENTRY_INTERRUPT, /* Ctrl-C */
	ENTRY_END,	 /* Ctrl-D on an empty line */
	ENTRY_GONE,	 /* the terminal */
	ENTRY_ABANDONED, /* by the owner */
};

struct editor {
	/* Set by the owner. */
	void *owner;
	/* Does the owner's work until stdin is readable. False abandons the line. */
	bool (*wait)(void *owner);
	/* Puts the line up for this key. False drops the key. */
	bool (*admit)(void *owner, wchar_t key);
	bool has_colour;
	char *history_path; /* NULL to store none; the editor frees it */

	struct keyboard keyboard;
	const char *prompt; /* NULL while the line is down */
	EditLine *line;
	History *history;
	struct buf styled_prompt;
	struct termios found, editing;
	enum entry entry;
};

int editor_open(struct editor *editor, struct error *why);
/* Leaves the terminal as it was found. Does nothing if the editor was never opened. */
void editor_close(struct editor *editor);

/* Starts with the line down. Gives its text without the newline, also if it was not finished. */
enum entry editor_read(struct editor *editor, struct buf *text);
void editor_remember(struct editor *editor, const char *text, bool is_lasting);

/* For the owner's callbacks. */

bool editor_is_empty(const struct editor *editor);
/* The cursor must be at the start of an empty row. The prompt is ASCII, and is borrowed. */
void editor_show(struct editor *editor, const char *prompt);
/* Leaves it there again. */
void editor_hide(struct editor *editor);
/* After SIGWINCH. It takes the line down. */
void editor_resize(struct editor *editor);
/* After SIGCONT, when a shell has had the terminal. The line counts as down. */
void editor_resume(struct editor *editor);
