#include "ui/screen.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <unistr.h>
#include <uniwidth.h>

#include "base/io.h"
#include "base/text.h"
#include "json/json.h"

/* After a space, since some terminals answer an erasure from the very top by scrolling. */
#define ERASE_FROM_ROW "\r \033[J\r"
#define CURSOR_UP "\033[A"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"
#define ELLIPSIS "..."

enum { LOG_WIDTH = 160, USUAL_COLUMNS = 80, WIDTH_MIN = 4, TAB_STOP = 8 };
/* Characters of no width never fill a row, so its bytes have a limit too. */
enum { ROW_BYTES_MAX = 8192 };

static const char *const style_codes[] = {
	[STYLE_PLAIN] = "\033[0m",   [STYLE_BOLD] = "\033[0;1m",   [STYLE_FAINT] = "\033[0;2m",
	[STYLE_RED] = "\033[0;31m",  [STYLE_GREEN] = "\033[0;32m", [STYLE_YELLOW] = "\033[0;33m",
	[STYLE_CYAN] = "\033[0;36m",
};

/* The last column stays empty, because terminals disagree about what writing to it does. */
void screen_measure(struct screen *screen)
{
	struct winsize size = { 0 };

	if (!screen->is_live)
		return;
	ioctl(screen->fd, TIOCGWINSZ, &size);
	screen->width = (size_t)MAX((size.ws_col ? size.ws_col : USUAL_COLUMNS) - 1, WIDTH_MIN);
}

struct screen screen_open(int fd, struct buf *out)
{
	const char *no_colour = getenv("NO_COLOR");
	struct screen screen = { .out = out, .fd = fd, .width = LOG_WIDTH };

	screen.is_live = terminal_is_capable(fd);
	screen.has_colour = screen.is_live && !(no_colour && *no_colour);
	screen_measure(&screen);
	return screen;
}

void screen_release(struct screen *screen)
{
	buf_release(&screen->scratch);
	buf_release(&screen->row);
	buf_release(&screen->tentative);
}

struct glyph {
	size_t size, width;
};

/* The text has been made visible, so it is UTF-8. */
static struct glyph glyph_at(const char *text)
{
	ucs4_t c;

	if ((unsigned char)*text < 0x80)
		return (struct glyph){ 1, 1 };
	int size = u8_strmbtouc(&c, (const uint8_t *)text);
	/* U+FE0F turns the narrow character before it into a wide emoji. */
	int width = c == 0xFE0F ? 1 : uc_width(c, "UTF-8");

	return (struct glyph){ (size_t)size, (size_t)MAX(width, 0) };
}

/* How many bytes of the text fit in so many columns. */
static size_t bytes_within(const char *text, size_t columns)
{
	size_t length = 0;

	while (text[length]) {
		struct glyph glyph = glyph_at(text + length);

		if (glyph.width > columns)
			break;
		columns -= glyph.width;
		length += glyph.size;
	}
	return length;
}

static void clip(struct buf *text, size_t columns, bool has_more)
{
	if (!has_more && bytes_within(text->data, columns) == text->length)
		return;
	buf_truncate(text, bytes_within(text->data, columns - MIN(columns, strlen(ELLIPSIS))));
	buf_puts(text, ELLIPSIS);
}

/* Leaves a harmless form of the string in screen->scratch. */
static void make_visible(struct screen *screen, const char *text, size_t length,
			 enum text_layout layout)
{
	const char *nul;

	buf_truncate(&screen->scratch, 0);
	while ((nul = memmem(text, length, JSON_NUL, strlen(JSON_NUL)))) {
		text_append_visible(&screen->scratch, text, (size_t)(nul - text), layout);
		text_append_visible(&screen->scratch, "", 1, layout);
		length -= (size_t)(nul - text) + strlen(JSON_NUL);
		text = nul + strlen(JSON_NUL);
	}
	text_append_visible(&screen->scratch, text, length, layout);
}

static void start_word(struct screen *screen)
{
	screen->word_start = screen->row.length;
	screen->word_column = screen->column;
}

static void set_style(struct screen *screen, enum style style)
{
	if (!screen->has_colour || style == screen->style)
		return;
	screen->style = style;
	buf_puts(&screen->row, style_codes[style]);
	start_word(screen);
}

void screen_erase(struct screen *screen)
{
	if (screen->is_drawn)
		buf_puts(screen->out, ERASE_FROM_ROW);
	screen->is_drawn = false;
}

static void end_row(struct screen *screen)
{
	set_style(screen, STYLE_PLAIN);
	screen_erase(screen);
	buf_append(screen->out, screen->row.data, screen->row.length);
	buf_putc(screen->out, '\n');
	buf_truncate(&screen->row, 0);
	screen->column = 0;
	screen->scan = CI_LINE_START;
	start_word(screen);
}

/* Ends a full row, and starts the next with the word that did not fit, unless it never would. */
static void wrap(struct screen *screen, enum style style, bool within_word)
{
	size_t columns = screen->column - screen->word_column;
	size_t indent = screen->indent <= screen->width / 4 ? screen->indent : 0;
	bool moves = within_word && columns > 0 && columns <= screen->width / 2 &&
		     screen->word_column > indent;
	AUTO_FREE char *word = xstrdup(moves ? screen->row.data + screen->word_start : "");

	buf_truncate(&screen->row, screen->row.length - strlen(word));
	end_row(screen);
	buf_printf(&screen->row, "%*s", (int)indent, "");
	screen->column = indent;
	set_style(screen, style);
	start_word(screen);
	screen->column += moves ? columns : 0;
	for (const char *at = word; *at; at += glyph_at(at).size) {
		if (ci_completes_command(&screen->scan, at, glyph_at(at).size)) {
			buf_putc(&screen->row, '\\');
			screen->column++;
		}
		buf_append(&screen->row, at, glyph_at(at).size);
	}
}

static void put_live(struct screen *screen, enum style style, const char *at, struct glyph glyph)
{
	bool is_space = *at == ' ' || *at == '\t';
	size_t width = *at == '\t' ? TAB_STOP - screen->column % TAB_STOP : glyph.width;

	if (screen->column + width > screen->width || screen->row.length > ROW_BYTES_MAX) {
		wrap(screen, style, !is_space);
		if (is_space)
			return;
	}
	set_style(screen, style);
	if (ci_completes_command(&screen->scan, at, glyph.size)) {
		buf_putc(&screen->row, '\\');
		screen->column++;
	}
	buf_append(&screen->row, is_space ? "        " : at, is_space ? width : glyph.size);
	screen->column += width;
	if (is_space)
		start_word(screen);
}

/* Writes screen->scratch. */
static void put_visible(struct screen *screen, enum style style)
{
	const char *at = screen->scratch.data, *copied = at;

	for (struct glyph glyph; *at; at += glyph.size) {
		glyph = glyph_at(at);
		if (screen->is_live && *at == '\n') {
			end_row(screen);
			screen->indent = 0;
		} else if (screen->is_live) {
			put_live(screen, style, at, glyph);
		} else if (*at == '\n') {
			screen->column = 0;
			screen->scan = CI_LINE_START;
		} else {
			screen->column += MAX(glyph.width, 1);
			if (!ci_completes_command(&screen->scan, at, glyph.size))
				continue;
			buf_append(screen->out, copied, (size_t)(at - copied));
			buf_putc(screen->out, '\\');
			copied = at;
		}
	}
	if (!screen->is_live)
		buf_append(screen->out, copied, (size_t)(at - copied));
}

void screen_write(struct screen *screen, enum style style, const char *text)
{
	size_t length = strlen(text);

	if (length == 0)
		return;
	if (screen->return_waits && *text != '\n') {
		make_visible(screen, "\r", 1, TEXT_LINES);
		put_visible(screen, style);
	}
	screen->return_waits = text[length - 1] == '\r';
	make_visible(screen, text, length - screen->return_waits, TEXT_LINES);
	put_visible(screen, style);
}

void screen_printf(struct screen *screen, enum style style, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);
	va_end(arguments);
	screen_write(screen, style, text);
}

void screen_write_clipped(struct screen *screen, enum style style, const char *text)
{
	size_t length = strcspn(text, "\n");

	if (length > 0 && text[length - 1] == '\r')
		length--;
	length = text_floor(text, MIN(length, ROW_BYTES_MAX));
	make_visible(screen, text, length, TEXT_ONE_LINE);
	clip(&screen->scratch, screen->width - MIN(screen->width, screen->column),
	     !text_is_blank(text + length));
	put_visible(screen, style);
}

void screen_end_line(struct screen *screen)
{
	screen->return_waits = false;
	if (screen->column > 0 || screen->row.length > 0)
		screen_write(screen, STYLE_PLAIN, "\n");
}

/* A background job must not draw over what the user is typing. */
static bool is_in_background(const struct screen *screen)
{
	pid_t foreground = tcgetpgrp(screen->fd);

	return foreground > 0 && foreground != getpgrp();
}

static void append_status(struct screen *screen, const char *status)
{
	make_visible(screen, status, strlen(status), TEXT_ONE_LINE);
	clip(&screen->scratch, screen->width, false);
	buf_puts(screen->out, screen->has_colour ? style_codes[STYLE_FAINT] : "");
	buf_puts(screen->out, screen->scratch.data);
}

static void append_tentative(struct screen *screen)
{
	size_t room = screen->width - MIN(screen->width, screen->column);

	make_visible(screen, buf_text(&screen->tentative), screen->tentative.length, TEXT_ONE_LINE);
	buf_append(screen->out, screen->scratch.data, bytes_within(screen->scratch.data, room));
}

void screen_draw(struct screen *screen, const char *status)
{
	bool has_row = screen->row.length > 0 || screen->tentative.length > 0;

	if (!screen->is_live)
		return;
	screen_measure(screen);
	if (is_in_background(screen)) {
		screen->is_drawn = false;
		return;
	}
	screen_erase(screen);
	if (!has_row && !status)
		return;
	/* Without wrapping, the cursor comes back even if the terminal measures text otherwise. */
	buf_puts(screen->out, WRAP_OFF);
	buf_append(screen->out, screen->row.data, screen->row.length);
	append_tentative(screen);
	if (has_row && status)
		buf_putc(screen->out, '\n');
	if (status)
		append_status(screen, status);
	buf_puts(screen->out, screen->has_colour ? style_codes[STYLE_PLAIN] : "");
	buf_puts(screen->out, has_row && status ? WRAP_ON "\r" CURSOR_UP : WRAP_ON "\r");
	screen->is_drawn = true;
}
