/* shell: named sessions that keep their state between calls. They end with the worker. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "common/tool.h"
#include "session.h"

#define IDLE_MS (15 * MINUTE_MS)
enum { SESSIONS_MAX = 16, NAME_BYTES_MAX = 64, WAIT_SECONDS = 2, WAIT_UNTIL_SECONDS = 60 };
/* Long enough to hear of a command that is not found. */
#define START_MS 300

static struct shell_session *sessions[SESSIONS_MAX];

/* Models write "" for an argument that they mean to leave out. */
static const char *argument(const struct tool *tool, const char *name)
{
	const char *value = json_get_string(tool->arguments, name);

	return value && *value ? value : NULL;
}

static const char *session_name(const struct tool *tool)
{
	return argument(tool, "session") ?: "main";
}

/* The host sets time_limit in each call, and past it kills the worker with all its sessions. */
static int64_t deadline_of(const struct tool *tool)
{
	double wait = json_double(json_get(tool->arguments, "wait"),
				  argument(tool, "until") ? WAIT_UNTIL_SECONDS : WAIT_SECONDS);
	double limit = json_double(json_get(tool->arguments, "time_limit"), 0);

	return clock_ms() + (int64_t)(MIN(wait, limit) * SECOND_MS);
}

static struct shell_session **find(const char *name)
{
	for (size_t i = 0; i < SESSIONS_MAX; i++)
		if (sessions[i] && text_equal(sessions[i]->name, name))
			return &sessions[i];
	return NULL;
}

static bool is_running(struct shell_session *session)
{
	AUTO_BUF struct buf unused = { 0 };

	return session && session_describe(session, &unused);
}

/* An empty slot, or else the slot of a session that has ended. */
static struct shell_session **find_free_slot(void)
{
	for (size_t i = 0; i < SESSIONS_MAX; i++)
		if (!sessions[i])
			return &sessions[i];
	for (size_t i = 0; i < SESSIONS_MAX; i++)
		if (!is_running(sessions[i]))
			return &sessions[i];
	return NULL;
}

/* Replies with the new output. A session that has ended is forgotten once that has been said. */
static void report(struct tool *tool, struct shell_session **slot)
{
	AUTO_BUF struct buf state = { 0 };
	bool is_last = session_take(*slot, &tool->reply);

	if (!is_last) {
		if (tool->reply.length == 0)
			tool_note(tool, "%s is running; no new output", (*slot)->name);
		return;
	}
	session_describe(*slot, &state);
	tool_note(tool, "%s %s", (*slot)->name, state.data);
	session_release(TAKE(*slot));
}

static int start(struct tool *tool, struct error *why)
{
	const char *name = session_name(tool), *command = argument(tool, "command");
	const char *idle = getenv("AGENT_SHELL_IDLE");
	int64_t idle_ms = idle ? duration_parse(idle) : IDLE_MS;
	struct shell_session **slot = find(name) ?: find_free_slot();

	if (idle_ms <= 0)
		return error_set(why, FAULT_BAD_CONFIG,
				 "the user must set AGENT_SHELL_IDLE to a duration, such as 15m");
	if (strlen(name) > NAME_BYTES_MAX || json_has_nul(name) || json_has_nul(command ?: ""))
		return error_set(why, FAULT_BAD_INPUT,
				 "a name has at most %d bytes, and neither it nor a command a NUL",
				 NAME_BYTES_MAX);
	if (!slot)
		return error_set(why, FAULT_BAD_INPUT, "%d sessions are running; close one first",
				 SESSIONS_MAX);
	if (is_running(*slot))
		return error_set(why, FAULT_BAD_INPUT,
				 "%s is running already; use it, or give another `session`", name);
	if (*slot)
		session_release(TAKE(*slot));
	if (!(*slot = session_start(name, command, idle_ms, why)))
		return -1;
	session_wait(*slot, NULL, clock_ms() + (command ? START_MS : 0));
	report(tool, slot);
	return 0;
}

static int list(struct tool *tool)
{
	for (size_t i = 0; i < SESSIONS_MAX; i++) {
		if (!sessions[i])
			continue;
		buf_printf(&tool->reply, "%s (%.*s) ", sessions[i]->name,
			   (int)MIN(strcspn(sessions[i]->command, "\n"), 200),
			   sessions[i]->command);
		session_describe(sessions[i], &tool->reply);
		buf_putc(&tool->reply, '\n');
	}
	if (tool->reply.length == 0)
		tool_note(tool, "no sessions");
	return 0;
}

static int send_input(const struct tool *tool, struct shell_session *session, int64_t deadline,
		      struct error *why)
{
	AUTO_BUF struct buf input = { 0 };
	bool is_last = json_get_bool(tool->arguments, "eof");

	tool_get_bytes(tool, "input", &input);
	if (input.length > 0 ? input.data[input.length - 1] != '\n' : !is_last)
		buf_putc(&input, '\n');
	if (session_write(session, &input, MAX(deadline, clock_ms() + SECOND_MS), why) < 0)
		return -1;
	if (is_last)
		close_fd(&session->child.in_fd);
	return 0;
}

static int write_and_read(struct tool *tool, struct shell_session **slot, struct error *why)
{
	const char *until = argument(tool, "until");
	int64_t deadline = deadline_of(tool);
	bool writes = text_equal(tool->call->tool, "shell_write");
	int status = writes ? send_input(tool, *slot, deadline, why) : 0;
	bool is_late = status == 0 && !session_wait(*slot, until, deadline);

	report(tool, slot);
	if (until && is_late)
		tool_note(tool, "the text of `until` has not appeared yet");
	return status;
}

static int shell(struct tool *tool, struct error *why)
{
	const char *action = tool->call->tool;
	struct shell_session **slot = find(session_name(tool));

	if (text_equal(action, "shell_start"))
		return start(tool, why);
	if (text_equal(action, "shell_list"))
		return list(tool);
	if (!slot)
		return error_set(why, FAULT_BAD_INPUT,
				 "there is no session %.64s; shell_start makes one, "
				 "and a check or a cancelled call ends them all",
				 session_name(tool));
	if (!text_equal(action, "shell_close"))
		return write_and_read(tool, slot, why);
	session_stop(*slot);
	session_take(*slot, &tool->reply);
	tool_note(tool, "%s is closed", (*slot)->name);
	session_release(TAKE(*slot));
	return 0;
}

TOOL_PLUGIN(shell);
