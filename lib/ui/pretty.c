/* The course of a turn: the model's words, the status line and the summary. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/result.h"
#include "ui/phrase.h"
#include "ui/pretty_state.h"

enum { FRAME_MS = 125, SPEAKER_MAX = 24 };

static bool shows_prose(const struct pretty *pretty)
{
	return pretty->mode == PRETTY_TRANSCRIPT || pretty->mode == PRETTY_CHAT;
}

static void end_prose(struct pretty *pretty)
{
	prose_end(&pretty->prose, &pretty->screen);
	screen_end_line(&pretty->screen);
}

struct screen *begin_line(struct pretty *pretty)
{
	/* The line may come in the middle of a reply, and of its code. */
	struct fence fence = pretty->prose.fence;

	end_prose(pretty);
	pretty->prose.fence = fence;
	if (pretty->after_prose)
		screen_write(&pretty->screen, STYLE_PLAIN, "\n");
	pretty->after_prose = false;
	pretty->work_is_shown = true;
	if (pretty->speaker)
		screen_printf(
			&pretty->screen, STYLE_FAINT, "[%.*s] ",
			(int)text_floor(pretty->speaker, strnlen(pretty->speaker, SPEAKER_MAX)),
			pretty->speaker);
	return &pretty->screen;
}

static void show_thought(struct pretty *pretty, const char *text)
{
	if (!pretty->is_thinking)
		text += strspn(text, " \t\r\n");
	if (!*text)
		return;
	if (!pretty->is_thinking && pretty->unfolds_reasoning)
		screen_write(begin_line(pretty), STYLE_FAINT, "thinking: ");
	if (!pretty->is_thinking)
		pretty->thinking_since = clock_ms();
	if (pretty->unfolds_reasoning)
		screen_write(&pretty->screen, STYLE_FAINT, text);
	pretty->is_thinking = pretty->has_thought = true;
}

/* Folded reasoning leaves one line, and only where someone has watched the time pass. */
static void end_thought(struct pretty *pretty)
{
	if (!pretty->is_thinking)
		return;
	AUTO_BUF struct buf duration = { 0 };

	phrase_duration(&duration, clock_ms() - pretty->thinking_since);
	if (pretty->mode == PRETTY_CHAT && !pretty->unfolds_reasoning)
		screen_printf(begin_line(pretty), STYLE_FAINT, "thought for %s\n", duration.data);
	if (pretty->unfolds_reasoning)
		screen_end_line(&pretty->screen);
	pretty->is_thinking = false;
}

static void show_prose(struct pretty *pretty, const char *text)
{
	if (!pretty->reply_is_shown)
		text += strspn(text, "\r\n");
	if (!*text || !shows_prose(pretty))
		return;
	end_thought(pretty);
	if (!pretty->reply_is_shown) {
		end_prose(pretty);
		if (pretty->work_is_shown || pretty->after_prose)
			screen_write(&pretty->screen, STYLE_PLAIN, "\n");
	}
	prose_write(&pretty->prose, &pretty->screen, text);
	pretty->reply_is_shown = pretty->after_prose = true;
}

static void on_delta(struct pretty *pretty, const cJSON *delta)
{
	bool thinks = json_member_is(delta, "kind", "reasoning");

	pretty->activity = thinks ? "thinking" : "writing";
	(thinks ? show_thought : show_prose)(pretty, json_get_string_or(delta, "text", ""));
}

static void on_message(struct pretty *pretty, const cJSON *message)
{
	AUTO_BUF struct buf text = { 0 };

	if (json_member_is(message, "purpose", "steer"))
		show_card(pretty, "steer", message);
	if (!json_member_is(message, "role", "assistant"))
		return;
	content_append_text(&text, json_get(message, "content"));
	if (!pretty->has_thought && pretty->unfolds_reasoning)
		show_thought(pretty, json_get_string_or(message, "reasoning", ""));
	end_thought(pretty);
	pretty->has_thought = false;
	if (!pretty->reply_is_shown)
		show_prose(pretty, text.data);
	end_prose(pretty);
	pretty->answer_is_shown = pretty->reply_is_shown;
	pretty->reply_is_shown = false;
	pretty->activity = NULL;
	if (shows_prose(pretty) || pretty->view.turn.is_answered || text_is_blank(text.data))
		return;
	screen_write(begin_line(pretty), STYLE_FAINT, "model: ");
	end_line_with(&pretty->screen, STYLE_PLAIN, text.data + strspn(text.data, " \t\r\n"));
}

static void on_usage(struct pretty *pretty, const cJSON *usage)
{
	int64_t total = usage_total(json_get(usage, "saved") ?: json_get(usage, "usage"));

	pretty->context_used = total < 0 ? pretty->context_used : total;
	pretty->cost_usd = json_double(json_get(json_get(usage, "session_usage"), "cost_usd"), -1);
}

/* The runs of children may be interleaved, so of them only cards are shown. */
static void on_child(struct pretty *pretty, const cJSON *event)
{
	pretty->speaker = json_get_string_or(event, "id", "?");
	while (json_member_is(event, "type", "child"))
		event = json_get(event, "event");
	show_card(pretty, json_get_string(event, "type"), event);
	pretty->speaker = NULL;
}

static void on_event(struct view *view, const struct event *event)
{
	struct pretty *pretty = (struct pretty *)view;

	pretty->user_said_no = event_is(event, "permission_reply") &&
			       json_member_is(event->json, "decision", "no") &&
			       !json_get_bool(event->json, "unanswered");
	if (event_is(event, "delta"))
		on_delta(pretty, event->json);
	else if (event_is(event, "message"))
		on_message(pretty, event->json);
	else if (event_is(event, "usage"))
		on_usage(pretty, event->json);
	else if (event_is(event, "child"))
		on_child(pretty, event->json);
	else
		show_card(pretty, json_get_string(event->json, "type"), event->json);
}

/* A quick success is not worth a line. */
static void on_call_end(struct view *view, const cJSON *call, const cJSON *outcome)
{
	struct pretty *pretty = (struct pretty *)view;
	const char *status = status_of_call(outcome);
	bool is_ok = text_equal(status, "ok");
	bool is_understood = pretty->user_said_no && pretty->mode == PRETTY_CHAT;
	int64_t duration = count_of(outcome, "duration_ms");
	AUTO_BUF struct buf text = { 0 };

	pretty->user_said_no = false;
	if (is_ok && duration < SECOND_MS)
		return;
	struct screen *screen = begin_line(pretty);

	buf_printf(&text, "  %s: %s", json_get_string_or(call, "name", "tool"), status);
	if (duration >= SECOND_MS) {
		buf_puts(&text, " after ");
		phrase_duration(&text, duration);
	}
	end_line_with(screen, is_ok ? STYLE_FAINT : STYLE_RED, text.data);
	if (is_ok || is_understood)
		return;
	buf_truncate(&text, 0);
	content_append_text(&text, json_get(outcome, "content"));
	show_tail(screen, text.data);
}

static void on_turn_start(struct view *view, const cJSON *opener)
{
	struct pretty *pretty = (struct pretty *)view;

	(void)opener;
	pretty->started_at = clock_ms();
	pretty->activity = NULL;
	pretty->answer_is_shown = pretty->reply_is_shown = false;
	pretty->is_thinking = pretty->has_thought = false;
	/* The user's words are above. */
	pretty->after_prose = pretty->after_prose || pretty->mode == PRETTY_CHAT;
}

static void describe_context(struct buf *out, const struct pretty *pretty)
{
	int64_t window = count_of(pretty->view.turn.start, "context_window");

	if (pretty->context_used > 0 && window > 0) {
		buf_printf(out, ", context %" PRId64 "%%", 100 * pretty->context_used / window);
	} else if (pretty->context_used > 0 && pretty->mode == PRETTY_CHAT) {
		buf_puts(out, ", context ");
		phrase_token_count(out, pretty->context_used);
	}
}

static void show_summary(struct pretty *pretty, const cJSON *result)
{
	struct screen *screen = begin_line(pretty);
	AUTO_BUF struct buf verdict = { 0 };
	AUTO_BUF struct buf totals = { 0 };

	phrase_verdict(&verdict, result);
	phrase_totals(&totals, &pretty->view.turn, result);
	if (pretty->mode == PRETTY_CHAT && count_of(pretty->view.turn.start, "context_window") > 0)
		describe_context(&totals, pretty);
	screen_write_clipped(screen,
			     result_exit_code(result) == EXIT_DONE ? STYLE_GREEN : STYLE_RED,
			     verdict.data);
	screen_write(screen, STYLE_FAINT, totals.data);
	screen_end_line(screen);
}

static void on_turn_end(struct view *view, const cJSON *result, bool is_last)
{
	struct pretty *pretty = (struct pretty *)view;
	bool succeeded = result_exit_code(result) == EXIT_DONE;
	const cJSON *answer = json_get(result, "output");

	if (succeeded && answer && !pretty->answer_is_shown && !pretty->reply_is_shown) {
		AUTO_FREE char *value = answer_is_text(result) ? NULL : json_print(answer);

		show_prose(pretty, value ? value : json_string(answer));
	}
	/* A bare answer needs no summary, nor does a failure before anything happened. */
	if (pretty->work_is_shown || pretty->after_prose ||
	    (succeeded && pretty->mode == PRETTY_LOG))
		show_summary(pretty, result);
	if (pretty->mode == PRETTY_CHAT) {
		if (!succeeded && result_exit_code(result) != EXIT_CANCELLED)
			screen_printf(&pretty->screen, STYLE_PLAIN, "%s\n", result_message(result));
		screen_write(&pretty->screen, STYLE_PLAIN, "\n");
	} else if (!succeeded && !is_last) {
		screen_write(begin_line(pretty), STYLE_FAINT, "  | ");
		end_line_with(&pretty->screen, STYLE_PLAIN, result_message(result));
	}
	screen_erase(&pretty->screen);
}

/* What matters most comes first, since a narrow window cuts the end off. */
static void describe_status(struct buf *out, const struct pretty *pretty, int64_t elapsed)
{
	const struct turn *turn = &pretty->view.turn;
	const cJSON *call = json_first(turn->calls);
	const char *model = turn_fact(turn, NULL, "model");
	const char *idle = turn->is_answered ? "finishing" : "waiting";
	int64_t seconds = elapsed / SECOND_MS;

	buf_printf(out, "%c %" PRId64 ":%02" PRId64 " %s", "-\\|/"[elapsed / FRAME_MS % 4],
		   seconds / 60, seconds % 60,
		   json_get_string_or(call, "name", pretty->activity ? pretty->activity : idle));
	if (pretty->mode != PRETTY_CHAT)
		buf_printf(out, ", step %" PRId64,
			   MAX(turn->steps + !(call || turn->is_answered), 1));
	if (pretty->mode != PRETTY_CHAT && turn->usage) {
		buf_puts(out, ", ");
		phrase_tokens(out, turn->usage, turn->usage_incomplete);
	}
	describe_context(out, pretty);
	if (pretty->cost_usd >= 0) {
		buf_puts(out, ", ");
		phrase_cost(out, pretty->cost_usd);
	}
	if (model)
		buf_printf(out, ", %s", model);
}

static int64_t on_idle(struct view *view)
{
	struct pretty *pretty = (struct pretty *)view;
	int64_t now = clock_ms();
	AUTO_BUF struct buf status = { 0 };

	if (!pretty->screen.is_live || !view->turn.is_open)
		return NEVER;
	describe_status(&status, pretty, now - pretty->started_at);
	screen_draw(&pretty->screen, status.data);
	return now + FRAME_MS;
}

static void on_hide(struct view *view)
{
	screen_erase(&((struct pretty *)view)->screen);
}

static void on_release(struct view *view)
{
	screen_release(&((struct pretty *)view)->screen);
}

struct view *pretty_view(struct output *output, enum pretty_mode mode)
{
	static const struct view_hooks hooks = { .turn_start = on_turn_start,
						 .event = on_event,
						 .call_end = on_call_end,
						 .turn_end = on_turn_end,
						 .idle = on_idle,
						 .hide = on_hide,
						 .release = on_release };
	struct pretty *pretty = view_new(sizeof *pretty, &hooks, output);

	pretty->mode = mode;
	pretty->cost_usd = -1;
	pretty->screen = screen_open(mode == PRETTY_LOG ? -1 : output->fd, &output->pending);
	return &pretty->view;
}

void pretty_unfold_reasoning(struct view *view)
{
	((struct pretty *)view)->unfolds_reasoning = true;
}

void pretty_assume(struct view *view, int64_t context_used, double cost_usd)
{
	((struct pretty *)view)->context_used = context_used;
	((struct pretty *)view)->cost_usd = cost_usd;
}

struct screen *pretty_screen(struct view *view)
{
	return &((struct pretty *)view)->screen;
}

struct screen *pretty_begin_line(struct view *view)
{
	return begin_line((struct pretty *)view);
}
