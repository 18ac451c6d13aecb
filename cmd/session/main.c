#include "base/interrupt.h"
#include "base/options.h"
#include "session/commands.h"

#define AT(field) offsetof(struct session_settings, field)

static const struct option_spec specs[] = {
	{ "json", NULL, OPTION_SWITCH, AT(json), "list: one JSON object a line" },
	{ "cwd", "DIR", OPTION_TEXT, AT(cwd), "list, prune: only this workspace's; fork: for it" },
	{ "older-than", "D", OPTION_DURATION, AT(older_than_ms),
	  "prune: only those idle this long (default: 30d)" },
	{ "keep", "N", OPTION_COUNT, AT(keep), "prune: all but the latest N" },
	{ "dry-run", NULL, OPTION_SWITCH, AT(dry_run), "prune: only say which would go" },
	{ 0 },
};

int main(int argc, char **argv)
{
	struct session_settings settings = { .keep = -1 };
	const struct command command = {
		.usage =
			"list | prune | show|follow|cancel SESSION | fork SESSION [NEW-ID] | answer SESSION TEXT...",
		.summary =
			"Look at and manage stored sessions. SESSION is an id, or a journal's path.",
		.example = "agent-session follow nightly | agent-render --format pretty",
		.groups = (struct option_group[]){ { "Options", specs, &settings }, { 0 } },
		.operands = &settings.operands,
		.order = &settings.flags,
	};
	struct error why;

	(void)argc;
	interrupt_catch();
	int parsed = options_parse(&command, argv, &why);
	int exit_code = parsed == 0 ? session_command(&settings, &why) : MIN(parsed, 0);

	options_release(specs, &settings);
	strings_release(&settings.operands);
	strings_release(&settings.flags);
	return interrupt_exit(exit_code < 0 ? error_report(&why) : exit_code);
}
