#include "base/interrupt.h"
#include "prompt/prompt.h"

int main(int argc, char **argv)
{
	AUTO_FILTER struct filter filter = filter_open();
	AUTO(prompt_settings_release) struct prompt_settings settings = { 0 };
	const struct command command = {
		.usage = "[FILE|-]... [OPTION]...",
		.summary = "Turns a task, with its files and images, into events for agent-run.",
		.example =
			"agent-prompt -m 'Review this' --file <(git diff) | agent-run | agent-render",
		.groups =
			(struct option_group[]){ { "Options", prompt_options, &settings }, { 0 } },
		.operands = &settings.task_files,
		.order = &settings.order,
	};
	struct error why;
	int parsed = options_parse(&command, argv, &why);

	(void)argc;
	if (parsed > 0)
		return EXIT_DONE;
	return interrupt_exit(parsed < 0 ? filter_fail(&filter, &why) :
					   prompt_run(&filter, &settings));
}
