#include "ui/prose.h"

#include <ctype.h>

#include "base/text.h"

/* LOOKAHEAD bounds both the wait for a closing mark and the search for one. */
enum { FENCE_MIN = 3, HEADING_MAX = 6, LOOKAHEAD = 120 };

bool fence_toggles(struct fence *fence, const char *line)
{
	line += strspn(line, " \t");
	size_t run = strspn(line, *line == '~' ? "~" : "`");
	const char *rest = line + run;

	if (fence->mark) {
		char next = rest[strspn(rest, " \t\r")];

		if (*line != fence->mark || run < fence->length || (next && next != '\n'))
			return false;
		*fence = (struct fence){ 0 };
		return true;
	}
	if (run < FENCE_MIN || rest[strcspn(rest, "`\n")] == '`')
		return false;
	*fence = (struct fence){ *line, run };
	return true;
}

/* The line ahead, as far as it bears on what comes next. */
struct ahead {
	char text[LOOKAHEAD + 1];
	bool may_grow;
};

static struct ahead look_ahead(const char *text, bool is_final)
{
	struct ahead ahead = { 0 };
	size_t length = 0;

	for (; length < LOOKAHEAD && text[length] && text[length] != '\n'; length++)
		ahead.text[length] = text[length];
	ahead.may_grow = !is_final && length < LOOKAHEAD && !text[length];
	return ahead;
}

static void put(struct prose *prose, struct screen *screen, enum style style, const char *text,
		size_t length)
{
	AUTO_FREE char *piece = xstrndup(text, length);

	screen_write(screen, style, piece);
	prose->previous = text[length - 1];
}

/* The width of a list item's indent and marker, or 0. */
static size_t marker_width(const char *line)
{
	const char *at = line + strspn(line, " ");
	size_t digits = strspn(at, "0123456789");

	at += digits;
	if (!*at || !strchr(digits ? ".)" : "-*+", *at) || at[1] != ' ')
		return 0;
	return (size_t)(at + 2 - line);
}

/* These two return how many bytes they took, or -1 if it is too soon to tell. */

static ptrdiff_t start_line(struct prose *prose, struct screen *screen, struct ahead ahead)
{
	const char *line = ahead.text, *first = line + strspn(line, " \t");
	size_t hashes = strspn(line, "#");
	bool may_be_fence = text_after(first, "```") || text_after(first, "~~~");

	if (ahead.may_grow && (may_be_fence || !first[strspn(first, "#`~-*+.)0123456789")]))
		return -1;
	bool is_fence = fence_toggles(&prose->fence, line);
	bool is_heading = !is_fence && !prose->fence.mark && hashes > 0 && hashes <= HEADING_MAX &&
			  line[hashes] == ' ';

	prose->is_within_line = true;
	prose->previous = ' ';
	prose->line_style = is_fence	      ? STYLE_FAINT :
			    prose->fence.mark ? STYLE_CYAN :
			    is_heading	      ? STYLE_BOLD :
						STYLE_PLAIN;
	screen->indent = prose->fence.mark ? 0 : marker_width(line);
	return is_heading ? (ptrdiff_t)hashes + 1 : 0;
}

/* Asterisks beside a space or a slash are C, or a glob, and must not get lost. */
static ptrdiff_t take_span(struct prose *prose, struct screen *screen, struct ahead ahead)
{
	const char *text = ahead.text;
	bool is_code = *text == '`';
	size_t run = strspn(text, is_code ? "`" : "*");
	bool may_open = is_code || (run == 2 && !isalnum((unsigned char)prose->previous) &&
				    prose->previous != '/' && !strchr(" /", text[run]));
	const char *end = may_open ? memmem(text + run, strlen(text + run), text, run) : NULL;

	if (ahead.may_grow && (!text[run] || (may_open && !end)))
		return -1;
	if (!end || (!is_code && strchr(" /(,", end[-1]))) {
		put(prose, screen, prose->line_style, text, run);
		return (ptrdiff_t)run;
	}
	size_t length = (size_t)(end - text) + run;

	if (is_code)
		put(prose, screen, STYLE_CYAN, text, length);
	else
		put(prose, screen, STYLE_BOLD, text + run, length - 2 * run);
	return (ptrdiff_t)length;
}

static ptrdiff_t take_some(struct prose *prose, struct screen *screen, const char *text,
			   bool is_final)
{
	bool is_literal = prose->line_style == STYLE_FAINT || prose->line_style == STYLE_CYAN;

	if (!prose->is_within_line)
		return start_line(prose, screen, look_ahead(text, is_final));
	size_t length = strcspn(text, is_literal ? "\n" : "\n`*");

	if (text[length] == '\n') {
		prose->is_within_line = false;
		length++;
	}
	if (length == 0)
		return take_span(prose, screen, look_ahead(text, is_final));
	put(prose, screen, prose->line_style, text, length);
	return (ptrdiff_t)length;
}

static void write_pending(struct prose *prose, struct screen *screen, bool is_final)
{
	struct buf *waiting = &screen->tentative;
	size_t done = 0;

	for (ptrdiff_t taken; done < waiting->length; done += (size_t)taken)
		if ((taken = take_some(prose, screen, waiting->data + done, is_final)) < 0)
			break;
	if (done > 0)
		buf_drop_front(waiting, done);
}

void prose_write(struct prose *prose, struct screen *screen, const char *text)
{
	if (!screen->has_colour) {
		screen_write(screen, STYLE_PLAIN, text);
		return;
	}
	buf_puts(&screen->tentative, text);
	write_pending(prose, screen, false);
}

void prose_end(struct prose *prose, struct screen *screen)
{
	write_pending(prose, screen, true);
	*prose = (struct prose){ 0 };
}
