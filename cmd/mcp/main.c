/* A tool server in front of MCP servers. */
#include "base/interrupt.h"
#include "mcp/mcp.h"

static int run(struct mcp_settings *settings, char *const *argv)
{
	AUTO_FILTER struct filter filter = filter_open();
	struct error why;
	struct command command = {
		.usage = "[OPTION]... FILE...",
		.summary =
			"Start the MCP servers that each FILE lists, and pass them the tool_call "
			"events on stdin.",
		.example = "agent-mcp --list .mcp.json | jq -r '.tools[].name'",
		.groups = (struct option_group[]){ { "Options", mcp_options, settings }, { 0 } },
		.operands = &settings->files,
	};
	int parsed = options_parse(&command, argv, &why);

	if (parsed == 0 && settings->files.count == 0)
		parsed = error_set(&why, FAULT_BAD_INVOCATION,
				   "name a file that lists \"mcpServers\"; see --help");
	if (parsed == 0 && !settings->list && strings_contain(&settings->files, "-"))
		parsed = error_set(&why, FAULT_BAD_INVOCATION,
				   "stdin carries the calls, so only with --list can it be a FILE");
	if (parsed != 0)
		return parsed > 0 ? EXIT_DONE : filter_fail(&filter, &why);
	return mcp_serve(&filter, settings);
}

int main(int argc, char **argv)
{
	struct mcp_settings settings = MCP_SETTINGS_DEFAULT;
	int exit_code = run(&settings, argv);

	(void)argc;
	options_release(mcp_options, &settings);
	strings_release(&settings.files);
	return interrupt_exit(exit_code);
}
