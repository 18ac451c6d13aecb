#include "client/tool_flags.h"

#include "base/text.h"

bool tool_flags_is_own_server(const char *command)
{
	return text_equal(command, "agent-tools");
}

bool tool_flags_only_adds(const struct tool_server *server, const struct tool_server *own)
{
	JSON_EACH(tool, json_get(server->hello, "tools"))
		JSON_EACH(ours, json_get(own->hello, "tools"))
			if (json_member_is(ours, "name", json_get_string(tool, "name")))
				return false;
	return json_member_is(json_get(server->hello, "sandbox"), "mode", "none");
}

cJSON *tool_flags_asked_for(const struct strings *flags, bool sandbox_by_flag)
{
	const struct tool_settings defaults = TOOL_SETTINGS_DEFAULT;
	AUTO_STRINGS struct strings usual = { 0 };
	cJSON *asked_for = cJSON_CreateArray();

	options_to_argv(tool_options, &defaults, &usual);
	for (size_t i = 0; i < flags->count; i++) {
		const char *flag = flags->items[i];

		if ((sandbox_by_flag && text_after(flag, "--sandbox=")) ||
		    (!strings_contain(&usual, flag) && !text_after(flag, "--cwd=")))
			json_add_string(asked_for, NULL, flag);
	}
	return asked_for;
}

int tool_flags_check(const cJSON *asked_for, const struct tool_server *server, struct error *why)
{
	const char *mode = json_get_string(json_get(server->hello, "sandbox"), "mode");

	if (!server->is_foreign || tool_server_supports(server, "tool_flags"))
		return 0;
	JSON_EACH(each, asked_for) {
		const char *flag = json_string(each);

		if (!text_equal(text_after(flag, "--sandbox="), mode))
			return error_set(why, FAULT_BAD_INVOCATION,
					 "%.*s cannot be enforced on a --tool-server; "
					 "give it to the server's own command",
					 (int)strcspn(flag, "="), flag);
	}
	return 0;
}
