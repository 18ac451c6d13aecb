/*
 * The line editor is always reading a line, and calls wait_for_key whenever it lacks a key. That is
 * where events are shown. During a turn the input line is hidden until something is typed.
 */
#include "chat/chat.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/random.h"
#include "base/text.h"
#include "chat/line_editor.h"
#include "chat/question.h"
#include "chat/recap.h"
#include "chat/warnings.h"
#include "client/old_file.h"
#include "client/slash.h"
#include "event/result.h"
#include "store/session_dir.h"
#include "ui/pretty.h"
#include "ui/prose.h"

#define DOUBLE_INTERRUPT_MS (2 * SECOND_MS)
#define CANCEL_WAIT_MS SECOND_MS

struct chat {
	const struct chat_settings *settings;
	struct agent agent;
	struct child_warnings warnings;
	struct output output;
	struct view *view;
	struct line_editor editor;
	struct question_prompt question;
	int signal_fd; /* for SIGWINCH and SIGCONT */

	struct buf draft;      /* the lines so far of a message that goes on, with their newlines */
	bool request_waits;    /* to be shown, once the user has finished typing */
	bool line_is_stale;    /* it answers a request that has been closed */
	size_t steers_pending; /* sent, and not yet passed to the model */
	int64_t interrupted_at;

	bool is_over;
	int exit_code;
	struct error failure; /* why it is over; its text is empty if there is nothing to report */
};

/* Only the first reason counts. `why` may be NULL. */
static void end_chat(struct chat *chat, int exit_code, const struct error *why)
{
	if (chat->is_over)
		return;
	chat->is_over = true;
	chat->exit_code = exit_code;
	if (why)
		chat->failure = *why;
}

static void fail(struct chat *chat, const struct error *why)
{
	end_chat(chat, (int)error_exit_code(why), why);
}

static bool is_writing(const struct chat *chat)
{
	return chat->draft.length > 0 ||
	       (chat->editor.line && !line_editor_is_empty(&chat->editor));
}

/* NULL while the input line is hidden. */
static const char *choose_prompt(const struct chat *chat, bool has_key)
{
	if (!chat->editor.line || chat->is_over)
		return NULL;
	if (chat->draft.length > 0)
		return "...> ";
	if (chat->question.prompt)
		return chat->question.prompt;
	if (chat->agent.open_turns == 0)
		return "you> ";
	return has_key || is_writing(chat) ? "steer> " : NULL;
}

/* Finished rows go above the line that is being edited. Returns when to paint again. */
static int64_t paint(struct chat *chat, const char *prompt)
{
	struct screen *screen = pretty_screen(chat->view);
	int64_t next_frame = prompt ? NEVER : view_idle(chat->view);
	struct error why;

	if (prompt)
		view_hide(chat->view);
	/* A terminal that cannot erase would show the line again after every word. */
	if (!screen->is_live && prompt && prompt == chat->editor.prompt && is_writing(chat))
		return NEVER;
	if (!screen->is_live && prompt)
		screen_end_line(screen);
	if (chat->output.pending.length > 0 || prompt != chat->editor.prompt) {
		line_editor_hide(&chat->editor);
		output_flush(&chat->output);
		if (prompt)
			line_editor_show(&chat->editor, prompt);
	}
	if (output_check(&chat->output, &why) < 0)
		fail(chat, &why);
	return next_frame;
}

static void on_result(struct chat *chat, const cJSON *result)
{
	int exit_code = result_exit_code(result);
	struct error why;

	result_error(result, &why);
	if (!chat->agent.ready) {
		end_chat(chat, exit_code, &why);
		return;
	}
	view_event(chat->view, &chat->agent.child.output.current);
	if (exit_code == EXIT_CANCELLED)
		chat->steers_pending = 0;
	if (chat->steers_pending > 0 && chat->agent.open_turns == 0)
		screen_write(pretty_begin_line(chat->view), STYLE_YELLOW,
			     "What you typed came too late, and goes with your next message.\n");
	if (why.fault == FAULT_PROTECTED_FILE_CHANGED)
		end_chat(chat, exit_code, NULL);
}

static void on_event(struct chat *chat, const struct event *event)
{
	bool is_result = event_is(event, "result");
	bool is_request = event_is(event, "permission_request") || event_is(event, "question");

	if (is_result || event_is(event, "ready")) {
		warnings_read(&chat->warnings);
		warnings_show(&chat->warnings, chat->view, is_result ? event->json : NULL);
	}
	if (is_request || !chat->agent.request) {
		chat->line_is_stale = chat->line_is_stale || chat->question.prompt;
		chat->request_waits = is_request;
		question_close(&chat->question);
	}
	if (is_request && is_writing(chat))
		screen_write(pretty_begin_line(chat->view), STYLE_YELLOW,
			     "The model waits for you; finish this line first.\n");
	if (json_member_is(event->json, "purpose", "steer") && chat->steers_pending > 0)
		chat->steers_pending--;
	if (is_result)
		on_result(chat, event->json);
	else
		view_event(chat->view, event);
}

static void on_signal(struct chat *chat)
{
	struct signalfd_siginfo signal;
	struct screen *screen = pretty_screen(chat->view);

	if (read(chat->signal_fd, &signal, sizeof signal) != sizeof signal)
		return;
	screen_measure(screen);
	if (!chat->editor.line)
		return;
	line_editor_resize(&chat->editor);
	if (signal.ssi_signo == SIGCONT)
		line_editor_resume(&chat->editor);
}

/* Brings the terminal up to date, waits once, and shows what has come. Returns whether there are
 * keys to read; they are only looked for if `takes_keys`. */
static bool poll_once(struct chat *chat, bool takes_keys, int64_t deadline)
{
	enum { KEYS = EVENT_CHILD_FDS, WARNINGS, SIGNALS, COUNT };
	struct pollfd fds[COUNT] = { [KEYS] = { takes_keys ? STDIN_FILENO : -1, POLLIN },
				     [WARNINGS] = warnings_poll(&chat->warnings),
				     [SIGNALS] = { chat->signal_fd, POLLIN } };
	int64_t next_frame = paint(chat, choose_prompt(chat, false));
	struct error why;
	int got;

	if (takes_keys && chat->is_over)
		return false;
	event_child_poll(&chat->agent.child, fds);
	deadline = MIN(deadline, MIN(next_frame, chat->warnings.due));
	if (interrupt_poll(fds, COUNT, deadline, &why) < 0) {
		fail(chat, &why);
		return false;
	}
	if (fds[SIGNALS].revents)
		on_signal(chat);
	if (fds[WARNINGS].revents)
		warnings_read(&chat->warnings);
	event_child_pump(&chat->agent.child, fds);
	while ((got = agent_next(&chat->agent, &why)) > 0)
		on_event(chat, &chat->agent.child.output.current);
	if (got < 0)
		fail(chat, &why);
	if (got < 0 || chat->warnings.due <= clock_ms())
		warnings_show(&chat->warnings, chat->view, NULL);
	return fds[KEYS].revents != 0;
}

/* Keys typed ahead are discarded, or a stray "y" could approve a call that the user has not seen.
 */
static void open_request(struct chat *chat)
{
	chat->request_waits = false;
	keyboard_discard(&chat->editor.keyboard);
	question_open(&chat->question, pretty_begin_line(chat->view));
}

static bool wait_for_key(void *owner)
{
	struct chat *chat = owner;

	for (bool has_keys = false; !chat->is_over && !chat->line_is_stale;) {
		if (chat->request_waits && !is_writing(chat))
			open_request(chat);
		else if (has_keys)
			return true;
		has_keys = poll_once(chat, true, NEVER);
	}
	return false;
}

static bool accept_key(void *owner, wchar_t key)
{
	struct chat *chat = owner;

	if (key == L'\r' && !choose_prompt(chat, false))
		return false;
	paint(chat, choose_prompt(chat, true));
	return true;
}

static void notify(struct chat *chat, enum style style, const char *text)
{
	screen_write(pretty_begin_line(chat->view), style, text);
}

static void request_exit(struct chat *chat)
{
	end_chat(chat, chat->agent.open_turns > 0 ? EXIT_CANCELLED : EXIT_DONE, NULL);
}

static void show_patch(struct screen *screen, char *patch)
{
	while (patch && *patch) {
		const char *line = strsep(&patch, "\n");

		screen_printf(screen,
			      text_after(line, "diff ") ? STYLE_BOLD :
			      *line == '+'		? STYLE_GREEN :
			      *line == '-'		? STYLE_RED :
			      *line == '@'		? STYLE_CYAN :
							  STYLE_PLAIN,
			      "%s\n", line);
	}
}

/* Returns once agent-run is ready, or the chat is over. */
static void start_agent(struct chat *chat, const struct run_settings *run)
{
	AUTO_STRINGS struct strings flags = { 0 };
	struct error why;

	run_settings_to_flags(run, 0, &flags);
	if (agent_start(&chat->agent, &flags, CHILD_PIPE, &why) < 0) {
		fail(chat, &why);
		return;
	}
	chat->warnings = WARNINGS(chat->agent.child.process.err_fd);
	while (!chat->agent.ready && !chat->is_over)
		poll_once(chat, false, NEVER);
	if (old_file_may_read(run))
		chat->question.workspace = json_get_string(chat->agent.ready, "workspace");
}

/* Says nothing unless the session is stored. */
static void show_how_to_resume(struct chat *chat, const char *purpose)
{
	const char *session = agent_session(&chat->agent);
	AUTO_FREE char *path = session ? store_path(session, &(struct error){ 0 }) : NULL;
	struct screen *screen = pretty_begin_line(chat->view);

	if (path && access(path, F_OK) == 0)
		screen_printf(screen, STYLE_FAINT, "%s: agent-chat --session %s\n", purpose,
			      session);
}

static void start_new_session(struct chat *chat)
{
	struct run_settings run = chat->settings->run;
	/* agent-run would overwrite the first session's trace. */
	AUTO_FREE char *trace = run.trace ? xasprintf("%s.%s", run.trace, random_id().text) : NULL;

	run.trace = trace;
	run.session = NULL;
	run.continues = false;
	show_how_to_resume(chat, "To go back");
	warnings_show(&chat->warnings, chat->view, NULL);
	warnings_release(&chat->warnings);
	agent_reset(&chat->agent);
	chat->question.workspace = NULL;
	chat->steers_pending = 0;
	pretty_assume(chat->view, 0, -1);
	start_agent(chat, &run);
	if (!chat->is_over)
		notify(chat, STYLE_PLAIN, "This is a new conversation.\n");
}

static void run_command(struct chat *chat, const char *text)
{
	struct slash_call call = { .agent = &chat->agent };
	enum slash_outcome outcome = slash_run(&call, text);

	if (outcome == SLASH_EXIT)
		request_exit(chat);
	if (outcome == SLASH_NEW)
		start_new_session(chat);
	if (call.reply_is_patch && outcome == SLASH_DONE)
		show_patch(pretty_begin_line(chat->view), call.reply.data);
	else if (call.reply.length > 0)
		notify(chat, outcome == SLASH_REFUSED ? STYLE_RED : STYLE_PLAIN, call.reply.data);
	buf_release(&call.reply);
}

static void submit(struct chat *chat, const char *typed)
{
	AUTO_BUF struct buf text = { 0 };
	bool has_paste = keyboard_expand(&chat->editor.keyboard, typed, &text);
	AUTO_JSON cJSON *content = json_from_bytes(text.data, text.length);
	/* An answer may be a path such as "/tmp", so there only a known command counts as one. */
	bool is_command = chat->question.prompt && question_is_ask_user(&chat->question) ?
				  slash_find(typed) != NULL :
				  slash_is_command(typed);

	if (chat->question.prompt && !is_command) {
		question_answer(&chat->question, pretty_begin_line(chat->view),
				json_string(content));
		return;
	}
	if (text_is_blank(json_string(content)))
		return;
	line_editor_add_history(&chat->editor, typed, !has_paste);
	if (is_command) {
		run_command(chat, typed);
	} else if (chat->agent.open_turns == 0) {
		agent_prompt(&chat->agent, NULL, TAKE(content));
	} else {
		agent_steer(&chat->agent, TAKE(content));
		chat->steers_pending++;
	}
}

static bool is_in_code_block(const char *text)
{
	struct fence fence = { 0 };

	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		fence_toggles(&fence, line);
	}
	return fence.mark;
}

/* In a terminal without bracketed paste, a paste is recognised by how fast its next line comes. */
static bool draft_continues(struct chat *chat)
{
	struct buf *draft = &chat->draft;

	if (slash_is_command(draft->data))
		return false;
	if (keyboard_has_burst(&chat->editor.keyboard) || is_in_code_block(draft->data))
		return true;
	if (draft->length == 0 || draft->data[draft->length - 1] != '\\')
		return false;
	buf_truncate(draft, draft->length - 1);
	return true;
}

static void on_interrupt(struct chat *chat, bool had_text)
{
	bool is_second =
		chat->interrupted_at && clock_ms() - chat->interrupted_at < DOUBLE_INTERRUPT_MS;

	chat->interrupted_at = clock_ms();
	if (is_second || (!had_text && chat->agent.open_turns == 0))
		end_chat(chat, EXIT_CANCELLED, NULL);
	else if (chat->agent.open_turns > 0)
		agent_cancel(&chat->agent, NULL);
	chat->request_waits = false;
	question_close(&chat->question);
}

static void read_input(struct chat *chat)
{
	AUTO_BUF struct buf line = { 0 };
	enum input_kind input = line_editor_read(&chat->editor, &line);

	buf_append(&chat->draft, line.data, line.length);
	if (input == INPUT_LINE && draft_continues(chat)) {
		buf_putc(&chat->draft, '\n');
		return;
	}
	AUTO_FREE char *typed = buf_detach(&chat->draft);

	chat->line_is_stale = false;
	if (input == INPUT_LINE || (input == INPUT_END && *typed))
		submit(chat, typed);
	else if (input == INPUT_INTERRUPT)
		on_interrupt(chat, *typed);
	else if (input == INPUT_END && chat->question.prompt)
		question_decline(&chat->question);
	else if (input != INPUT_ABANDONED)
		request_exit(chat);
}

static void show_banner(struct chat *chat)
{
	struct agent *agent = &chat->agent;
	const struct run_settings *run = &chat->settings->run;
	struct screen *screen = pretty_begin_line(chat->view);
	struct error why;

	screen_write(screen, STYLE_BOLD, agent_model(agent) ?: "");
	screen_printf(screen, STYLE_FAINT, ", sandbox: %s. /help lists the commands.\n\n",
		      json_get_string_or(json_get(agent->ready, "sandbox"), "mode", "none"));
	if (!run->session && !run->continues)
		return;
	AUTO_JSON cJSON *events = agent_load_session(agent, agent_session(agent) ?: "", &why);

	if (!events)
		fail(chat, &why);
	recap_show(screen, events);
	pretty_assume(chat->view, agent->context_used,
		      agent->usage.cost_known ? agent->usage.cost_usd : -1);
}

static int open_editor(struct chat *chat, struct error *why)
{
	AUTO_FREE char *state = chat->settings->run.no_session ? NULL : path_user_dir(USER_STATE);

	chat->editor = (struct line_editor){
		.owner = chat,
		.wait = wait_for_key,
		.accept_key = accept_key,
		.has_colour = pretty_screen(chat->view)->has_colour,
		.history_path = state ? path_join(state, "chat/history") : NULL,
	};
	return line_editor_open(&chat->editor, why);
}

static int run_loop(struct chat *chat, struct error *why)
{
	const struct chat_settings *settings = chat->settings;

	start_agent(chat, &settings->run);
	if (chat->is_over)
		return 0;
	if (open_editor(chat, why) < 0)
		return -1;
	show_banner(chat);
	if (settings->prompt.count > 0 && !chat->is_over) {
		notify(chat, STYLE_BOLD, "you> ");
		screen_printf(pretty_screen(chat->view), STYLE_PLAIN, "%s\n",
			      *settings->prompt.items);
		submit(chat, *settings->prompt.items);
	}
	while (!chat->is_over)
		read_input(chat);
	return 0;
}

/* Cancels the turn before agent-run is stopped, so that the session records it as cancelled. */
static void shut_down(struct chat *chat)
{
	int64_t deadline = clock_ms() + CANCEL_WAIT_MS;

	interrupt_linger(CANCEL_WAIT_MS + SECOND_MS);
	agent_cancel(&chat->agent, NULL);
	while (chat->agent.open_turns > 0 && clock_ms() < deadline)
		poll_once(chat, false, deadline);
	agent_stop(&chat->agent);
	show_how_to_resume(chat, "To go on");
	view_hide(chat->view);
	output_flush(&chat->output);
}

static int watch_window(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGWINCH);
	sigaddset(&signals, SIGCONT);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void chat_release(struct chat *chat)
{
	line_editor_close(&chat->editor);
	question_close(&chat->question);
	agent_release(&chat->agent);
	warnings_release(&chat->warnings);
	view_close(&chat->view);
	output_release(&chat->output);
	buf_release(&chat->draft);
	close_fd(&chat->signal_fd);
}

int chat_run(const struct chat_settings *settings)
{
	AUTO(chat_release)
	struct chat chat = { .settings = settings,
			     .output = output_to_fd(STDOUT_FILENO, "the terminal"),
			     .question.agent = &chat.agent,
			     .signal_fd = watch_window() };
	struct error why;

	chat.view = pretty_view(&chat.output, PRETTY_CHAT);
	if (settings->shows_thinking)
		pretty_unfold_reasoning(chat.view);
	if (run_loop(&chat, &why) < 0)
		fail(&chat, &why);
	shut_down(&chat);
	/* A terminal that hangs up may be seen to end before its signal is looked at. */
	if (interrupt_check(&why) < 0)
		return (int)error_exit_code(&why);
	if (*chat.failure.text)
		log_warn("%s", chat.failure.text);
	return chat.exit_code;
}
