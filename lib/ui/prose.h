/*
 * Light Markdown for text that arrives in pieces: headings and **bold** become bold, code is
 * coloured, and list items hang. Without colour, the text is written as it is.
 */
#pragma once

#include "ui/screen.h"

/* A fenced block of code. Starts as { 0 }, which is outside any. */
struct fence {
	char mark;
	size_t length;
};

/* Whether the line, which ends at a newline or NUL, opens or closes one. */
bool fence_toggles(struct fence *fence, const char *line);

/* Starts as { 0 }. */
struct prose {
	struct fence fence;
	bool is_within_line;
	enum style line_style;
	char previous; /* the last byte written on this line */
};

/* What cannot be styled yet waits in screen->tentative, and is on show meanwhile. */
void prose_write(struct prose *prose, struct screen *screen, const char *text);
/* Writes that, and makes ready for another text. */
void prose_end(struct prose *prose, struct screen *screen);
