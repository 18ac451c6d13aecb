#include "exec/changes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"
#include "event/event.h"
#include "event/result.h"
#include "proc/child.h"
#include "provider/prices.h"

/* Of the diff in the prompt. It also takes no more bytes than the model's window has tokens, which
 * leaves about two thirds of the window for the work. */
#define DIFF_MAX ((int64_t)(256 * KIB))
#define STOP_MS (2 * SECOND_MS)

EMBED(changes_script, "cmd/exec/changes.sh");
EMBED(review_task, "cmd/exec/review_task.txt");

struct shell {
	struct child tools;
	struct event_reader output;
	struct event_writer input;
};

/* What agent-tools needs to build the sandbox, and so no key. */
static void choose_environment(struct strings *chosen)
{
	static const char *const starts[] = { "PATH=", "HOME=",		 "TMPDIR=",
					      "XDG_",  "AGENT_SANDBOX_", "LD_LIBRARY_PATH=" };

	strings_add(chosen, "LC_ALL=C");
	for (char **variable = environ; *variable; variable++)
		for (size_t i = 0; i < COUNT_OF(starts); i++)
			if (text_after(*variable, starts[i]))
				strings_add(chosen, *variable);
}

static int shell_open(struct shell *shell, const struct tool_settings *wanted, struct error *why)
{
	const struct tool_settings settings = { .cwd = wanted->cwd,
						.mode = SANDBOX_READONLY,
						.readable = wanted->readable,
						.hide = wanted->hide,
						.tool_timeout = wanted->tool_timeout };
	AUTO_FREE char *program = path_installed("bin/agent-tools", why);
	AUTO_STRINGS struct strings argv = { 0 }, environment = { 0 };

	if (!program)
		return -1;
	strings_add(&argv, program);
	options_to_argv(tool_options, &settings, &argv);
	choose_environment(&environment);
	shell->tools = (struct child){ argv.items, environment.items, .in = CHILD_PIPE,
				       .out = CHILD_PIPE };
	if (child_start(&shell->tools, why) < 0)
		return -1;
	shell->output = EVENT_READER(shell->tools.out_fd, "the output of agent-tools");
	shell->input = (struct event_writer){ .fd = shell->tools.in_fd };
	return 0;
}

static void shell_close(struct shell *shell)
{
	child_finish(&shell->tools, STOP_MS);
	event_reader_release(&shell->output);
}

/* Appends what the command prints. If it fails, its first line is the reason. */
static int shell_run(struct shell *shell, const char *command, struct buf *out, struct error *why)
{
	const struct event *event = &shell->output.current;
	AUTO_JSON cJSON *call = event_new("tool_call");
	int got;

	json_add_string(call, "id", "git");
	json_add_string(call, "name", "run_command");
	json_add_string(json_add_object(call, "arguments"), "command", command);
	/* If agent-tools has gone, its output tells why. */
	if (event_write(&shell->input, call, why) < 0 && why->fault != FAULT_BROKEN_PIPE)
		return -1;
	do
		got = event_read(&shell->output, why);
	while (got > 0 && !event_is(event, "tool_result") && !event_is(event, "result"));
	if (got <= 0)
		return got < 0 ? -1 :
				 error_set(why, FAULT_TOOL_SERVER_FAILED, "agent-tools %s",
					   child_ending(child_finish(&shell->tools, STOP_MS)).text);
	const char *text = json_get_string_or(event->json, "content", "");

	if (event_is(event, "result"))
		return result_error(event->json, why);
	if (!json_member_is(event->json, "status", "ok"))
		return error_set(why, FAULT_BAD_INPUT, "%.*s", (int)strcspn(text, "\n"), text);
	buf_puts(out, text);
	return 0;
}

static void append_quoted(struct buf *script, const char *word)
{
	buf_putc(script, '\'');
	for (; *word; word++)
		buf_puts(script, *word == '\'' ? "'\\''" : (char[]){ *word, '\0' });
	buf_putc(script, '\'');
}

/* In the sandbox a hidden file would look changed, and its diff would show what it held. */
static void append_pathspecs(struct buf *script, const struct invocation *call)
{
	const struct strings *hidden = &call->run.tools.hide;
	AUTO_FREE char *workspace = realpath(call->run.tools.cwd ?: ".", NULL);

	buf_puts(script, "set -- .");
	for (size_t i = 0; workspace && i < hidden->count; i++) {
		AUTO_FREE char *given = invocation_path(call, hidden->items[i]);
		AUTO_FREE char *path = realpath(given, NULL);

		if (path && path_is_within(path, workspace)) {
			buf_puts(script, " ':(exclude,literal).'");
			append_quoted(script, path + strlen(workspace));
		}
	}
	buf_putc(script, '\n');
}

static int64_t diff_budget(const struct run_settings *run)
{
	AUTO_JSON cJSON *facts = run->model ? prices_find(run->model, &run->providers) : NULL;
	int64_t window = run->context_window ?: json_get_integer(facts, "context_window", DIFF_MAX);

	return MIN(window, DIFF_MAX);
}

static cJSON *survey(struct shell *shell, const struct invocation *call, struct error *why)
{
	AUTO_BUF struct buf script = { 0 }, summary = { 0 };

	buf_printf(&script, "budget=%" PRId64 "\n", diff_budget(&call->run));
	if (call->base) {
		buf_puts(&script, "base=");
		append_quoted(&script, call->base);
		buf_putc(&script, '\n');
	}
	append_pathspecs(&script, call);
	buf_puts(&script, changes_script);
	if (shell_run(shell, script.data, &summary, why) < 0)
		return NULL;
	return json_parse(summary.data, summary.length, JSON_STRICT, why);
}

int changes_describe(const struct invocation *call, struct buf *task, struct error *why)
{
	AUTO(shell_close) struct shell shell = { 0 };

	if (call->run.tool_servers.count > 0)
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"review reads this machine's checkout, so it takes no --tool-server");
	if (shell_open(&shell, &call->run.tools, why) < 0)
		return -1;
	AUTO_JSON cJSON *summary = survey(&shell, call, why);
	int64_t pages = json_get_integer(summary, "pages", 0);
	int64_t omitted = json_get_integer(summary, "omitted", 0);

	if (!summary)
		return -1;
	if (omitted > 0 && call->run.no_tools)
		return error_set(
			why, FAULT_BAD_INPUT,
			"the changes do not fit in the prompt; let the model read the rest, "
			"without --no-tools");
	if (omitted > 0)
		log_warn("%" PRId64 " of the changed files did not fit in the prompt; "
			 "the model is told to read them itself",
			 omitted);
	buf_printf(task, "%s\n", review_task);
	for (int64_t page = 1; page <= pages; page++) {
		AUTO_FREE char *command = xasprintf("cat \"$TMPDIR/page-%" PRId64 "\"", page);

		if (shell_run(&shell, command, task, why) < 0)
			return -1;
	}
	return pages > 0;
}
