/* A tool server in front of MCP servers. */
#include "base/interrupt.h"
#include "base/options.h"
#include "mcp/proxy.h"

#define AT(field) offsetof(struct mcp_settings, field)

static const struct option_spec mcp_options[] = {
	{ "list", NULL, OPTION_SWITCH, AT(list), "write the tools event, and end", SCOPE_FLAG },
	{ "keep-going", NULL, OPTION_SWITCH, AT(keep_going),
	  "go on without a server that does not start", SCOPE_FLAG },
	{ "cwd", "DIR", OPTION_TEXT, AT(cwd),
	  "where servers start (default: the current directory)", SCOPE_FLAG },
	{ "tool-timeout", "D", OPTION_DURATION, AT(tool_timeout),
	  "the most a call may take (default: 10m)", SCOPE_FLAG },
	{ "readable", "PATH", OPTION_LIST, AT(readable), "do not mask the secrets of this file",
	  SCOPE_FLAG, TRAIT_PATH },
	{ "env", "NAME[=VALUE]", OPTION_LIST, AT(env), "mask this variable, if it looks secret",
	  SCOPE_FLAG },
	{ 0 },
};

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
	return proxy_serve(&filter, settings);
}

int main(int argc, char **argv)
{
	struct mcp_settings settings = { .tool_timeout = 10 * MINUTE_MS };
	int exit_code = run(&settings, argv);

	(void)argc;
	options_release(mcp_options, &settings);
	strings_release(&settings.files);
	return interrupt_exit(exit_code);
}
