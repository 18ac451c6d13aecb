/* The conversation on the terminal. */
#pragma once

#include "config/run_settings.h"

struct chat_settings {
	bool shows_thinking;
	struct strings prompt;	 /* the operands: none or one */
	struct run_settings run; /* resolved */
};

/* Reports any failure, and returns the exit code. */
int chat_run(const struct chat_settings *settings);
