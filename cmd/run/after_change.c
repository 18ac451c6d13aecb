#include "run/after_change.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "run/calls.h"

/* A command may have 128 KiB. With more names than fit, a hook runs several times. */
#define NAMES_MAX (96 * KIB)

int after_change_check_server(const struct run *run, struct error *why)
{
	struct tool_server *server;

	if (run->settings->after_change.count == 0 || run->settings->no_tools ||
	    (toolset_find(&run->toolset, "run_command", &server) &&
	     tool_server_supports(server, "list_changes")))
		return 0;
	return error_set(why, FAULT_BAD_INVOCATION,
			 "--after-change needs a tool server that has run_command and supports "
			 "list_changes, as agent-tools does");
}

static bool is_watched(const struct run *run, const struct message *step)
{
	for (size_t i = 0; run->settings->after_change.count > 0 && i < step->call_count; i++) {
		const char *name = json_get_string(step->calls[i].event, "name");
		struct tool_server *server;
		const cJSON *tool = toolset_find(&run->toolset, name, &server);

		if (!run->settings->no_tools &&
		    (tool ? toolset_may_write(tool, server) : text_equal(name, "delegate")))
			return true;
	}
	return false;
}

static cJSON *new_call(void)
{
	cJSON *call = event_new("tool_call");

	json_add_string(call, "id", "after_change");
	json_add_string(call, "name", "run_command");
	return call;
}

/* What has changed since the last time. */
static cJSON *list_changes(struct run *run, struct error *why)
{
	AUTO_JSON cJSON *call = new_call();

	json_add_object(call, "arguments");
	json_add_bool(call, "list_changes", true);
	AUTO_JSON cJSON *result = calls_send(run, call, why);

	return result ? json_take(result, "changed") ?: cJSON_CreateArray() : NULL;
}

int after_change_begin(struct run *run, const struct message *step, struct error *why)
{
	if (!is_watched(run, step))
		return 0;
	AUTO_JSON cJSON *earlier = list_changes(run, why);

	return earlier ? 0 : -1;
}

/* As after `agent-run >log`. */
static bool is_our_output(const struct run *run, const char *name)
{
	AUTO_FREE char *path = path_join(run->workspace, name);
	struct stat file, ours;

	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (fstat(fd, &ours) == 0 && S_ISREG(ours.st_mode) && lstat(path, &file) == 0 &&
		    file.st_dev == ours.st_dev && file.st_ino == ours.st_ino)
			return true;
	return false;
}

/* Appends names as shell words, as many as fit, and returns the first that is left. No name can
 * pass for an option, nor for two names. */
static const cJSON *append_names(const struct run *run, const cJSON *next, struct buf *words)
{
	for (; next && words->length < NAMES_MAX; next = next->next) {
		const char *name = json_string(next);

		if (!name || strchr(name, '\n') || is_our_output(run, name))
			continue;
		buf_puts(words, name[0] == '-' ? " ./" : " ");
		text_append_shell_word(words, name);
	}
	return next;
}

static int run_hook(struct run *run, const char *hook, const char *words, struct buf *failures,
		    struct error *why)
{
	AUTO_JSON cJSON *call = new_call();
	AUTO_FREE char *command = xasprintf("printf '%%s\\n'%s | { %s\n}", words, hook);

	json_add_string(json_add_object(call, "arguments"), "command", command);
	AUTO_JSON cJSON *result = calls_send(run, call, why);

	if (!result)
		return -1;
	if (json_member_is(result, "status", "ok"))
		return 0;
	buf_printf(failures, "$ %s\n", hook);
	content_append_text(failures, json_get(result, "content"));
	buf_puts(failures, json_get_string_or(result, "hint", ""));
	return 0;
}

int after_change_finish(struct run *run, const struct message *step, struct error *why)
{
	const struct strings *hooks = &run->settings->after_change;
	AUTO_BUF struct buf failures = { 0 };

	if (!is_watched(run, step))
		return 0;
	AUTO_JSON cJSON *changed = list_changes(run, why);

	if (!changed)
		return -1;
	for (size_t i = 0; i < hooks->count; i++) {
		for (const cJSON *next = changed->child; next;) {
			AUTO_BUF struct buf words = { 0 };

			next = append_names(run, next, &words);
			if (words.length > 0 &&
			    run_hook(run, hooks->items[i], words.data, &failures, why) < 0)
				return -1;
		}
	}
	if (failures.length == 0)
		return 0;
	return run_tell_model(
		run, "hook", why,
		"The user has this run on the files that you change, and it fails:\n%s",
		failures.data);
}
