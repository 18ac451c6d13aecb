/* The command line of agent-chat. Without a terminal, the process becomes agent-exec. */
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "chat/chat.h"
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

/* The "--" keeps a prompt such as "logout" from being taken for a command of agent-exec. */
static void add_as_parsed(struct strings *words, const struct option_group *groups,
			  const struct strings *prompt)
{
	options_collect(groups, words);
	strings_add(words, prompt->count > 0 ? "--" : "--input=-");
	strings_add_all(words, prompt);
}

/* `parsed` is NULL if we could not parse the words, which may hold one of agent-exec's own flags.
 * Our stdin is still unread, so agent-exec can attach it. */
static int exec_agent_exec(char *const *argv, const struct command *parsed, struct error *why)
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

/* Warnings about the config are written here, before any line is being edited. */
static int resolve(struct run_settings *run, struct option_group *groups, struct error *why)
{
	const char *refused = run_settings_find(run, TRAIT_ONE_TURN);

	if (refused)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--%s is for one turn, and a chat has many; leave it out",
				 refused);
	/* The trust question reads --config first, so a pipe must be copied before that. */
	if (keep_piped_files(run, why) < 0 ||
	    trust_ask(run->tools.cwd ?: ".", run->config, why) < 0)
		return -1;
	return run_settings_resolve(run, (struct config_request){ .groups = groups }, why);
}

/* Returns as options_parse. Release the settings whatever it returns. */
static int read_settings(struct chat_settings *settings, char *const *argv, struct error *why)
{
	struct option_group groups[1 + RUN_GROUPS_MAX] = { { "Chat", own_options, settings } };
	struct option_group *run_groups = groups + 1;
	struct run_settings *run = &settings->run;
	const struct command command = {
		.usage = "[OPTION]... [PROMPT]",
		.summary = "Talks with a model, which works in this directory. "
			   "Without a terminal, it is agent-exec.",
		.example = "agent-chat --permission ask --continue",
		.groups = groups,
		.operands = &settings->prompt,
		.unlisted_traits = TRAIT_ONE_TURN,
	};

	*settings = (struct chat_settings){ 0 };
	run_settings_init(run, run_groups);
	int status = options_parse(&command, argv, why);

	if (status <= 0 && !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)))
		return exec_agent_exec(argv, status == 0 ? &command : NULL, why);
	if (status != 0)
		return status;
	if (settings->prompt.count > 1)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "there is more than one prompt; put it in quotes");
	interrupt_catch();
	return resolve(run, run_groups, why);
}

static void release_settings(struct chat_settings *settings)
{
	strings_release(&settings->prompt);
	run_settings_release(&settings->run);
}

static int agent_chat(char *const *argv)
{
	AUTO(release_settings) struct chat_settings settings;
	struct error why;
	int status = read_settings(&settings, argv, &why);

	if (status != 0)
		return status < 0 ? error_report(&why) : EXIT_DONE;
	return chat_run(&settings);
}

int main(int argc, char **argv)
{
	(void)argc;
	return interrupt_exit(agent_chat(argv));
}
