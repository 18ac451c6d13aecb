#include "bridge/checker.h"

#include "bridge/cli_env.h"
#include "proc/environment.h"

static bool is_not_secret(const void *context, const char *variable)
{
	(void)context;
	return !variable_secret(variable);
}

int checker_start(struct tool_server *server, const struct bridge_settings *settings,
		  struct error *why)
{
	AUTO_STRINGS struct strings argv = { 0 }, environment = { 0 }, variables = { 0 };
	struct tool_settings tools = settings->tools;

	environment_inherit_if(&environment, is_not_secret, NULL);
	for (size_t i = 0; i < tools.env.count; i++)
		if (!variable_secret(tools.env.items[i]))
			strings_add(&variables, tools.env.items[i]);
	tools.env = variables;
	tools.hide = settings->hidden_from_checks;
	tools.no_skills = true;
	tools.tool_timeout = settings->timeout_ms ?: BRIDGE_TIMEOUT_DEFAULT;
	options_to_argv(tool_options, &tools, &argv);
	if (tool_server_start(server, "agent-tools", &argv, &environment, why) < 0)
		return -1;
	return tool_server_greet(server, why);
}

cJSON *checker_call(struct tool_server *server, const cJSON *call, struct error *why)
{
	event_child_send(&server->child, call);
	for (;;) {
		AUTO_JSON cJSON *event = tool_server_receive(server, call, NEVER, why);

		if (!event || json_member_is(event, "type", "tool_result"))
			return TAKE(event);
	}
}
