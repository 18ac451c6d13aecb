/* Shows the model's text, a card of a few lines for each other event, a status and a summary. */
#include "ui/pretty.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "event/result.h"
#include "ui/phrase.h"
#include "ui/prose.h"
#include "ui/remark.h"

struct pretty {
	struct view view;
	enum pretty_mode mode;
	struct screen screen;
	struct prose prose;
	int64_t context_used; /* in tokens; 0 if unknown */
	double cost_usd;      /* of the session; negative if unknown */
	int64_t started_at;   /* the turn, on clock_ms */
	const char *activity; /* what the model is doing, for the status line */
	const char *speaker;  /* the child run whose event is being shown; else NULL */
	bool reply_is_shown;  /* in part: the one in progress */
	bool answer_is_shown, work_is_shown;
	bool after_prose;  /* the model's words came last, and a blank line is to set them off */
	bool user_said_no; /* just now, so the refusal needs no explaining to them */
	bool unfolds_reasoning;
	bool is_thinking, has_thought; /* now, and at all in the reply in progress */
	int64_t thinking_since;
};

enum { FRAME_MS = 125, SPEAKER_MAX = 24, CHANGES_SHOWN = 10 };

static bool shows_prose(const struct pretty *pretty)
{
	return pretty->mode == PRETTY_TRANSCRIPT || pretty->mode == PRETTY_CHAT;
}

static void end_prose(struct pretty *pretty)
{
	prose_end(&pretty->prose, &pretty->screen);
	screen_end_line(&pretty->screen);
}

static struct screen *begin_line(struct pretty *pretty)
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

enum { TAIL_LINES = 3 };

static void end_line_with(struct screen *screen, enum style style, const char *text)
{
	screen_write_clipped(screen, style, text);
	screen_end_line(screen);
}

static void show_tail(struct screen *screen, const char *text)
{
	const char *start = text + strlen(text);

	while (start > text && strchr(" \t\r\n", start[-1]))
		start--;
	const char *end = start;

	for (int lines = 0; start > text; start--)
		if (start[-1] == '\n' && ++lines == TAIL_LINES)
			break;
	while (start < end) {
		AUTO_FREE char *line = xstrndup(start, strcspn(start, "\n"));

		screen_write(screen, STYLE_FAINT, "  | ");
		end_line_with(screen, STYLE_FAINT, line);
		start += strlen(line) + 1;
	}
}

static void on_run_start(struct pretty *pretty, const cJSON *start)
{
	const char *model = json_get_string(start, "model");
	const char *workspace = json_get_string(start, "workspace");
	const char *sandbox = json_get_string(json_get(start, "sandbox"), "mode");
	AUTO_BUF struct buf line = { 0 };

	if (!model || pretty->mode == PRETTY_PROGRESS || pretty->mode == PRETTY_CHAT)
		return;
	buf_printf(&line, "running %s", model);
	if (sandbox)
		buf_printf(&line, " (sandbox: %s)", sandbox);
	if (workspace)
		buf_printf(&line, " in %s", workspace);
	end_line_with(begin_line(pretty), STYLE_FAINT, line.data);
}

static void on_steer(struct pretty *pretty, const cJSON *steer)
{
	AUTO_BUF struct buf text = { 0 };

	content_append_text(&text, json_get(steer, "content"));
	screen_write(begin_line(pretty), STYLE_YELLOW, "steered: ");
	end_line_with(&pretty->screen, STYLE_PLAIN, buf_text(&text));
}

static void on_retry(struct pretty *pretty, const cJSON *retry)
{
	AUTO_BUF struct buf head = { 0 };
	struct screen *screen = begin_line(pretty);

	phrase_retry(&head, retry);
	screen_printf(screen, STYLE_YELLOW, "%s%s: ", head.data,
		      pretty->reply_is_shown ? ", dropping the reply above" : "");
	end_line_with(screen, STYLE_PLAIN, json_get_string_or(retry, "reason", "no reason given"));
	if (pretty->speaker)
		return;
	pretty->reply_is_shown = pretty->is_thinking = pretty->has_thought = false;
	pretty->activity = "retrying";
}

static void on_compaction(struct pretty *pretty, const cJSON *compaction)
{
	int64_t before = view_count(compaction, "tokens_before");
	int64_t after = view_count(compaction, "tokens_after");
	AUTO_BUF struct buf rest = { 0 };

	buf_printf(&rest, " (%s)", json_get_string_or(compaction, "method", "summary"));
	if (before >= 0 && after >= 0) {
		buf_puts(&rest, ": about ");
		phrase_token_count(&rest, before);
		buf_puts(&rest, " to ");
		phrase_token_count(&rest, after);
	}
	screen_write(begin_line(pretty), STYLE_YELLOW, "compacted");
	end_line_with(&pretty->screen, STYLE_PLAIN, rest.data);
	if (after >= 0 && !pretty->speaker)
		pretty->context_used = after;
}

static void on_permission_request(struct pretty *pretty, const cJSON *request)
{
	screen_write(begin_line(pretty), STYLE_YELLOW, "  needs approval: ");
	end_line_with(&pretty->screen, STYLE_PLAIN, json_get_string_or(request, "name", "tool"));
}

/* A refusal is not shown here, since the call's result tells of it. */
static void on_permission_reply(struct pretty *pretty, const cJSON *reply)
{
	const char *decision = json_get_string(reply, "decision");

	if (text_equal(decision, "once") || text_equal(decision, "always"))
		screen_printf(begin_line(pretty), STYLE_FAINT, "  approved %s\n", decision);
}

static void append_choices(struct buf *out, const cJSON *choices)
{
	if (json_string(choices))
		buf_printf(out, " [%s]", json_string(choices));
	JSON_EACH(choice, choices)
		buf_printf(out, " [%s]", json_string(choice) ?: "");
}

static void on_question(struct pretty *pretty, const cJSON *question)
{
	JSON_EACH(each, json_get(question, "questions")) {
		AUTO_BUF struct buf text = { 0 };

		buf_puts(&text, json_get_string_or(each, "text", ""));
		append_choices(&text, json_get(each, "options"));
		screen_write(begin_line(pretty), STYLE_YELLOW, "  question: ");
		end_line_with(&pretty->screen, STYLE_PLAIN, text.data);
	}
}

static void on_answer(struct pretty *pretty, const cJSON *answer)
{
	AUTO_BUF struct buf text = { 0 };

	JSON_EACH(choices, json_get(answer, "answers"))
		append_choices(&text, choices);
	screen_write(begin_line(pretty), STYLE_FAINT, "  answer:");
	end_line_with(&pretty->screen, STYLE_PLAIN, text.length ? text.data : " none");
}

static void on_tool_call(struct pretty *pretty, const cJSON *call)
{
	AUTO_BUF struct buf subject = { 0 };
	struct screen *screen = begin_line(pretty);
	const char *name = json_get_string_or(call, "name", "tool");

	buf_putc(&subject, ' ');
	/* The event that follows shows the list better. */
	if (!text_equal(name, "todo") && !text_equal(name, "ask_user"))
		phrase_subject(&subject, call);
	screen_write(screen, STYLE_FAINT, "> ");
	screen_write_clipped(screen, STYLE_BOLD, name);
	end_line_with(screen, STYLE_PLAIN, subject.length > 1 ? subject.data : "");
	pretty->answer_is_shown = false;
}

static void show_change(struct pretty *pretty, const struct view_file *file)
{
	struct screen *screen = begin_line(pretty);
	AUTO_FREE char *rest = xasprintf(" %s%s", file->path ?: "?",
					 text_equal(file->change, "create") ? " (new)" :
					 text_equal(file->change, "delete") ? " (deleted)" :
									      "");

	screen_printf(screen, STYLE_GREEN, "  +%" PRId64, MAX(file->added, 0));
	screen_printf(screen, STYLE_RED, " -%" PRId64, MAX(file->removed, 0));
	end_line_with(screen, STYLE_PLAIN, rest);
}

static void on_file_change(struct pretty *pretty, const cJSON *event)
{
	struct view_file change = view_read_change(event);

	show_change(pretty, &change);
}

/* The files that no card has shown, as when a command changed them. */
static void show_other_changes(struct pretty *pretty)
{
	const struct view_files *files = &pretty->view.turn.files;
	size_t count = 0;

	for (size_t i = 0; i < files->count; i++) {
		if (files->items[i]->is_reported)
			continue;
		if (count++ == 0)
			screen_write(begin_line(pretty), STYLE_FAINT, "also changed:\n");
		if (count <= CHANGES_SHOWN)
			show_change(pretty, files->items[i]);
	}
	if (count > CHANGES_SHOWN)
		screen_printf(begin_line(pretty), STYLE_FAINT, "  and %zu more\n",
			      count - CHANGES_SHOWN);
}

/* A chat shows the run's stderr as well. */
static void show_remark(void *context, const struct remark *remark)
{
	struct pretty *pretty = context;

	if (remark->is_logged && pretty->mode == PRETTY_CHAT)
		return;
	screen_printf(begin_line(pretty), remark->is_warning ? STYLE_YELLOW : STYLE_FAINT,
		      "%s: ", remark->label);
	end_line_with(&pretty->screen, STYLE_PLAIN, remark->detail);
}

static void on_todo(struct pretty *pretty, const cJSON *todo)
{
	JSON_EACH(item, json_get(todo, "items")) {
		struct screen *screen = begin_line(pretty);
		const char *status = json_get_string(item, "status");
		bool is_done = text_equal(status, "completed");

		screen_write(screen, STYLE_FAINT,
			     is_done			       ? "  [x] " :
			     text_equal(status, "in_progress") ? "  [>] " :
								 "  [ ] ");
		end_line_with(screen, is_done ? STYLE_FAINT : STYLE_PLAIN,
			      json_get_string_or(item, "text", ""));
	}
}

static void on_check(struct pretty *pretty, const cJSON *check)
{
	struct screen *screen = begin_line(pretty);
	bool passed = json_member_is(check, "status", "passed");
	const char *reason = json_get_string(check, "reason");

	screen_write(screen, passed ? STYLE_GREEN : STYLE_RED,
		     passed ? "check passed: " :
		     reason ? "not proved: " :
			      "check failed: ");
	end_line_with(screen, STYLE_PLAIN,
		      reason ?: json_get_string_or(check, "command", "the schema"));
	if (!passed)
		show_tail(screen, json_get_string_or(check, "output", ""));
}

static void on_milestone(struct pretty *pretty, const cJSON *milestone)
{
	struct screen *screen = begin_line(pretty);
	const char *status = json_get_string_or(milestone, "status", "changed");
	const char *reason = json_get_string(milestone, "reason");
	bool is_done = text_equal(status, "done");
	AUTO_BUF struct buf rest = { 0 };

	buf_printf(&rest, " %s", json_get_string_or(milestone, "id", "?"));
	if (is_done && view_count(milestone, "total") > 0)
		buf_printf(&rest, " (%" PRId64 " of %" PRId64 ")", view_count(milestone, "done"),
			   view_count(milestone, "total"));
	if (reason)
		buf_printf(&rest, ": %s", reason);
	screen_write_clipped(screen,
			     is_done ? STYLE_GREEN :
			     reason  ? STYLE_RED :
				       STYLE_BOLD,
			     json_get_bool(milestone, "resumed") ? "resumed" : status);
	end_line_with(screen, STYLE_PLAIN, rest.data);
	pretty->activity = "working";
}

/* A child's tool output is left out, since its lines would not say which child wrote them. */
static void on_child_call_end(struct pretty *pretty, const cJSON *outcome)
{
	AUTO_FREE char *text = xasprintf("  %s: %s", json_get_string_or(outcome, "name", "tool"),
					 view_call_status(outcome));

	if (!text_equal(view_call_status(outcome), "ok"))
		end_line_with(begin_line(pretty), STYLE_RED, text);
}

static void show_card(struct pretty *pretty, const char *type, const cJSON *event)
{
	static const struct {
		const char *type;
		void (*show)(struct pretty *pretty, const cJSON *event);
		enum { ALWAYS, NOT_OF_A_CHILD, NOT_IN_CHAT } when;
	} cards[] = {
		{ "run_start", on_run_start, NOT_OF_A_CHILD },
		{ "tool_call", on_tool_call },
		{ "file_change", on_file_change },
		{ "retry", on_retry },
		{ "check", on_check },
		{ "todo", on_todo },
		{ "compaction", on_compaction },
		{ "tool_result", on_child_call_end },
		{ "steer", on_steer },
		{ "permission_request", on_permission_request, NOT_IN_CHAT },
		{ "permission_reply", on_permission_reply, NOT_IN_CHAT },
		{ "question", on_question, NOT_IN_CHAT },
		{ "answer", on_answer, NOT_IN_CHAT },
		{ "milestone", on_milestone, NOT_OF_A_CHILD },
	};

	for (size_t i = 0; i < COUNT_OF(cards); i++)
		if (text_equal(type, cards[i].type) &&
		    !(cards[i].when == NOT_OF_A_CHILD && pretty->speaker) &&
		    !(cards[i].when == NOT_IN_CHAT && pretty->mode == PRETTY_CHAT))
			cards[i].show(pretty, event);
	remarks_show(event, show_remark, pretty);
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
	int64_t total = view_total_tokens(json_get(usage, "saved") ?: json_get(usage, "usage"));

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
	const char *status = view_call_status(outcome);
	bool is_ok = text_equal(status, "ok");
	bool is_understood = pretty->user_said_no && pretty->mode == PRETTY_CHAT;
	int64_t duration = view_count(outcome, "duration_ms");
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
	if (text.length > 0 && text.data[text.length - 1] != '\n')
		buf_putc(&text, '\n');
	buf_puts(&text, json_get_string_or(outcome, "hint", ""));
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
	int64_t window = view_count(pretty->view.turn.start, "context_window");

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
	if (pretty->mode == PRETTY_CHAT &&
	    view_count(pretty->view.turn.start, "context_window") > 0)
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
	show_other_changes(pretty);
	remarks_show(result, show_remark, pretty);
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
	const struct view_turn *turn = &pretty->view.turn;
	const cJSON *call = json_first(turn->calls);
	const char *model = view_turn_field(turn, NULL, "model");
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
