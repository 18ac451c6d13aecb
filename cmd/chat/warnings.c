#include "chat/warnings.h"

#include "base/clock.h"
#include "base/text.h"
#include "event/result.h"
#include "ui/pretty.h"

enum { WAIT_MS = 200 };

void warnings_release(struct child_warnings *warnings)
{
	lines_release(&warnings->input);
	strings_release(&warnings->waiting);
}

struct pollfd warnings_poll(const struct child_warnings *warnings)
{
	return (struct pollfd){ warnings->input.at_end ? -1 : warnings->input.fd, POLLIN };
}

void warnings_read(struct child_warnings *warnings)
{
	struct lines *input = &warnings->input;
	struct pollfd readable = warnings_poll(warnings);
	struct line line;
	struct error ignored;

	if (poll(&readable, 1, 0) <= 0)
		return;
	int got = lines_fill(input, &ignored) < 0 ? -1 : 1;

	while (got > 0 && (lines_ready(input) || input->at_end))
		if ((got = lines_next(input, &line, &ignored)) > 0)
			strings_add(&warnings->waiting, line.text);
	/* A line without end is dropped, and the pipe is kept from filling. */
	if (got < 0) {
		lines_release(input);
		*input = WARNINGS(readable.fd).input;
	}
	if (warnings->waiting.count > 0)
		warnings->due = MIN(warnings->due, clock_ms() + WAIT_MS);
}

void warnings_show(struct child_warnings *warnings, struct view *pretty, const cJSON *result)
{
	AUTO_STRINGS struct strings lines = warnings->waiting;
	AUTO_BUF struct buf failure = { 0 };
	const char *message = result_message(result);

	warnings->waiting = (struct strings){ 0 };
	warnings->due = NEVER;
	text_append_visible(&failure, message, strlen(message), TEXT_ONE_LINE);
	for (size_t i = 0; i < lines.count; i++)
		if (!result || !text_equal(text_after(lines.items[i], "agent-run: "), failure.data))
			screen_printf(pretty_begin_line(pretty), STYLE_YELLOW, "%s\n",
				      lines.items[i]);
}
