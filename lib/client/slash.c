#include "client/slash.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "store/session_dir.h"

#define BLANKS " \t\r\n"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

static enum slash_outcome show_help(struct slash_call *call, const char *argument)
{
	(void)argument;
	for (const struct slash_command *command = slash_commands; command->name; command++) {
		AUTO_FREE char *form = xasprintf("/%s %s", command->name, command->hint ?: "");

		buf_printf(&call->reply, "%-16s %s\n", form, command->help);
	}
	return SLASH_DONE;
}

static enum slash_outcome choose_model(struct slash_call *call, const char *name)
{
	const char *current = agent_model(call->agent) ?: "";
	int provider = (int)strcspn(current, "/");
	AUTO_FREE char *id =
		strchr(name, '/') ? xstrdup(name) : xasprintf("%.*s/%s", provider, current, name);
	struct error why;

	if (name[strcspn(name, BLANKS)] || (*name && name[strlen(name) - 1] == '/')) {
		buf_puts(&call->reply, "Give one name, as NAME or PROVIDER/NAME.\n");
		return SLASH_REFUSED;
	}
	if (*name && agent_set_option(call->agent, "model", id, &why) < 0) {
		buf_printf(&call->reply, "%s\n", why.text);
		return SLASH_REFUSED;
	}
	buf_printf(&call->reply, *name ? "The next turn uses %s.\n" : "The model is %s.\n",
		   *name ? id : current);
	return SLASH_DONE;
}

static enum slash_outcome show_todo(struct slash_call *call, const char *argument)
{
	(void)argument;
	JSON_EACH(item, call->agent->todo) {
		const char *status = json_get_string(item, "status");

		buf_printf(&call->reply, "[%c] %s\n",
			   text_equal(status, "completed")   ? 'x' :
			   text_equal(status, "in_progress") ? '>' :
							       ' ',
			   json_get_string_or(item, "text", ""));
	}
	if (!json_first(call->agent->todo))
		buf_puts(&call->reply, "The model has no plan.\n");
	return SLASH_DONE;
}

static enum slash_outcome show_context(struct slash_call *call, const char *argument)
{
	int64_t used = call->agent->context_used, window = call->agent->context_window;

	(void)argument;
	if (window > 0)
		buf_printf(&call->reply, "context    %" PRId64 " of %" PRId64 " tokens (%.0f%%)\n",
			   used, window, 100.0 * (double)used / (double)window);
	else
		buf_printf(&call->reply, "context    %" PRId64 " tokens; the window is not known\n",
			   used);
	return SLASH_DONE;
}

static enum slash_outcome show_session(struct slash_call *call, const char *argument)
{
	const char *id = agent_session(call->agent) ?: "";
	struct error ignored;
	AUTO_FREE char *path = store_path(id, &ignored);

	(void)argument;
	buf_printf(&call->reply, "session    %s\nfile       %s\n", id,
		   path && access(path, F_OK) == 0 ? path : "none");
	return SLASH_DONE;
}

static void describe_usage(struct buf *out, const struct usage *usage)
{
	if (!usage->known)
		return;
	buf_printf(out, "tokens     %" PRId64 " in (%" PRId64 " cached), %" PRId64 " out\n",
		   usage_tokens(usage) - usage->output, usage->cache_read, usage->output);
	if (usage->cost_known)
		buf_printf(out, "cost       $%.4f\n", usage->cost_usd);
}

static enum slash_outcome show_status(struct slash_call *call, const char *argument)
{
	const struct agent *agent = call->agent;
	const cJSON *sandbox = json_get(agent->ready, "sandbox");
	struct buf *out = &call->reply;

	buf_printf(out, "model      %s\nworkspace  %s\nsandbox    %s (%s)\n",
		   agent_model(agent) ?: "", json_get_string_or(agent->ready, "workspace", ""),
		   json_get_string_or(sandbox, "mode", ""),
		   json_get_string_or(sandbox, "tier", ""));
	JSON_EACH(gap, json_get(sandbox, "gaps"))
		buf_printf(out, "lacks      %s\n", json_string(gap) ?: "");
	buf_printf(out, "tools      %d\nsession    %s\n",
		   cJSON_GetArraySize(json_get(agent->ready, "tools")), agent_session(agent) ?: "");
	show_context(call, argument);
	describe_usage(out, &agent->usage);
	if (agent->open_turns > 0)
		buf_printf(out, "turns      1 running, %zu queued\n", agent->open_turns - 1);
	return SLASH_DONE;
}

/* The tools are named mcp__SERVER__TOOL, and those of one server come together. */
static enum slash_outcome show_mcp(struct slash_call *call, const char *argument)
{
	const char *previous = NULL;

	(void)argument;
	JSON_EACH(tool, json_get(call->agent->ready, "tools")) {
		const char *server = text_after(json_string(tool) ?: "", "mcp__");
		const char *end = server ? strstr(server, "__") : NULL;

		if (!end)
			continue;
		if (previous && strncmp(previous, server, (size_t)(end + 2 - server)) == 0)
			buf_printf(&call->reply, ", %s", end + 2);
		else
			buf_printf(&call->reply, "%s%.*s: %s", previous ? "\n" : "",
				   (int)(end - server), server, end + 2);
		previous = server;
	}
	buf_puts(&call->reply, previous ? "\n" : "No MCP server offers a tool.\n");
	return SLASH_DONE;
}

static bool refuse_during_turn(struct slash_call *call)
{
	if (call->agent->open_turns > 0)
		buf_puts(&call->reply, "A turn is running; wait for it, or /cancel it.\n");
	return call->agent->open_turns > 0;
}

typedef bool turn_action(struct undo *undo, const cJSON *ready, bool has_flag, struct buf *reply);

static enum slash_outcome act_on_turn(struct slash_call *call, const char *argument,
				      const char *flag, turn_action *action)
{
	struct agent *agent = call->agent;

	if (*argument && !text_equal(argument, flag))
		buf_printf(&call->reply, "Only %s may follow this command.\n", flag);
	else if (!refuse_during_turn(call) &&
		 action(&agent->undo, agent->ready, *argument, &call->reply))
		return SLASH_DONE;
	return SLASH_REFUSED;
}

static enum slash_outcome show_diff(struct slash_call *call, const char *argument)
{
	call->reply_is_patch = !*argument;
	return act_on_turn(call, argument, "--stat", undo_show_diff);
}

static enum slash_outcome undo(struct slash_call *call, const char *argument)
{
	return act_on_turn(call, argument, "--force", undo_revert);
}

static enum slash_outcome redo(struct slash_call *call, const char *argument)
{
	return act_on_turn(call, argument, "--force", undo_redo);
}

static enum slash_outcome compact(struct slash_call *call, const char *argument)
{
	(void)argument;
	agent_compact(call->agent, NULL);
	return SLASH_TURN;
}

static enum slash_outcome cancel(struct slash_call *call, const char *argument)
{
	(void)argument;
	if (call->agent->open_turns == 0)
		buf_puts(&call->reply, "Nothing is running.\n");
	else
		agent_cancel(call->agent, NULL);
	return SLASH_DONE;
}

static enum slash_outcome start_over(struct slash_call *call, const char *argument)
{
	(void)argument;
	return refuse_during_turn(call) ? SLASH_REFUSED : SLASH_NEW;
}

static enum slash_outcome leave(struct slash_call *call, const char *argument)
{
	(void)call;
	(void)argument;
	return SLASH_EXIT;
}

const struct slash_command slash_commands[] = {
	{ "help", NULL, "list these commands", show_help },
	{ "model", "[NAME]", "show the model, or change it", choose_model },
	{ "todo", NULL, "show the model's plan", show_todo },
	{ "context", NULL, "show how full the context window is", show_context },
	{ "session", NULL, "show the session's id and file", show_session },
	{ "status", NULL, "show the model, sandbox, tokens and cost", show_status },
	{ "mcp", NULL, "list the MCP servers and their tools", show_mcp },
	{ "diff", "[--stat]", "show the changes that /undo would revert", show_diff },
	{ "undo", "[--force]", "revert the latest turn that changed files", undo },
	{ "redo", "[--force]", "bring back what /undo reverted", redo },
	{ "compact", NULL, "replace the earlier steps with a summary", compact },
	{ "cancel", NULL, "end the turn, and those that are queued", cancel },
	{ "new", NULL, "start a new conversation", start_over },
	{ "exit", NULL, "end the conversation", leave },
	{ "quit", NULL, "the same as /exit", leave },
	{ 0 },
};

const struct slash_command *slash_find(const char *text)
{
	const char *name = text_after(text, "/") ?: "";
	size_t length = strcspn(name, BLANKS);

	for (const struct slash_command *command = slash_commands; command->name; command++)
		if (strlen(command->name) == length && text_after(name, command->name))
			return command;
	return NULL;
}

/* A lone word is taken for a mistyped command, but "/tmp is full" is a sentence. */
bool slash_is_command(const char *text)
{
	const char *name = text_after(text, "/");

	return name && (slash_find(text) || text_is_blank(name + strspn(name, LETTERS)));
}

enum slash_outcome slash_run(struct slash_call *call, const char *text)
{
	if (!slash_is_command(text))
		return SLASH_NONE;
	const struct slash_command *command = slash_find(text);
	size_t length = strcspn(text, BLANKS);
	AUTO_FREE char *argument = xstrdup(text + length + strspn(text + length, BLANKS));

	for (size_t end = strlen(argument); end > 0 && strchr(BLANKS, argument[end - 1]);)
		argument[--end] = '\0';
	buf_puts(&call->reply, "");
	if (command && (command->hint || !*argument))
		return command->run(call, argument);
	if (command)
		buf_printf(&call->reply, "/%s takes no argument.\n", command->name);
	else
		buf_printf(&call->reply, "There is no command %.*s; see /help.\n", (int)length,
			   text);
	return SLASH_REFUSED;
}
