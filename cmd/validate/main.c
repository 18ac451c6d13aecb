#include <signal.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "validate/validate.h"

/* A bad flag may stop the parser before it has seen the mode, which decides how to fail. */
static bool asks_for_plain_json(char *const *argv)
{
	for (; *argv && !text_equal(*argv, "--"); argv++)
		if (text_equal(*argv, "--document") || text_equal(*argv, "--lines"))
			return true;
	return false;
}

static int run(struct validate_settings *settings, char *const *argv)
{
	AUTO_STRINGS struct strings operands = { 0 };
	struct option_group groups[] = { { "Options", validate_options, settings }, { 0 } };
	const struct command command = {
		.usage = "[OPTION]... [SCHEMA]\n"
			 "       agent-validate --document|--lines [OPTION]... SCHEMA [FILE]...",
		.summary = "Checks a stream's answer, or plain JSON, against a JSON Schema.",
		.example = "agent-validate --lines person.schema.json people.jsonl",
		.groups = groups,
		.operands = &operands,
	};
	struct error why;
	int parsed = options_parse(&command, argv, &why);

	if (parsed > 0)
		return EXIT_DONE;
	if (parsed == 0)
		parsed = validate_check_settings(settings, &operands, &why);
	if (settings->document || settings->lines || (parsed < 0 && asks_for_plain_json(argv))) {
		/* There is nothing to save, so other signals may simply kill. */
		signal(SIGPIPE, SIG_IGN);
		signal(SIGXFSZ, SIG_IGN);
		return parsed < 0 ? error_report(&why) : validate_files(settings, &operands);
	}
	AUTO_FILTER struct filter filter = filter_open();

	if (parsed < 0)
		return filter_fail(&filter, &why);
	return validate_stream(&filter, operands.count ? operands.items[0] : NULL,
			       &settings->schema);
}

int main(int argc __attribute__((unused)), char **argv)
{
	struct validate_settings settings = { 0 };
	int exit_code = run(&settings, argv);

	options_release(validate_options, &settings);
	return interrupt_exit(exit_code);
}
