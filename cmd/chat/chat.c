/* The conversation: its start, what each entry means, and its end. */
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "chat/recap.h"
#include "chat/state.h"
#include "client/old_file.h"
#include "client/slash.h"
#include "store/session_dir.h"
#include "ui/prose.h"

#define TWICE_MS (2 * SECOND_MS)
#define LAST_WORDS_MS SECOND_MS

static void notify(struct chat *chat, enum style style, const char *text)
{
	screen_write(pretty_begin_line(chat->view), style, text);
}

static void leave(struct chat *chat)
{
	chat_end(chat, chat->agent.open_turns > 0 ? EXIT_CANCELLED : EXIT_DONE, NULL);
}

static void run_command(struct chat *chat, const char *text)
{
	struct slash_call call = { .agent = &chat->agent };
	enum slash_outcome outcome = slash_run(&call, text);

	if (outcome == SLASH_EXIT)
		leave(chat);
	if (call.reply.length > 0)
		notify(chat, outcome == SLASH_REFUSED ? STYLE_RED : STYLE_PLAIN, call.reply.data);
	buf_release(&call.reply);
}

static void submit(struct chat *chat, const char *typed)
{
	AUTO_BUF struct buf text = { 0 };
	bool has_paste = keyboard_expand(&chat->editor.keyboard, typed, &text);
	AUTO_JSON cJSON *content = json_from_bytes(text.data, text.length);
	/* "/tmp" may well be an answer. */
	bool is_command = chat->dialogue.prompt && dialogue_is_question(&chat->dialogue) ?
				  slash_find(typed) != NULL :
				  slash_is_command(typed);

	if (chat->dialogue.prompt && !is_command) {
		dialogue_hear(&chat->dialogue, pretty_begin_line(chat->view), json_string(content));
		return;
	}
	if (text_is_blank(json_string(content)))
		return;
	editor_remember(&chat->editor, typed, !has_paste);
	if (is_command) {
		run_command(chat, typed);
	} else if (chat->agent.open_turns == 0) {
		agent_prompt(&chat->agent, NULL, TAKE(content));
	} else {
		agent_steer(&chat->agent, TAKE(content));
		chat->steers_unheard++;
	}
}

static bool is_within_fence(const char *text)
{
	struct fence fence = { 0 };

	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		fence_toggles(&fence, line);
	}
	return fence.mark;
}

/* Where a terminal does not mark a paste, its lines give themselves away by their speed. */
static bool goes_on(struct chat *chat)
{
	struct buf *draft = &chat->draft;

	if (slash_is_command(draft->data))
		return false;
	if (keyboard_is_pouring(&chat->editor.keyboard) || is_within_fence(draft->data))
		return true;
	if (draft->length == 0 || draft->data[draft->length - 1] != '\\')
		return false;
	buf_truncate(draft, draft->length - 1);
	return true;
}

static void on_interrupt(struct chat *chat, bool had_text)
{
	bool is_second = chat->interrupted_at && clock_ms() - chat->interrupted_at < TWICE_MS;

	chat->interrupted_at = clock_ms();
	if (is_second || (!had_text && chat->agent.open_turns == 0))
		chat_end(chat, EXIT_CANCELLED, NULL);
	else if (chat->agent.open_turns > 0)
		agent_cancel(&chat->agent, NULL);
	chat->request_waits = false;
	dialogue_close(&chat->dialogue);
}

static void take_entry(struct chat *chat)
{
	AUTO_BUF struct buf line = { 0 };
	enum entry entry = editor_read(&chat->editor, &line);

	buf_append(&chat->draft, line.data, line.length);
	if (entry == ENTRY_LINE && goes_on(chat)) {
		buf_putc(&chat->draft, '\n');
		return;
	}
	AUTO_FREE char *typed = buf_detach(&chat->draft);

	chat->line_is_stale = false;
	if (entry == ENTRY_LINE || (entry == ENTRY_END && *typed))
		submit(chat, typed);
	else if (entry == ENTRY_INTERRUPT)
		on_interrupt(chat, *typed);
	else if (entry == ENTRY_END && chat->dialogue.prompt)
		dialogue_decline(&chat->dialogue);
	else if (entry != ENTRY_ABANDONED)
		leave(chat);
}

static void greet(struct chat *chat)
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
	AUTO_JSON cJSON *events = agent_recall(agent, agent_session(agent) ?: "", &why);

	if (!events)
		chat_end(chat, (int)error_exit_code(&why), &why);
	recap_show(screen, events);
	pretty_assume(chat->view, agent->context_used,
		      agent->usage.cost_known ? agent->usage.cost_usd : -1);
}

static int open_editor(struct chat *chat, struct error *why)
{
	AUTO_FREE char *state = chat->settings->run.no_session ? NULL : path_user_dir(USER_STATE);

	chat->editor = (struct editor){
		.owner = chat,
		.wait = chat_wait,
		.admit = chat_admit,
		.has_colour = pretty_screen(chat->view)->has_colour,
		.history_path = state ? xasprintf("%s/chat/history", state) : NULL,
	};
	return editor_open(&chat->editor, why);
}

static int converse(struct chat *chat, struct error *why)
{
	const struct chat_settings *settings = chat->settings;

	if (agent_start(&chat->agent, &settings->flags, CHILD_PIPE, why) < 0)
		return -1;
	chat->warnings = WARNINGS(chat->agent.child.process.err_fd);
	while (!chat->agent.ready && !chat->is_over)
		chat_step(chat, false, NEVER);
	if (chat->is_over)
		return 0;
	if (old_files_may_be_read(&settings->run))
		chat->dialogue.workspace = json_get_string(chat->agent.ready, "workspace");
	if (open_editor(chat, why) < 0)
		return -1;
	greet(chat);
	if (settings->prompt.count > 0 && !chat->is_over) {
		notify(chat, STYLE_BOLD, "you> ");
		screen_printf(pretty_screen(chat->view), STYLE_PLAIN, "%s\n",
			      *settings->prompt.items);
		submit(chat, *settings->prompt.items);
	}
	while (!chat->is_over)
		take_entry(chat);
	return 0;
}

/* A turn that is cancelled, and not just cut off, says so in the session. */
static void take_leave(struct chat *chat)
{
	int64_t deadline = clock_ms() + LAST_WORDS_MS;
	struct error ignored;

	interrupt_linger(LAST_WORDS_MS + SECOND_MS);
	agent_cancel(&chat->agent, NULL);
	while (chat->agent.open_turns > 0 && clock_ms() < deadline)
		chat_step(chat, false, deadline);
	agent_stop(&chat->agent);
	const char *session = agent_session(&chat->agent);
	AUTO_FREE char *path = session ? store_path(session, &ignored) : NULL;
	struct screen *screen = pretty_begin_line(chat->view);

	if (path && access(path, F_OK) == 0)
		screen_printf(screen, STYLE_FAINT, "To go on: agent-chat --session %s\n", session);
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
	editor_close(&chat->editor);
	dialogue_close(&chat->dialogue);
	agent_release(&chat->agent);
	warnings_release(&chat->warnings);
	view_close(&chat->view);
	output_release(&chat->output);
	buf_release(&chat->draft);
	close_fd(&chat->signal_fd);
}

int chat_hold(const struct chat_settings *settings)
{
	AUTO(chat_release)
	struct chat chat = { .settings = settings,
			     .output = output_to_fd(STDOUT_FILENO, "the terminal"),
			     .dialogue.agent = &chat.agent,
			     .signal_fd = watch_window() };
	struct error why;

	chat.view = pretty_view(&chat.output, PRETTY_CHAT);
	if (settings->shows_thinking)
		pretty_unfold_reasoning(chat.view);
	if (converse(&chat, &why) < 0)
		chat_end(&chat, (int)error_exit_code(&why), &why);
	take_leave(&chat);
	/* A terminal that hangs up may be seen to end before its signal is looked at. */
	if (interrupt_check(&why) < 0)
		return (int)error_exit_code(&why);
	if (*chat.failure.text)
		log_warn("%s", chat.failure.text);
	return chat.exit_code;
}
