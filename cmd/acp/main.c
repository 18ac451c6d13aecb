#include <stdlib.h>

#include "acp/server.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "config/piped.h"

/* The editor chooses the sessions, and each has many turns. */
enum { REFUSED_TRAITS = TRAIT_ONE_TURN | TRAIT_SESSION };

static int agent_acp(char *const *argv, struct error *why)
{
	AUTO(run_settings_release) struct run_settings settings;
	AUTO_STRINGS struct strings operands = { 0 }, flags = { 0 };
	struct option_group groups[RUN_GROUPS_MAX];
	const struct command command = {
		.usage = "[OPTION]... [login]",
		.summary = "Serves an editor over the Agent Client Protocol, on stdin and stdout.",
		.example = "acpx --agent 'agent-acp --model ollama/qwen3' exec 'Explain main.c'",
		.groups = groups,
		.operands = &operands,
		.unlisted_traits = REFUSED_TRAITS,
	};

	run_settings_init(&settings, groups);
	int status = options_parse(&command, argv, why);

	if (status != 0)
		return status > 0 ? 0 : -1;
	const char *refused = run_settings_find(&settings, REFUSED_TRAITS);

	if (refused)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--%s is for one run, and an editor has many; leave it out",
				 refused);
	/* Each session lays its workspace's config under these flags, and reads their files again.
	 */
	if (keep_piped_files(&settings, why) < 0)
		return -1;
	options_collect(groups, &flags);
	if (operands.count == 1 && text_equal(operands.items[0], "login"))
		return acp_login(&flags, why);
	if (operands.count > 0)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "the only operand is login; prompts come from the editor");
	AUTO_FREE char *root = settings.tools.cwd ? realpath(settings.tools.cwd, NULL) : NULL;

	if (settings.tools.cwd && !root)
		return error_sys(why, FAULT_BAD_INVOCATION, "--cwd %s", settings.tools.cwd);
	return server_run(&flags, root, why);
}

int main(int argc, char **argv)
{
	struct error why;

	(void)argc;
	io_reserve_standard_streams();
	interrupt_catch();
	return interrupt_exit(agent_acp(argv, &why) < 0 ? error_report(&why) : EXIT_DONE);
}
