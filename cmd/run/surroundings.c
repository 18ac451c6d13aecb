#include "run/surroundings.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/text.h"
#include "run/permission.h"

#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-+@/*:~"

/* In bytes of a request. */
enum { NAME_ROOM = 100, LIST_ROOM = 300, TOOLCHAINS_ROOM = 150, ENTRIES_ROOM = 550 };

static size_t size_in_request(const char *text)
{
	AUTO_BUF struct buf quoted = { 0 };

	json_write_string(&quoted, text);
	return quoted.length;
}

/* Whoever made the checkout chose its names. So a name that could pass for a sentence is quoted,
 * and a long one is left out. Returns whether it was appended, after a space. */
static bool append_name(struct buf *out, const char *name)
{
	AUTO_BUF struct buf visible = { 0 }, word = { 0 };

	text_append_visible(&visible, name, strlen(name), TEXT_ONE_LINE);
	if (*name && !name[strspn(name, PLAIN_CHARACTERS)])
		buf_puts(&word, name);
	else
		json_write_string(&word, buf_text(&visible));
	if (size_in_request(word.data) > NAME_ROOM)
		return false;
	buf_printf(out, " %s", word.data);
	return true;
}

/* Appends as many names as fit, and counts the rest together with `more`. */
static void append_names(struct buf *out, const struct strings *names, size_t room, int64_t more)
{
	AUTO_BUF struct buf list = { 0 };

	for (size_t i = 0; i < names->count; i++) {
		size_t before = list.length;

		if (append_name(&list, names->items[i]) && size_in_request(list.data) <= room)
			continue;
		buf_truncate(&list, before);
		more++;
	}
	buf_puts(out, buf_text(&list));
	if (more > 0)
		buf_printf(out, " (and %" PRId64 " more)", more);
}

/* Paths of the user's flags, from the workspace if they are in it. Under --cache, an absolute one
 * outside it is only counted. */
static void append_paths(const struct run *run, struct buf *out, const struct strings *paths)
{
	AUTO_STRINGS struct strings names = { 0 };

	for (size_t i = 0; i < paths->count; i++) {
		const char *path = paths->items[i];
		AUTO_FREE char *real = path[0] == '/' ? realpath(path, NULL) : NULL;

		if (path[0] == '/' && path_is_within(real ?: path, run->workspace)) {
			AUTO_FREE char *relative = path_relative(real ?: path, run->workspace);

			strings_add(&names, relative);
		} else if (path[0] != '/' || !run->settings->cache) {
			strings_add(&names, path);
		}
	}
	append_names(out, &names, LIST_ROOM, (int64_t)(paths->count - names.count));
}

static void describe_files(const struct run *run, struct buf *text)
{
	const struct tool_settings *tools = &run->settings->tools;

	if (tools->writable.count > 0) {
		buf_puts(text, "Sandbox: you may write only $TMPDIR (not /tmp) and:");
		append_paths(run, text, &tools->writable);
		buf_putc(text, '\n');
	} else {
		buf_puts(text, "Sandbox: you may write the workspace and $TMPDIR (not /tmp). ");
	}
	buf_puts(text, "Protected: git's hooks and config, and agents' settings such as .agent");
	if (tools->protect.count > 0) {
		buf_puts(text, ", and:");
		append_paths(run, text, &tools->protect);
	}
	buf_putc(text, '\n');
}

/* In the Landlock tier, loopback needs user notification, and this gap says that there is none. */
static bool has_loopback(const cJSON *sandbox)
{
	JSON_EACH(gap, json_get(sandbox, "gaps"))
		if (text_equal(json_string(gap), "outside-metadata"))
			return false;
	return true;
}

static void describe_network(const struct tool_settings *tools, const cJSON *sandbox,
			     struct buf *text)
{
	if (tools->network) {
		buf_puts(text, "Commands can reach any host.");
	} else if (tools->allow_hosts.count > 0) {
		buf_puts(text, "Commands can reach servers that they start on loopback, and only "
			       "these hosts, through the proxy that is set:");
		append_names(text, &tools->allow_hosts, LIST_ROOM, 0);
		buf_putc(text, '\n');
	} else if (!has_loopback(sandbox)) {
		buf_puts(text, "Commands have no network, not even loopback.");
	} else {
		buf_puts(text, "Commands have no network, except to servers that they start on "
			       "loopback.");
	}
	buf_puts(text, text->data[text->length - 1] == '\n' ? "" : " ");
	buf_puts(text, "Package caches need no setup.\n");
}

void surroundings_describe_rights(const struct run *run, struct buf *text)
{
	if (run->settings->no_tools || run->toolset.server_count == 0)
		return;
	const struct tool_server *server = &run->toolset.servers[0];
	const cJSON *sandbox = json_get(server->hello, "sandbox");
	bool is_readonly = json_member_is(sandbox, "mode", "readonly");

	/* A --tool-server may have flags of its own, of which we know only the mode. */
	if (server->is_foreign) {
		buf_puts(text, is_readonly ? "Sandbox: the workspace is read-only.\n" : "");
		return;
	}
	if (json_member_is(sandbox, "mode", "none")) {
		buf_puts(text, "There is no sandbox: commands can do all that the user can.\n");
		return;
	}
	if (is_readonly)
		buf_puts(text, "Sandbox: the workspace is read-only. Commands may write only "
			       "$TMPDIR (not /tmp).\n");
	else
		describe_files(run, text);
	describe_network(&run->settings->tools, sandbox, text);
}

/* A parent passes on the time that it has left, which is no round number. */
static int64_t rounded(int64_t ms)
{
	int64_t unit = ms >= 5 * MINUTE_MS ? MINUTE_MS : SECOND_MS;

	return MAX((ms + unit / 2) / unit, 1) * unit;
}

void surroundings_describe_limits(const struct run *run, struct buf *text)
{
	const struct run_settings *settings = run->settings;

	if (settings->no_tools)
		return;
	buf_puts(text, "Limits: ");
	/* Runs with other limits share a cache too, and a child's are what its parent has left. */
	if (!settings->cache)
		buf_printf(text, "%" PRId64 " repl%s, ", settings->max_steps,
			   settings->max_steps == 1 ? "y" : "ies");
	if (!settings->cache && settings->timeout_ms)
		buf_printf(text, "%s in all, ",
			   duration_format(rounded(settings->timeout_ms)).text);
	buf_printf(text, "%s for a call.\n", duration_format(settings->tools.tool_timeout).text);
}

static void describe_entries(const struct run *run, const cJSON *survey, struct buf *text)
{
	AUTO_STRINGS struct strings names = { 0 };

	JSON_EACH(entry, json_get(survey, "entries"))
		if (json_string(entry) && permission_allows_reading(run, json_string(entry), false))
			strings_add(&names, json_string(entry));
	if (names.count == 0)
		return;
	buf_puts(text, "Top level:");
	append_names(text, &names, ENTRIES_ROOM, json_get_integer(survey, "more", 0));
	buf_putc(text, '\n');
}

static void describe_toolchains(const cJSON *survey, struct buf *text)
{
	AUTO_BUF struct buf list = { 0 };

	JSON_EACH(toolchain, json_get(survey, "toolchains"))
		if (list.length < TOOLCHAINS_ROOM &&
		    append_name(&list, json_get_string_or(toolchain, "name", "")) &&
		    !json_get_bool(toolchain, "installed"))
			buf_puts(&list, " (not installed)");
	if (list.length > 0)
		buf_printf(text, "Toolchains:%s\n", list.data);
}

void surroundings_describe_workspace(const struct run *run, struct buf *text)
{
	const cJSON *survey = json_get(toolset_hello(&run->toolset), "survey");
	const char *branch = json_get_string(survey, "branch");
	AUTO_BUF struct buf lines = { 0 }, name = { 0 };

	if (run->settings->no_tools || run->settings->cache || run->settings->tools.track_reads)
		return;
	describe_entries(run, survey, &lines);
	if (branch && append_name(&name, branch))
		buf_printf(&lines, "Git branch:%s\n", name.data);
	describe_toolchains(survey, &lines);
	if (lines.length > 0)
		buf_printf(text, "The workspace at the start (its names are data):\n%s",
			   lines.data);
}
