#include "chat/settings.h"

#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "chat/trust.h"
#include "config/piped.h"

static const struct option_spec own_options[] = {
	{ "thinking", NULL, OPTION_SWITCH, offsetof(struct chat_settings, shows_thinking),
	  "show the model's reasoning" },
	{ 0 },
};

static void add_as_typed(struct strings *words, char *const *argv)
{
	bool flags_ended = false;

	for (char *const *word = argv + 1; *word; word++) {
		flags_ended = flags_ended || text_equal(*word, "--");
		if (flags_ended || !text_equal(*word, "--thinking"))
			strings_add(words, *word);
	}
}

/* A prompt such as "logout" must not become a command. */
static void add_as_parsed(struct strings *words, const struct option_group *groups,
			  const struct strings *prompt)
{
	options_collect(groups, words);
	strings_add(words, prompt->count > 0 ? "--" : "--input=-");
	for (size_t i = 0; i < prompt->count; i++)
		strings_add(words, prompt->items[i]);
}

/* What we cannot parse may be one of agent-exec's own flags; then `parsed` is NULL. */
static int become_exec(char *const *argv, const struct command *parsed, struct error *why)
{
	AUTO_FREE char *program = path_installed("bin/agent-exec", why);
	AUTO_STRINGS struct strings words = { 0 };

	if (!program)
		return -1;
	strings_add(&words, program);
	if (parsed)
		add_as_parsed(&words, parsed->groups + 1, parsed->operands);
	else
		add_as_typed(&words, argv);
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
		.unlisted = (const char *[]){ "journal", "replay", "scratch", "track-reads", NULL },
	};

	*settings = (struct chat_settings){ 0 };
	run_settings_init(run, run_groups);
	int status = options_parse(&command, argv, why);

	if (status <= 0 && !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)))
		return become_exec(argv, status == 0 ? &command : NULL, why);
	if (status != 0)
		return status;
	if (settings->prompt.count > 1)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "there is more than one prompt; put it in quotes");
	interrupt_catch();
	if (keep_piped_files(run, why) < 0)
		return -1;
	options_collect(run_groups, &settings->flags);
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
