#include "acp/settings.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/io.h"
#include "base/random.h"
#include "base/text.h"
#include "config/piped.h"
#include "provider/model.h"

/* Escapes ${NAME}, which agent-mcp would expand: the editor's values are literal. */
static int add_literal(cJSON *to, const char *key, const cJSON *value)
{
	const char *text = json_string(value);
	AUTO_BUF struct buf escaped = { 0 };

	if (!text)
		return -1;
	buf_puts(&escaped, "");
	for (; *text; text++) {
		if (text_after(text, "${"))
			buf_putc(&escaped, '$');
		buf_putc(&escaped, *text);
	}
	json_add_buf(to, key, &escaped);
	return 0;
}

static int add_pairs(cJSON *entry, const char *key, const cJSON *server)
{
	cJSON *pairs = json_add_object(entry, key);

	JSON_EACH(pair, json_get(server, key)) {
		const char *name = json_get_string(pair, "name");

		if (!name)
			return -1;
		json_remove(pairs, name);
		if (add_literal(pairs, name, json_get(pair, "value")) < 0)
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
	if (json_get_string(server, "url"))
		return add_literal(entry, "url", json_get(server, "url")) ?:
			       add_pairs(entry, "headers", server);
	cJSON *arguments = json_add_array(entry, "args");

	JSON_EACH(argument, json_get(server, "args"))
		if (add_literal(arguments, NULL, argument) < 0)
			return -1;
	return add_literal(entry, "command", json_get(server, "command")) ?:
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

	settings->servers_fd = -1;
	run_settings_init(run, groups);
	run->policy.mode = PERMISSION_ASK;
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
