/* The command line of agent-chat. */
#pragma once

#include "config/run_settings.h"

struct chat_settings {
	bool shows_thinking;
	struct strings prompt; /* the operands: none or one */
	struct strings flags;  /* for agent-run */
	struct run_settings run;
};

/*
 * Returns as options_parse, having asked about trust and applied the config. Without a terminal the
 * process becomes agent-exec instead. Release the settings whatever it returns.
 */
int chat_settings_read(struct chat_settings *settings, char *const *argv, struct error *why);
void chat_settings_release(struct chat_settings *settings);
