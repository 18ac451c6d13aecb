/* The commands of agent-budget. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct budget_settings {
	struct strings operands; /* the command, and the budget file */
	bool json;
};

/* Writes to stdout. */
int budget_command(const struct budget_settings *settings, struct error *why);
