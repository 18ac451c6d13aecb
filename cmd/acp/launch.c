#include "acp/launch.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "client/flags.h"
#include "provider/model.h"

/* agent-mcp would take ${NAME} for a variable, and the editor means it as it is. */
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

/* In memory, since it may hold tokens. */
static int write_servers(struct launch *launch, const cJSON *servers, struct error *why)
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

	if ((launch->servers_fd = memfd_create("mcp-servers", MFD_CLOEXEC)) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot make a file in memory");
	strings_addf(&launch->settings.mcp_configs, "/proc/%d/fd/%d", getpid(), launch->servers_fd);
	return io_write(launch->servers_fd, text, strlen(text), why);
}

static void copy_flags(struct strings *to, const struct strings *from)
{
	for (size_t i = 0; i < from->count; i++)
		strings_add(to, from->items[i]);
}

int launch_prepare(struct launch *launch, const struct strings *flags, const char *workspace,
		   const cJSON *servers, struct error *why)
{
	struct option_group groups[RUN_GROUPS_MAX];
	struct config_request request = { .groups = groups, .is_quiet = true };
	AUTO_STRINGS struct strings argv = { 0 };

	*launch = (struct launch){ .servers_fd = -1 };
	run_settings_init(&launch->settings, groups);
	launch->settings.policy.mode = PERMISSION_ASK;
	copy_flags(&launch->flags, flags);
	flags_set(&launch->flags, "cwd", workspace);
	strings_add(&argv, "agent-acp");
	copy_flags(&argv, &launch->flags);
	if (options_parse(&(struct command){ .groups = groups }, argv.items, why) < 0 ||
	    run_settings_configure(&launch->settings, request, why) < 0 ||
	    policy_complete(&launch->settings.policy, groups, why) < 0)
		return -1;
	return write_servers(launch, servers, why);
}

void launch_release(struct launch *launch)
{
	strings_release(&launch->flags);
	run_settings_release(&launch->settings);
	close_fd(&launch->servers_fd);
}

/* A flag replaces the config's list, so the whole list is given. */
static void set_list(struct strings *flags, const char *name, const struct strings *values)
{
	flags_remove(flags, name);
	for (size_t i = 0; i < values->count; i++)
		strings_addf(flags, "--%s=%s", name, values->items[i]);
}

void launch_flags(const struct launch *launch, const char *session_id, struct rights rights,
		  struct strings *flags)
{
	AUTO_FREE char *mode = option_choice_word(PERMISSION_MODE_NAMES, (int)rights.permission);

	copy_flags(flags, &launch->flags);
	flags_set(flags, "permission", mode);
	set_list(flags, "allow", &launch->settings.policy.allow);
	set_list(flags, "mcp-config", &launch->settings.mcp_configs);
	if (!launch->settings.no_session)
		flags_set_session(flags, session_id);
	if (!rights.only_plans)
		return;
	flags_set(flags, "sandbox", "readonly");
	flags_remove(flags, "writable");
	flags_remove(flags, "check");
	strings_add(flags, "--no-config-checks");
}

int launch_check_key(const struct launch *launch, struct error *why)
{
	const struct run_settings *settings = &launch->settings;
	AUTO(model_release)
	struct model model = { .id = settings->model,
			       .config = &settings->providers,
			       .base_url = settings->base_url,
			       .key_can_wait = true };
	struct error ignored;

	if (model_resolve(&model, &ignored) < 0 || model_need_key(&model, why) == 0)
		return 0;
	return error_recast(why, FAULT_AUTH_FAILED);
}
