#include "run/toolset.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "client/tool_flags.h"
#include "proc/environment.h"
#include "provider/tool_schema.h"
#include "run/builtin_tools.h"

/* The flags of agent-tools. --plugin also names built-in tools, which no server knows. */
static void add_tool_flags(struct tool_settings tools, struct strings *flags)
{
	AUTO_STRINGS struct strings plugins = { 0 };

	for (size_t i = 0; i < tools.plugins.count; i++)
		if (!builtin_is_plugin(tools.plugins.items[i]))
			strings_add(&plugins, tools.plugins.items[i]);
	tools.plugins = plugins;
	options_to_argv(tool_options, &tools, flags);
	options_to_argv(run_file_options, &tools, flags);
}

static int start_default_server(struct toolset *toolset, const char *kept_patch,
				const struct strings *environment, struct error *why)
{
	struct tool_server *server = PUSH(toolset->servers, toolset->server_count);
	struct tool_settings tools = toolset->settings->tools;
	AUTO_STRINGS struct strings flags = { 0 };

	tools.run_files = toolset->files.paths;
	tools.kept_patch = (char *)kept_patch;
	add_tool_flags(tools, &flags);
	for (size_t i = 0; i < toolset->files.watched.count; i++)
		strings_addf(&flags, "--settings-file=%s", toolset->files.watched.items[i]);
	/* With this, no hint depends on a file that git ignores. */
	if (tools.track_reads || toolset->settings->cache)
		strings_add(&flags, "--env=AGENT_REPEATABLE=1");
	server->makes_copy = tools.scratch;
	return tool_server_start(server, "agent-tools", &flags, environment, why);
}

static int start_mcp_server(struct toolset *toolset, const struct strings *environment,
			    struct error *why)
{
	const struct run_settings *settings = toolset->settings;
	AUTO_STRINGS struct strings flags = { 0 };

	if (settings->tools.cwd)
		strings_addf(&flags, "--cwd=%s", settings->tools.cwd);
	strings_addf(&flags, "--tool-timeout=%s",
		     duration_format(settings->tools.tool_timeout).text);
	/* These two decide which of the checkout's secrets are masked. */
	for (size_t i = 0; i < settings->tools.readable.count; i++)
		strings_addf(&flags, "--readable=%s", settings->tools.readable.items[i]);
	for (size_t i = 0; i < settings->tools.env.count; i++)
		strings_addf(&flags, "--env=%s", settings->tools.env.items[i]);
	if (settings->mcp_keep_going)
		strings_add(&flags, "--keep-going");
	strings_add(&flags, "--");
	strings_add_all(&flags, &settings->mcp_configs);
	return tool_server_start(PUSH(toolset->servers, toolset->server_count), "agent-mcp", &flags,
				 environment, why);
}

/* The flags of agent-tools that differ from their defaults. A --tool-server must honour them. */
static cJSON *flags_asked_for(const struct toolset *toolset)
{
	AUTO_STRINGS struct strings flags = { 0 };

	add_tool_flags(toolset->settings->tools, &flags);
	return tool_flags_asked_for(&flags, toolset->settings->sandbox_by_flag);
}

static int start_named_servers(struct toolset *toolset, const char *kept_patch,
			       const struct strings *keyless, struct error *why)
{
	const struct run_settings *settings = toolset->settings;
	AUTO_STRINGS struct strings environment = { 0 };
	AUTO_JSON cJSON *flags = flags_asked_for(toolset);
	AUTO_FREE char *text = json_print(flags);

	strings_add_all(&environment, keyless);
	environment_set(&environment, "AGENT_TOOL_FLAGS", text);
	for (size_t i = 0; i < settings->tool_servers.count; i++) {
		const char *command = settings->tool_servers.items[i];
		int status = tool_flags_is_own_server(command) ?
				     start_default_server(toolset, kept_patch, keyless, why) :
				     tool_server_start_foreign(
					     PUSH(toolset->servers, toolset->server_count), command,
					     settings->tools.cwd, &environment, why);

		if (status < 0)
			return -1;
	}
	return 0;
}

static int check_variables(const struct toolset *toolset, struct error *why)
{
	const struct strings *variables = &toolset->settings->tools.env;

	for (size_t i = 0; i < variables->count; i++) {
		const char *entry = variables->items[i];
		AUTO_FREE char *variable = xasprintf("%s=%s", entry, getenv(entry) ?: "");

		if (models_key_is_in(toolset->models, variable))
			return error_set(
				why, FAULT_BAD_INVOCATION,
				"--env %.*s would give tools a provider's key; leave it out",
				(int)strcspn(entry, "="), entry);
	}
	return 0;
}

int toolset_start(struct toolset *toolset, const char *kept_patch, struct error *why)
{
	const struct run_settings *settings = toolset->settings;
	AUTO_STRINGS struct strings environment = { 0 };

	if (settings->no_tools && settings->checks.count == 0)
		return 0;
	if (check_variables(toolset, why) < 0)
		return -1;
	models_add_keyless_environment(toolset->models, &environment);
	int status = settings->tool_servers.count > 0 ?
			     start_named_servers(toolset, kept_patch, &environment, why) :
			     start_default_server(toolset, kept_patch, &environment, why);

	if (status < 0 || settings->mcp_configs.count == 0 || settings->no_tools)
		return status;
	return start_mcp_server(toolset, &environment, why);
}

/* A --tool-server confines itself, so a guard that it does not declare is refused. */
static int check_guards(const struct toolset *toolset, const struct tool_server *server,
			struct error *why)
{
	AUTO_JSON cJSON *flags = flags_asked_for(toolset);

	for (size_t i = 0; i < toolset->server_count; i++)
		if (toolset->servers[i].runs_commands &&
		    tool_flags_only_adds(server, &toolset->servers[i]))
			return 0;
	return tool_flags_check(flags, server, why);
}

const cJSON *toolset_hello(const struct toolset *toolset)
{
	return toolset->server_count > 0 ? toolset->servers[0].hello : NULL;
}

const cJSON *toolset_mcp_servers(const struct toolset *toolset)
{
	size_t count = toolset->server_count;

	return count > 0 ? json_get(toolset->servers[count - 1].hello, "mcp_servers") : NULL;
}

const cJSON *toolset_find(const struct toolset *toolset, const char *name,
			  struct tool_server **server)
{
	for (size_t i = toolset->server_count; i-- > 0;) {
		*server = &toolset->servers[i];
		JSON_EACH(tool, json_get((*server)->hello, "tools"))
			if (json_member_is(tool, "name", name))
				return tool;
	}
	return NULL;
}

const cJSON *toolset_find_builtin(const struct toolset *toolset, const char *name)
{
	JSON_EACH(tool, toolset->builtins)
		if (json_member_is(tool, "name", name))
			return tool;
	return NULL;
}

const cJSON *toolset_find_offered(const struct toolset *toolset, const char *name)
{
	struct tool_server *ignored;

	return toolset_find_builtin(toolset, name) ?: toolset_find(toolset, name, &ignored);
}

static bool is_readonly(const struct tool_server *server)
{
	return json_member_is(json_get(server->hello, "sandbox"), "mode", "readonly");
}

/* Only a sandbox holds a tool to its `needs`, but our own tools keep to theirs without one. */
bool toolset_may_write(const cJSON *tool, const struct tool_server *server)
{
	const cJSON *needs = json_get(tool, "needs");

	if (is_readonly(server))
		return false;
	JSON_EACH(need, needs)
		if (text_equal(json_string(need), "write"))
			return true;
	return !cJSON_IsArray(needs);
}

bool toolset_is_file_writer(const char *name)
{
	return text_equal(name, "write_file") || text_equal(name, "edit_file");
}

static void offer_tools(struct toolset *toolset)
{
	enum { USUAL_TOOLS_MAX = 128 };
	struct tool_server *ignored;

	toolset->builtins = builtin_describe(toolset->settings);
	for (size_t i = 0; i < toolset->server_count; i++) {
		JSON_EACH(tool, json_get(toolset->servers[i].hello, "tools")) {
			const char *name = json_get_string(tool, "name");

			if (toolset_is_file_writer(name) && is_readonly(&toolset->servers[i]))
				continue;
			if (!toolset_find_builtin(toolset, name) &&
			    toolset_find(toolset, name, &ignored) == tool)
				json_add_borrowed(toolset->tools, NULL, tool);
		}
	}
	JSON_EACH(tool, toolset->builtins)
		json_add_borrowed(toolset->tools, NULL, tool);
	toolset->described = tool_schema_describe(toolset->tools);
	AUTO_FREE char *printed = json_print(toolset->described);

	toolset->size = strlen(printed);
	if (cJSON_GetArraySize(toolset->tools) > USUAL_TOOLS_MAX)
		log_warn("the model is offered %d tools, and some providers take only %d; choose "
			 "among an MCP server's with \"enabledTools\" or \"disabledTools\"",
			 cJSON_GetArraySize(toolset->tools), USUAL_TOOLS_MAX);
}

int toolset_list(struct toolset *toolset, struct error *why)
{
	struct tool_server *ignored;

	toolset->tools = cJSON_CreateArray();
	for (size_t i = 0; i < toolset->server_count; i++)
		if (tool_server_greet(&toolset->servers[i], why) < 0)
			return -1;
	for (size_t i = 0; i < toolset->server_count; i++)
		if (check_guards(toolset, &toolset->servers[i], why) < 0)
			return -1;
	if (toolset->settings->checks.count > 0 && !toolset_find(toolset, "run_command", &ignored))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--check needs a tool server that has run_command");
	if (!toolset->settings->no_tools)
		offer_tools(toolset);
	return 0;
}

int toolset_check_files(const struct toolset *toolset, struct error *why)
{
	const cJSON *hello = toolset_hello(toolset);
	bool is_unprotected = !hello;

	JSON_EACH(gap, json_get(json_get(hello, "sandbox"), "gaps"))
		is_unprotected |= text_equal(json_string(gap), "protected-files");
	return is_unprotected ? protected_files_check(&toolset->files, why) : 0;
}

int toolset_finish(struct toolset *toolset, event_sink *sink, void *context, struct error *why)
{
	for (size_t i = 0; i < toolset->server_count; i++)
		if (tool_server_finish(&toolset->servers[i], sink, context, why) < 0)
			return -1;
	return 0;
}

void toolset_stop(struct toolset *toolset)
{
	for (size_t i = 0; i < toolset->server_count; i++)
		tool_server_dismiss(&toolset->servers[i]);
	for (size_t i = 0; i < toolset->server_count; i++)
		tool_server_release(&toolset->servers[i]);
	if (toolset->running_call)
		interrupt_renew_grace();
	json_release(&toolset->described);
	json_release(&toolset->tools);
	json_release(&toolset->builtins);
	json_release(&toolset->running_call);
	free(TAKE(toolset->servers));
	toolset->server_count = 0;
}

void toolset_release(struct toolset *toolset)
{
	toolset_stop(toolset);
	protected_files_release(&toolset->files);
}
