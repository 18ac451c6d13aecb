#include <unistd.h>

#include "base/interrupt.h"
#include "base/io.h"
#include "base/options.h"
#include "cache/commands.h"

#define AT(field) offsetof(struct cache_settings, field)

static const struct option_spec specs[] = {
	{ "max-size", "SIZE", OPTION_TEXT, AT(max_size), "prune: down to this, as in 500M" },
	{ "older-than", "D", OPTION_DURATION, AT(older_than_ms),
	  "prune: those unused for this long, as in 30d" },
	{ "dry-run", NULL, OPTION_SWITCH, AT(dry_run), "prune: only say how much would go" },
	{ "json", NULL, OPTION_SWITCH, AT(json), "stats, prune: print a JSON object" },
	{ 0 },
};

int main(int argc, char **argv)
{
	struct cache_settings settings = { 0 };
	const struct command command = {
		.usage = "stats DIR | prune DIR | forget STREAM",
		.summary = "Measures and prunes the replies that agent-run --cache keeps.",
		.example = "agent-cache prune ~/.cache/replies --max-size 500M",
		.groups = (struct option_group[]){ { "Options", specs, &settings }, { 0 } },
		.operands = &settings.operands,
	};
	AUTO_BUF struct buf out = { 0 };
	struct error why;

	(void)argc;
	interrupt_catch();
	int status = options_parse(&command, argv, &why) ?: cache_command(&settings, &out, &why);

	if (status == 0 && io_write(STDOUT_FILENO, out.data, out.length, &why) < 0)
		status = error_prefix(&why, "cannot write stdout");
	options_release(specs, &settings);
	strings_release(&settings.operands);
	return interrupt_exit(status < 0 ? error_report(&why) : EXIT_DONE);
}
