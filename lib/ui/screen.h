/*
 * Text for people to read, on a terminal or in a log. Whatever is written here stays text: it can
 * neither steer a terminal nor give a command to a CI system.
 *
 * On a terminal that can do it, the unfinished row and a status line below it are redrawn as they
 * change. Between writes the cursor rests at their top left and no mode is left set. So another
 * process may erase them and print, as log_warn does, and a resize or a kill does no harm.
 */
#pragma once

#include "base/ci_log.h"

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_FAINT,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLE_CYAN
};

struct screen {
	struct buf *out; /* what is to be written to fd; the caller does that */
	int fd;
	bool is_live, has_colour;
	size_t width;  /* the most columns that a row is given */
	size_t column; /* 0 at the start of a row */

	enum style style;
	enum ci_scan scan;
	bool return_waits; /* a write ended in CR, which may be half of CRLF */
	struct buf scratch;

	/* Only if live. */
	struct buf row;	   /* not yet in `out` */
	size_t word_start; /* in `row`: what goes along to the next row if this one fills */
	size_t word_column;
	size_t indent;	      /* the caller's: where this line goes on if it is wrapped */
	struct buf tentative; /* the caller's: text that is drawn after the row, but not written */
	bool is_drawn;
};

/* Heeds TERM and NO_COLOR. An fd of -1 gives plain lines. */
struct screen screen_open(int fd, struct buf *out);
void screen_release(struct screen *screen);
/* Takes note of the window's width, as screen_draw does. */
void screen_measure(struct screen *screen);

/* These take a JSON string's value, or any C string. */

/* Continues the line. On a live screen, words are wrapped. */
void screen_write(struct screen *screen, enum style style, const char *text);
void screen_printf(struct screen *screen, enum style style, const char *format, ...) PRINTF_LIKE(3);
/* Writes as much of the text's first line as the row has room for, and "..." if there was more. */
void screen_write_clipped(struct screen *screen, enum style style, const char *text);
/* Does nothing at the start of a line. */
void screen_end_line(struct screen *screen);

/* Shows the unfinished row and the status, which may be NULL, if the screen is live and ours. */
void screen_draw(struct screen *screen, const char *status);
/* Takes them down again. */
void screen_erase(struct screen *screen);
