#include "bridge/trace.h"

#include <string.h>

#include "base/io.h"
#include "secret/secret.h"

/* A longer line is written in parts. */
#define PENDING_MAX (256 * KIB)

static size_t ready_length(const struct tap *tap)
{
	const struct buf *pending = &tap->pending;
	const char *newline = memrchr(pending->data, '\n', pending->length);
	size_t held = 0;

	if (pending->length <= PENDING_MAX)
		return newline ? (size_t)(newline + 1 - pending->data) : 0;
	for (size_t i = 0; i < tap->secrets->count; i++)
		held = MAX(held, secret_overhang(pending, tap->secrets->items[i]));
	return pending->length - held;
}

int tap_write(struct tap *tap, const char *bytes, size_t length, struct error *why)
{
	struct buf *pending = &tap->pending;
	AUTO_BUF struct buf out = { 0 };

	if (tap->fd < 0)
		return 0;
	buf_append(pending, bytes, length);
	if (length == 0 && (pending->length > 0 || tap->is_inside_line))
		buf_putc(pending, '\n');
	for (size_t i = 0; i < tap->secrets->count; i++)
		secret_mask(pending, 0, tap->secrets->items[i]);
	size_t ready = ready_length(tap);

	for (const char *at = pending->data, *end = at + ready, *next; at < end; at = next) {
		const char *newline = memchr(at, '\n', (size_t)(end - at));

		next = newline ? newline + 1 : end;
		buf_puts(&out, tap->is_inside_line ? "" : tap->prefix);
		buf_append(&out, at, (size_t)(next - at));
		tap->is_inside_line = !newline;
	}
	buf_drop_front(pending, ready);
	if (io_write(tap->fd, buf_text(&out), out.length, why) == 0)
		return 0;
	error_prefix(why, "cannot write the trace");
	if (why->fault == FAULT_BROKEN_PIPE)
		why->fault = FAULT_WRITE_FAILED;
	return -1;
}
