#include "chat/settings.h"

#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "chat/trust.h"
#include "front/flags.h"

static const struct option_spec own_options[] = {
	{ "thinking", NULL, OPTION_SWITCH, offsetof(struct chat_settings, shows_thinking),
	  "show the model's reasoning" },
	{ 0 },
};

static int become_exec(char *const *argv, bool reads_stdin, struct error *why)
{
	AUTO_FREE char *program = path_installed("bin/agent-exec", why);
	AUTO_STRINGS struct strings words = { 0 };
	bool flags_ended = false;

	if (!program)
		return -1;
	strings_add(&words, program);
	if (reads_stdin)
		strings_add(&words, "--input=-");
	for (char *const *word = argv + 1; *word; word++) {
		flags_ended = flags_ended || text_equal(*word, "--");
		if (flags_ended || !text_equal(*word, "--thinking"))
			strings_add(&words, *word);
	}
	execv(program, words.items);
	return error_sys(why, FAULT_BAD_CONFIG, "cannot start %s", program);
}

int chat_settings_read(struct chat_settings *settings, char *const *argv, struct error *why)
{
	struct option_group groups[1 + RUN_GROUPS_MAX] = { { "Chat", own_options, settings } };
	struct option_group *run_groups = groups + 1;
	struct run_settings *run = &settings->run;
	const struct command command = {
		.usage = "[OPTION]... [PROMPT]",
		.summary = "Talks with a model, which works in this folder. "
			   "Without a terminal, it is agent-exec.",
		.example = "agent-chat --permission ask --continue",
		.groups = groups,
		.operands = &settings->prompt,
	};

	*settings = (struct chat_settings){ 0 };
	run_settings_init(run, run_groups);
	int status = options_parse(&command, argv, why);

	/* What we cannot parse may be one of its own flags. */
	if (status <= 0 && !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)))
		return become_exec(argv, status == 0 && settings->prompt.count == 0, why);
	if (status != 0)
		return status;
	if (settings->prompt.count > 1)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "there is more than one prompt; put it in quotes");
	interrupt_catch();
	flags_collect(&settings->flags, run_groups);
	if (trust_ask(run->tools.cwd ?: ".", run->config, why) < 0)
		return -1;
	return run_settings_configure(
		run, (struct config_request){ .groups = run_groups, .is_quiet = true }, why);
}

void chat_settings_release(struct chat_settings *settings)
{
	strings_release(&settings->prompt);
	strings_release(&settings->flags);
	run_settings_release(&settings->run);
}
