#include "acp/settings.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/glob.h"
#include "base/io.h"
#include "base/random.h"
#include "base/repository.h"
#include "base/text.h"
#include "config/piped.h"
#include "provider/model.h"

static int add_text(cJSON *to, const char *key, const cJSON *value)
{
	return json_add_string(to, key, json_string(value)) ? 0 : -1;
}

static int add_pairs(cJSON *entry, const char *key, const cJSON *server)
{
	cJSON *pairs = json_add_object(entry, key);

	JSON_EACH(pair, json_get(server, key)) {
		const char *name = json_get_string(pair, "name");

		if (!name)
			return -1;
		json_remove(pairs, name);
		if (add_text(pairs, name, json_get(pair, "value")) < 0)
			return -1;
	}
	return 0;
}

static int add_server(cJSON *entries, const cJSON *server)
{
	const char *name = json_get_string(server, "name");

	if (!name || json_get(entries, name))
		return -1;
	cJSON *entry = json_add_object(entries, name);

	json_add_string(entry, "type", json_get_string(server, "type"));
	json_add_bool(entry, "literal", true);
	if (json_get_string(server, "url"))
		return add_text(entry, "url", json_get(server, "url")) ?:
			       add_pairs(entry, "headers", server);
	cJSON *arguments = json_add_array(entry, "args");

	JSON_EACH(argument, json_get(server, "args"))
		if (add_text(arguments, NULL, argument) < 0)
			return -1;
	return add_text(entry, "command", json_get(server, "command")) ?:
		       add_pairs(entry, "env", server);
}

/* The servers' entries may hold tokens, so their config file exists only in memory. */
static int add_editor_servers(struct acp_settings *settings, const cJSON *servers,
			      struct error *why)
{
	AUTO_JSON cJSON *config = cJSON_CreateObject();
	cJSON *entries = json_add_object(config, "mcpServers");

	if (servers && !cJSON_IsArray(servers) && !cJSON_IsNull(servers))
		return error_set(why, FAULT_BAD_INPUT, "\"mcpServers\" must be a list");
	JSON_EACH(server, servers)
		if (add_server(entries, server) < 0)
			return error_set(
				why, FAULT_BAD_INPUT,
				"the MCP server '%s' needs a name of its own, and a command "
				"or url; its args, env and headers must hold strings",
				json_get_string_or(server, "name", ""));
	if (!entries->child)
		return 0;
	AUTO_FREE char *text = json_print(config);

	if ((settings->servers_fd = file_in_memory(text, strlen(text), why)) < 0)
		return -1;
	AUTO_FREE char *path = path_for_children(settings->servers_fd);

	strings_add(&settings->run.mcp_configs, path);
	return 0;
}

int acp_settings_resolve(struct acp_settings *settings, const struct strings *flags,
			 const char *workspace, const cJSON *servers, struct error *why)
{
	struct run_settings *run = &settings->run;
	struct option_group groups[RUN_GROUPS_MAX];
	AUTO_STRINGS struct strings argv = { 0 };

	*settings = (struct acp_settings){ .servers_fd = -1 };
	run_settings_init(run, groups);
	run->policy.mode = PERMISSION_ASK;
	run->mcp_keep_going = true;
	strings_add(&argv, "agent-acp");
	strings_add_all(&argv, flags);
	if (options_parse(&(struct command){ .groups = groups }, argv.items, why) < 0)
		return -1;
	free(run->tools.cwd);
	run->tools.cwd = xstrdup(workspace);
	if (run_settings_resolve(run, (struct config_request){ .groups = groups }, why) < 0)
		return -1;
	return add_editor_servers(settings, servers, why);
}

/* The sandbox knows only the workspace's repository, but these files run code in any root. */
static void protect_root(struct strings *protect, const char *dir)
{
	static const char *const names[] = {
		".agent",      ".mcp.json",	 ".git/hooks",
		".git/config", ".git/commondir", ".git/config.worktree"
	};
	AUTO_FREE char *git = path_join(dir, ".git");
	struct stat status;
	bool has_git = lstat(git, &status) == 0, has_git_dir = has_git && S_ISDIR(status.st_mode);

	if (has_git && !has_git_dir)
		strings_add(protect, git);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_FREE char *path = path_join(dir, names[i]);

		/* A missing path with a wildcard in it would be taken for a pattern. */
		if ((has_git_dir || !text_after(names[i], ".git/")) &&
		    (access(path, F_OK) == 0 || !strpbrk(dir, GLOB_WILDCARDS)))
			strings_add(protect, path);
	}
}

static void tell_model_of_root(struct prompt_text *prompt, const char *dir)
{
	AUTO_FREE char *old = prompt->text;
	AUTO_BUF struct buf shown = { 0 };

	text_append_visible(&shown, dir, strlen(dir), TEXT_ONE_LINE);
	prompt->text = xasprintf("%s%sThe project also includes the directory %s", old ?: "",
				 old ? "\n" : "", shown.data);
}

void acp_settings_add_root(struct acp_settings *settings, const char *dir)
{
	struct tool_settings *tools = &settings->run.tools;

	if (path_is_within(dir, tools->cwd) || strings_contain(&tools->writable, dir))
		return;
	tell_model_of_root(&settings->run.appended_prompt, dir);
	strings_add(&tools->readable, dir);
	if (tools->mode != SANDBOX_WORKSPACE ||
	    (tools->writable.count > 0 && !settings->has_writable_roots))
		return;
	if (!settings->has_writable_roots)
		strings_add(&tools->writable, tools->cwd);
	settings->has_writable_roots = true;
	/* As it is in both lists, the snapshot covers it. */
	strings_add(&tools->writable, dir);
	/* The workspace's own files are protected already, in a way that lets git work. */
	AUTO_FREE char *top = repository_top(tools->cwd, NULL);

	if (!text_equal(top, dir))
		protect_root(&tools->protect, dir);
}

void acp_settings_release(struct acp_settings *settings)
{
	run_settings_release(&settings->run);
	close_fd(&settings->servers_fd);
}

void acp_settings_to_flags(const struct acp_settings *settings, const char *session_id,
			   struct session_rights rights, struct strings *flags)
{
	struct run_settings run = settings->run;
	AUTO_FREE char *trace = run.trace ? xasprintf("%s.%s", run.trace, random_id().text) : NULL;

	run.trace = trace;
	run.session = run.no_session ? NULL : (char *)session_id;
	run.policy.mode = rights.permission;
	if (rights.is_plan_mode) {
		run.tools.mode = SANDBOX_READONLY;
		run.sandbox_by_flag = true;
		run.tools.writable = run.checks = (struct strings){ 0 };
	}
	run_settings_to_flags(&run, 0, flags);
}

int acp_settings_check_key(const struct acp_settings *settings, struct error *why)
{
	const struct run_settings *run = &settings->run;
	AUTO(model_release)
	struct model model = { .id = run->model,
			       .config = &run->providers,
			       .base_url = run->base_url,
			       .key_can_wait = true };
	struct error ignored;

	if (model_resolve(&model, &ignored) < 0 || model_need_key(&model, why) == 0)
		return 0;
	return error_recast(why, FAULT_AUTH_FAILED);
}
