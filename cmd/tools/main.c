/* The tool server: tool_call in, tool_result out. */
#include "base/interrupt.h"
#include "tools/host.h"

struct actions {
	bool list, probe;
};

static const struct option_spec action_options[] = {
	{ "list", NULL, OPTION_SWITCH, offsetof(struct actions, list),
	  "write the tools event, and end", SCOPE_FLAG },
	{ "probe", NULL, OPTION_SWITCH, offsetof(struct actions, probe),
	  "say what this machine can enforce, and end", SCOPE_FLAG },
	{ 0 },
};

static const struct option_spec settings_file_options[] = {
	{ "settings-file", "PATH", OPTION_LIST, 0, "a file of the run that nobody may change" },
	{ 0 },
};

static int run(struct tool_settings *settings, char *const *argv)
{
	AUTO_FILTER struct filter filter = filter_open();
	struct actions actions = { 0 };
	AUTO_STRINGS struct strings settings_files = { 0 };
	struct error why;
	struct command command = {
		.usage = "[OPTION]...",
		.summary =
			"Run each tool_call event on stdin in a sandbox, and write its tool_result.",
		.example = "echo '{\"type\":\"tool_call\",\"id\":\"1\",\"name\":\"run_command\","
			   "\"arguments\":{\"command\":\"make\"}}' | agent-tools",
		.groups =
			(struct option_group[]){
				{ "Workspace and sandbox", tool_options, settings },
				{ "From agent-run", run_file_options, settings },
				{ "Settings to restore", settings_file_options, &settings_files },
				{ "Instead of serving", action_options, &actions },
				{ 0 } },
	};
	int parsed = options_parse(&command, argv, &why);

	if (parsed != 0)
		return parsed > 0 ? EXIT_DONE : filter_fail(&filter, &why);
	if (actions.probe)
		return host_probe(settings, &why) < 0 ? error_report(&why) : EXIT_DONE;
	return host_serve(&filter, settings, &settings_files, actions.list);
}

int main(int argc, char **argv)
{
	struct tool_settings settings = TOOL_SETTINGS_DEFAULT;
	int exit_code = run(&settings, argv);

	(void)argc;
	options_release(tool_options, &settings);
	options_release(run_file_options, &settings);
	return interrupt_exit(exit_code);
}
