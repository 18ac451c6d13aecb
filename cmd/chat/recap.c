#include "chat/recap.h"

#include "base/text.h"
#include "event/event.h"
#include "ui/phrase.h"

enum { TURNS_SHOWN = 3 };

static bool is_from(const cJSON *event, const char *role)
{
	return json_member_is(event, "type", "message") && json_member_is(event, "role", role) &&
	       !json_get(event, "origin");
}

static void show_message(struct screen *screen, const char *label, const cJSON *message)
{
	AUTO_BUF struct buf text = { 0 };

	content_append_text(&text, json_get(message, "content"));
	if (text_is_blank(buf_text(&text)))
		return;
	screen_write(screen, STYLE_FAINT, label);
	screen_write_clipped(screen, STYLE_PLAIN, text.data + strspn(text.data, " \t\r\n"));
	screen_end_line(screen);
}

static void show_turn(struct screen *screen, const cJSON *prompt)
{
	const cJSON *answer = NULL, *result = NULL;
	AUTO_BUF struct buf note = { 0 };
	size_t calls = 0;

	for (const cJSON *event = prompt->next; event && !is_from(event, "user") && !result;
	     event = event->next) {
		calls += json_member_is(event, "type", "tool_call");
		answer = is_from(event, "assistant") ? event : answer;
		result = json_member_is(event, "type", "result") ? event : NULL;
	}
	if (result)
		phrase_verdict(&note, result);
	else
		buf_puts(&note, "unfinished");
	if (calls > 0)
		buf_printf(&note, ", %zu tool call%s", calls, calls == 1 ? "" : "s");
	show_message(screen, "you> ", prompt);
	show_message(screen, "  ", answer);
	screen_printf(screen, STYLE_FAINT, "  %s\n", note.data);
}

void recap_show(struct screen *screen, const cJSON *events)
{
	size_t left = 0;

	JSON_EACH(event, events)
		left += is_from(event, "user");
	if (left == 0)
		return;
	screen_printf(screen, STYLE_FAINT, "Resuming after %zu turn%s.\n", left,
		      left == 1 ? "" : "s");
	JSON_EACH(event, events)
		if (is_from(event, "user") && left-- <= TURNS_SHOWN)
			show_turn(screen, event);
	screen_write(screen, STYLE_PLAIN, "\n");
}
