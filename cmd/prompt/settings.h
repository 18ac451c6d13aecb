/* The command line of agent-prompt. */
#pragma once

#include "base/options.h"

/* Starts as { 0 }. */
struct prompt_settings {
	struct strings task_files, messages;
	struct strings order; /* how those two were interleaved: see struct command */
	struct strings attachments, variables;
	char *system, *schema, *after;
};

extern const struct option_spec prompt_options[];

void prompt_settings_release(struct prompt_settings *settings);

/* Adds stdin as the task if none is named and nothing else reads it. Then finds the faults that
 * need no file to be read, and fails with FAULT_BAD_INVOCATION or FAULT_BAD_INPUT. */
int prompt_settings_settle(struct prompt_settings *settings, struct error *why);
