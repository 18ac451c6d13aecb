#include <unistd.h>

#include "base/interrupt.h"
#include "base/options.h"
#include "base/text.h"
#include "render/render.h"

#define FIELD(name) offsetof(struct render_settings, name)

static const struct option_spec specs[] = {
	{ "format", RENDER_FORMATS, OPTION_CHOICE, FIELD(format),
	  "what to write; text, the answer alone, by default" },
	{ "output", "FILE", OPTION_TEXT, FIELD(output), "write to FILE, whole and only on success",
	  .letter = 'o' },
	{ "depfile", "FILE", OPTION_TEXT, FIELD(depfile),
	  "list the files that the run read, for make or ninja" },
	{ "depfile-target", "NAME", OPTION_TEXT, FIELD(depfile_target),
	  "what depends on them (default: the file of -o)" },
	{ "depfile-format", DIALECT_NAMES, OPTION_CHOICE, FIELD(dialect),
	  "who will read it (default: whichever started us)" },
	{ "progress", NULL, OPTION_SWITCH, FIELD(progress),
	  "show the work on stderr, in plain lines" },
	{ "include-tool-io", NULL, OPTION_SWITCH, FIELD(include_tool_io),
	  "put arguments and results in JSON's toolCalls" },
	{ 0 },
};

/* A script that asked for JSON gets its error as JSON, even if the bad flag came first. */
static void find_format(struct render_settings *settings, char **argv)
{
	struct error ignored;

	for (char **word = argv + 1; *word && !text_equal(*word, "--"); word++) {
		const char *name =
			text_equal(*word, "--format") ? word[1] : text_after(*word, "--format=");

		if (name)
			option_set(&specs[0], settings, name, &ignored);
	}
}

static int check_operands(const struct strings *streams, struct error *why)
{
	if (streams->count > 1)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "unexpected argument '%s'; give one stream, or join them with cat",
				 streams->items[1]);
	if (streams->count == 0 && isatty(STDIN_FILENO))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "stdin is a terminal; pipe agent-run into it, or name a stream");
	return 0;
}

int main(int argc, char **argv)
{
	struct render_settings settings = { 0 };
	AUTO_STRINGS struct strings streams = { 0 };
	const struct command command = {
		.usage = "[OPTION]... [STREAM]",
		.summary =
			"Turn a run's events into its answer, JSON or a transcript, and exit as it did.",
		.example = "agent-prompt task.txt | agent-run | agent-render -o answer.txt",
		.groups = (struct option_group[]){ { "Options", specs, &settings }, { 0 } },
		.operands = &streams,
	};
	struct error why;
	int parsed = options_parse(&command, argv, &why), exit_code = EXIT_DONE;

	(void)argc;
	if (parsed < 0 || (parsed == 0 && check_operands(&streams, &why) < 0)) {
		find_format(&settings, argv);
		exit_code = render_failure(&settings, &why);
	} else if (parsed == 0) {
		exit_code = render_stream(&settings, streams.count ? streams.items[0] : "-");
	}
	options_release(specs, &settings);
	return interrupt_exit(exit_code);
}
