#include "chat/keyboard.h"

#include <stdlib.h>
#include <termios.h>
#include <unistd.h>
#include <unistr.h>

#include "base/interrupt.h"
#include "base/io.h"
#include "base/text.h"

#define PASTE_START "\033[200~"
#define PASTE_END "\033[201~"
#define LABEL_START "[paste "
#define PASTE_MAX (16 * MIB)

enum { BURST_MS = 3, SEQUENCE_MS = 50, PASTE_SILENCE_MS = 2000, PLAIN_PASTE_MAX = 500 };

void keyboard_release(struct keyboard *keyboard)
{
	for (size_t i = 0; i < keyboard->paste_count; i++)
		buf_release(&keyboard->pastes[i]);
	free(keyboard->pastes);
	buf_release(&keyboard->bytes);
}

bool keyboard_fill(struct keyboard *keyboard)
{
	struct error ignored;

	if (keyboard->taken > 0)
		buf_drop_front(&keyboard->bytes, keyboard->taken);
	keyboard->taken = 0;
	return io_read_some(STDIN_FILENO, &keyboard->bytes, &ignored) > 0;
}

static bool fill_within(struct keyboard *keyboard, int64_t ms)
{
	struct pollfd input = { STDIN_FILENO, POLLIN };
	struct error ignored;

	return interrupt_poll(&input, 1, clock_ms() + ms, &ignored) > 0 && keyboard_fill(keyboard);
}

static const char *unread(const struct keyboard *keyboard)
{
	return buf_text(&keyboard->bytes) + keyboard->taken;
}

static size_t unread_length(const struct keyboard *keyboard)
{
	return keyboard->bytes.length - keyboard->taken;
}

static bool is_at(struct keyboard *keyboard, const char *sequence)
{
	while (unread_length(keyboard) < strlen(sequence))
		if (memcmp(unread(keyboard), sequence, unread_length(keyboard)) != 0 ||
		    !fill_within(keyboard, SEQUENCE_MS))
			return false;
	return text_after(unread(keyboard), sequence);
}

/* Terminals send a line's end as CR. One that is too long is read to its end all the same. */
static void read_paste(struct keyboard *keyboard, struct buf *paste)
{
	char previous = '\0';

	keyboard->taken += strlen(PASTE_START);
	while (unread_length(keyboard) > 0 || fill_within(keyboard, PASTE_SILENCE_MS)) {
		char byte = *unread(keyboard);

		if (byte == '\033' && is_at(keyboard, PASTE_END)) {
			keyboard->taken += strlen(PASTE_END);
			return;
		}
		if (paste->length <= PASTE_MAX && !(byte == '\n' && previous == '\r'))
			buf_putc(paste, byte == '\r' ? '\n' : byte);
		previous = byte;
		keyboard->taken++;
	}
}

static bool can_be_typed(const struct buf *paste, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if ((unsigned char)paste->data[i] < ' ' || paste->data[i] == 0x7F)
			return false;
	return length <= PLAIN_PASTE_MAX;
}

static char *label_of(const struct keyboard *keyboard, size_t index)
{
	const struct buf *paste = &keyboard->pastes[index];
	size_t lines = 1;

	for (size_t i = 0; i + 1 < paste->length; i++)
		lines += paste->data[i] == '\n';
	return xasprintf(LABEL_START "%zu: %zu line%s]", index + 1, lines, lines == 1 ? "" : "s");
}

/* A line editor cannot show more than a screen, nor would it be quick with that. */
static void replace_paste(struct keyboard *keyboard)
{
	AUTO_BUF struct buf paste = { 0 }, keys = { 0 };

	read_paste(keyboard, &paste);
	size_t length = paste.length - (paste.length > 0 && paste.data[paste.length - 1] == '\n');

	if (paste.length > PASTE_MAX) {
		buf_printf(&keys, "[not pasted: more than %zu MiB]", PASTE_MAX / MIB);
	} else if (can_be_typed(&paste, length)) {
		buf_append(&keys, buf_text(&paste), length);
	} else {
		*PUSH(keyboard->pastes, keyboard->paste_count) = paste;
		paste = (struct buf){ 0 };
		AUTO_FREE char *label = label_of(keyboard, keyboard->paste_count - 1);

		buf_puts(&keys, label);
	}
	buf_append(&keys, unread(keyboard), unread_length(keyboard));
	keyboard->taken = 0;
	buf_truncate(&keyboard->bytes, 0);
	buf_append(&keyboard->bytes, keys.data, keys.length);
}

/* The LF of a CRLF is no second Enter. */
static void skip_line_feed(struct keyboard *keyboard)
{
	if (unread_length(keyboard) == 0)
		return;
	keyboard->taken += keyboard->after_return && *unread(keyboard) == '\n';
	keyboard->after_return = false;
}

bool keyboard_next(struct keyboard *keyboard, wchar_t *key)
{
	ucs4_t character;

	skip_line_feed(keyboard);
	while (*unread(keyboard) == '\033' && is_at(keyboard, PASTE_START))
		replace_paste(keyboard);
	const uint8_t *bytes = (const uint8_t *)unread(keyboard);
	size_t length = unread_length(keyboard);

	if (length == 0 || u8_mbtoucr(&character, bytes, length) == -2)
		return false;
	keyboard->taken += (size_t)u8_mbtouc(&character, bytes, length);
	keyboard->after_return = character == '\r';
	*key = character == '\n' ? L'\r' : (wchar_t)character;
	return true;
}

bool keyboard_has_burst(struct keyboard *keyboard)
{
	do
		skip_line_feed(keyboard);
	while (unread_length(keyboard) == 0 && fill_within(keyboard, BURST_MS));
	return unread_length(keyboard) > 0;
}

void keyboard_discard(struct keyboard *keyboard)
{
	tcflush(STDIN_FILENO, TCIFLUSH);
	keyboard->taken = keyboard->bytes.length;
}

bool keyboard_expand(const struct keyboard *keyboard, const char *text, struct buf *out)
{
	bool has_paste = false;

	for (const char *at; (at = strstr(text, LABEL_START));) {
		size_t index = strtoul(at + strlen(LABEL_START), NULL, 10) - 1;
		AUTO_FREE char *label =
			index < keyboard->paste_count ? label_of(keyboard, index) : NULL;

		buf_append(out, text, (size_t)(at - text));
		if (label && (text = text_after(at, label))) {
			buf_append(out, keyboard->pastes[index].data,
				   keyboard->pastes[index].length);
			has_paste = true;
		} else {
			buf_putc(out, *at);
			text = at + 1;
		}
	}
	buf_puts(out, text);
	return has_paste;
}
