/* Waiting for events and keys, and sharing the terminal between them. */
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "chat/state.h"
#include "event/result.h"

void chat_end(struct chat *chat, int exit_code, const struct error *why)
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
	chat_end(chat, (int)error_exit_code(why), why);
}

static bool is_writing(const struct chat *chat)
{
	return chat->draft.length > 0 || (chat->editor.line && !editor_is_empty(&chat->editor));
}

/* NULL while the line stays down. */
static const char *choose_prompt(const struct chat *chat, bool has_key)
{
	if (!chat->editor.line || chat->is_over)
		return NULL;
	if (chat->draft.length > 0)
		return "...> ";
	if (chat->dialogue.prompt)
		return chat->dialogue.prompt;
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
		editor_hide(&chat->editor);
		output_flush(&chat->output);
		if (prompt)
			editor_show(&chat->editor, prompt);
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
		chat_end(chat, exit_code, &why);
		return;
	}
	view_event(chat->view, &chat->agent.child.output.current);
	if (exit_code == EXIT_CANCELLED)
		chat->steers_unheard = 0;
	if (chat->steers_unheard > 0 && chat->agent.open_turns == 0)
		screen_write(pretty_begin_line(chat->view), STYLE_YELLOW,
			     "What you typed came too late, and goes with your next message.\n");
	if (why.fault == FAULT_PROTECTED_FILE_CHANGED)
		chat_end(chat, exit_code, NULL);
}

static void on_event(struct chat *chat, const struct event *event)
{
	bool is_result = event_is(event, "result");
	bool is_request = event_is(event, "permission_request") || event_is(event, "question");

	if (is_result || event_is(event, "ready")) {
		warnings_gather(&chat->warnings);
		warnings_show(&chat->warnings, chat->view, is_result ? event->json : NULL);
	}
	if (is_request || !chat->agent.request) {
		chat->line_is_stale = chat->line_is_stale || chat->dialogue.prompt;
		chat->request_waits = is_request;
		dialogue_close(&chat->dialogue);
	}
	if (is_request && is_writing(chat))
		screen_write(pretty_begin_line(chat->view), STYLE_YELLOW,
			     "The model waits for you; finish this line first.\n");
	if (json_member_is(event->json, "purpose", "steer") && chat->steers_unheard > 0)
		chat->steers_unheard--;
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
	editor_resize(&chat->editor);
	if (signal.ssi_signo == SIGCONT)
		editor_resume(&chat->editor);
}

bool chat_step(struct chat *chat, bool takes_keys, int64_t deadline)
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
		warnings_gather(&chat->warnings);
	event_child_pump(&chat->agent.child, fds);
	while ((got = agent_next(&chat->agent, &why)) > 0)
		on_event(chat, &chat->agent.child.output.current);
	if (got < 0)
		fail(chat, &why);
	if (got < 0 || chat->warnings.due <= clock_ms())
		warnings_show(&chat->warnings, chat->view, NULL);
	return fds[KEYS].revents != 0;
}

/* No key that was pressed before a request was on the screen may answer it. */
static void open_request(struct chat *chat)
{
	chat->request_waits = false;
	keyboard_discard(&chat->editor.keyboard);
	dialogue_open(&chat->dialogue, pretty_begin_line(chat->view));
}

bool chat_wait(void *owner)
{
	struct chat *chat = owner;

	for (bool has_keys = false; !chat->is_over && !chat->line_is_stale;) {
		if (chat->request_waits && !is_writing(chat))
			open_request(chat);
		else if (has_keys)
			return true;
		has_keys = chat_step(chat, true, NEVER);
	}
	return false;
}

bool chat_admit(void *owner, wchar_t key)
{
	struct chat *chat = owner;

	if (key == L'\r' && !choose_prompt(chat, false))
		return false;
	paint(chat, choose_prompt(chat, true));
	return true;
}
