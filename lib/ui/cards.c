/* The events that the live view shows as a line or a few. */
#include <inttypes.h>

#include "base/text.h"
#include "ui/phrase.h"
#include "ui/pretty_state.h"

enum { TAIL_LINES = 3 };

void end_line_with(struct screen *screen, enum style style, const char *text)
{
	screen_write_clipped(screen, style, text);
	screen_end_line(screen);
}

void show_tail(struct screen *screen, const char *text)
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
	int64_t before = count_of(compaction, "tokens_before");
	int64_t after = count_of(compaction, "tokens_after");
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

/* A no is told by the call's result. */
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

static void on_file_change(struct pretty *pretty, const cJSON *change)
{
	struct screen *screen = begin_line(pretty);
	const char *kind = json_get_string(change, "change");
	AUTO_FREE char *rest = xasprintf(" %s%s", json_get_string_or(change, "path", "?"),
					 text_equal(kind, "create") ? " (new)" :
					 text_equal(kind, "delete") ? " (deleted)" :
								      "");

	screen_printf(screen, STYLE_GREEN, "  +%" PRId64, MAX(count_of(change, "added"), 0));
	screen_printf(screen, STYLE_RED, " -%" PRId64, MAX(count_of(change, "removed"), 0));
	end_line_with(screen, STYLE_PLAIN, rest);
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

	screen_write(screen, passed ? STYLE_GREEN : STYLE_RED,
		     passed ? "check passed: " : "check failed: ");
	end_line_with(screen, STYLE_PLAIN, json_get_string_or(check, "command", "the schema"));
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
	if (is_done && count_of(milestone, "total") > 0)
		buf_printf(&rest, " (%" PRId64 " of %" PRId64 ")", count_of(milestone, "done"),
			   count_of(milestone, "total"));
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

/* Without the output, which would not say whose it is. */
static void on_child_call_end(struct pretty *pretty, const cJSON *outcome)
{
	AUTO_FREE char *text = xasprintf("  %s: %s", json_get_string_or(outcome, "name", "tool"),
					 status_of_call(outcome));

	if (!text_equal(status_of_call(outcome), "ok"))
		end_line_with(begin_line(pretty), STYLE_RED, text);
}

void show_card(struct pretty *pretty, const char *type, const cJSON *event)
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
}
