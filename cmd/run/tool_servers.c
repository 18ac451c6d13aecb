/* The run's tool servers, and the one list of tools that they make together. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "proc/environment.h"
#include "run/state.h"

static int start_server(struct run *run, struct tool_server server, const char *program,
			const struct strings *argv, struct error *why)
{
	AUTO_STRINGS struct strings environment = { 0 };

	environment_without_keys(run, &environment);
	struct tool_server *added = PUSH(run->servers, run->server_count);

	*added = server;
	return tool_server_start(added, program, argv, &environment, why);
}

static void add_tool_flags(const struct run *run, struct strings *argv)
{
	AUTO_STRINGS struct strings flags = { 0 };

	options_to_argv(tool_options, &run->settings->tools, &flags);
	for (size_t i = 0; i < flags.count; i++)
		if (!is_own_plugin(text_after(flags.items[i], "--plugin=")))
			strings_add(argv, flags.items[i]);
}

static int start_default_server(struct run *run, struct error *why)
{
	AUTO_STRINGS struct strings argv = { 0 };

	add_tool_flags(run, &argv);
	protect_run_files(run, &argv);
	if (run->kept_patch)
		strings_addf(&argv, "--keep-patch=%s", run->kept_patch);
	return start_server(run, (struct tool_server){ .makes_copy = run->settings->tools.scratch },
			    "agent-tools", &argv, why);
}

static int start_mcp_server(struct run *run, struct error *why)
{
	const struct run_settings *settings = run->settings;
	AUTO_STRINGS struct strings argv = { 0 };

	if (settings->tools.cwd)
		strings_addf(&argv, "--cwd=%s", settings->tools.cwd);
	strings_addf(&argv, "--tool-timeout=%s",
		     duration_format(settings->tools.tool_timeout).text);
	strings_add(&argv, "--");
	for (size_t i = 0; i < settings->mcp_configs.count; i++)
		strings_add(&argv, settings->mcp_configs.items[i]);
	return start_server(run, (struct tool_server){ 0 }, "agent-mcp", &argv, why);
}

/* The flags of agent-tools that differ from their defaults. The mode is judged by itself. */
static cJSON *flags_asked_for(const struct run *run)
{
	const struct tool_settings defaults = TOOL_SETTINGS_DEFAULT;
	AUTO_STRINGS struct strings usual = { 0 }, asked = { 0 };
	cJSON *flags = cJSON_CreateArray();

	options_to_argv(tool_options, &defaults, &usual);
	add_tool_flags(run, &asked);
	if (run->settings->sandbox_by_flag && run->settings->tools.mode == defaults.mode)
		json_add_string(flags, NULL, "--sandbox=workspace");
	for (size_t i = 0; i < asked.count; i++)
		if (!strings_contain(&usual, asked.items[i]) &&
		    !text_after(asked.items[i], "--cwd="))
			json_add_string(flags, NULL, asked.items[i]);
	return flags;
}

static int start_foreign_server(struct run *run, const char *command, struct error *why)
{
	AUTO_STRINGS struct strings environment = { 0 };
	AUTO_JSON cJSON *flags = flags_asked_for(run);
	AUTO_FREE char *text = json_print(flags);

	environment_without_keys(run, &environment);
	environment_set(&environment, "AGENT_TOOL_FLAGS", text);
	return tool_server_start_foreign(PUSH(run->servers, run->server_count), command,
					 run->settings->tools.cwd, &environment, why);
}

int start_tools(struct run *run, struct error *why)
{
	const struct run_settings *settings = run->settings;

	if (settings->no_tools && settings->checks.count == 0)
		return 0;
	for (size_t i = 0; i < settings->tools.env.count; i++) {
		const char *entry = settings->tools.env.items[i];
		AUTO_FREE char *variable = xasprintf("%s=%s", entry, getenv(entry) ?: "");

		if (holds_key(run, variable))
			return error_set(
				why, FAULT_BAD_INVOCATION,
				"--env %.*s would give tools a provider's key; leave it out",
				(int)strcspn(entry, "="), entry);
	}
	if (settings->tool_servers.count == 0 && start_default_server(run, why) < 0)
		return -1;
	for (size_t i = 0; i < settings->tool_servers.count; i++)
		if (start_foreign_server(run, settings->tool_servers.items[i], why) < 0)
			return -1;
	return settings->mcp_configs.count > 0 && !settings->no_tools ? start_mcp_server(run, why) :
									0;
}

/* A server of the user's confines itself, so a guard that it does not speak of is refused. */
static int check_guards(const struct run *run, const struct tool_server *server, struct error *why)
{
	const char *mode = json_get_string(json_get(server->hello, "sandbox"), "mode");
	AUTO_JSON cJSON *flags = flags_asked_for(run);

	if (!server->is_foreign || tool_server_supports(server, "tool_flags"))
		return 0;
	JSON_EACH(each, flags) {
		const char *flag = json_string(each);

		if (!text_equal(text_after(flag, "--sandbox="), mode))
			return error_set(why, FAULT_BAD_INVOCATION,
					 "%.*s cannot be enforced on a --tool-server; "
					 "give it to the server's own command",
					 (int)strcspn(flag, "="), flag);
	}
	return 0;
}

const cJSON *find_tool(const struct run *run, const char *name, struct tool_server **server)
{
	for (size_t i = run->server_count; i-- > 0;) {
		*server = &run->servers[i];
		JSON_EACH(tool, json_get((*server)->hello, "tools"))
			if (json_member_is(tool, "name", name))
				return tool;
	}
	return NULL;
}

static int offer_tools(struct run *run, struct error *why)
{
	struct tool_server *ignored;

	if (choose_own_tools(run, why) < 0)
		return -1;
	for (size_t i = 0; i < run->server_count; i++) {
		JSON_EACH(tool, json_get(run->servers[i].hello, "tools")) {
			const char *name = json_get_string(tool, "name");

			if (!offers_tool(run, name) && find_tool(run, name, &ignored) == tool)
				json_add_borrowed(run->tools, NULL, tool);
		}
	}
	JSON_EACH(tool, run->own_tools)
		json_add_borrowed(run->tools, NULL, tool);
	AUTO_FREE char *printed = json_print(run->tools);

	run->tools_size = strlen(printed);
	return 0;
}

int list_tools(struct run *run, struct error *why)
{
	struct tool_server *ignored;

	run->tools = cJSON_CreateArray();
	for (size_t i = 0; i < run->server_count; i++)
		if (tool_server_greet(&run->servers[i], why) < 0 ||
		    check_guards(run, &run->servers[i], why) < 0)
			return -1;
	if (run->settings->checks.count > 0 && !find_tool(run, "run_command", &ignored))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--check needs a tool server that has run_command");
	return run->settings->no_tools ? 0 : offer_tools(run, why);
}

static int pass_on_last_word(void *run, cJSON *event, struct error *why)
{
	AUTO_JSON cJSON *owned = event;
	AUTO_FREE char *diff = xstrdup(json_get_string_or(event, "diff", ""));

	mask_keys(run, event);
	const char *masked = json_get_string_or(event, "diff", "");

	/* Masked, a patch would not apply, or would put the mask in the user's file. */
	if (!text_equal(diff, masked))
		return error_set(why, FAULT_WRITE_FAILED,
				 "the patch holds the provider's key, under '%.*s'; "
				 "take the key out of the workspace",
				 (int)strcspn(masked, "\n"), masked);
	return emit_event(run, TAKE(owned), why);
}

int finish_tools(struct run *run, struct error *why)
{
	for (size_t i = 0; i < run->server_count; i++)
		if (tool_server_finish(&run->servers[i], pass_on_last_word, run, why) < 0)
			return -1;
	return 0;
}

void stop_tools(struct run *run)
{
	for (size_t i = 0; i < run->server_count; i++)
		child_close_pipes(&run->servers[i].child.process);
	for (size_t i = 0; i < run->server_count; i++)
		tool_server_release(&run->servers[i]);
	json_release(&run->tools);
	free(TAKE(run->servers));
	run->server_count = 0;
}
