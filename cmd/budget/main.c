#include "base/interrupt.h"
#include "base/options.h"
#include "budget/commands.h"

static const struct option_spec specs[] = {
	{ "json", NULL, OPTION_SWITCH, offsetof(struct budget_settings, json),
	  "show: print a JSON object" },
	{ 0 },
};

int main(int argc, char **argv)
{
	struct budget_settings settings = { 0 };
	const struct command command = {
		.usage = "show|reset FILE",
		.summary = "Shows or resets what runs have spent of a --budget file.",
		.example = "agent-budget show budget.json",
		.groups = (struct option_group[]){ { "Options", specs, &settings }, { 0 } },
		.operands = &settings.operands,
	};
	struct error why;

	(void)argc;
	interrupt_catch();
	int status = options_parse(&command, argv, &why) ?: budget_command(&settings, &why);

	strings_release(&settings.operands);
	return interrupt_exit(status < 0 ? error_report(&why) : EXIT_DONE);
}
