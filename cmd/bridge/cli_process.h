/* One run of a CLI, as a process. Whatever ends it, or us, ends all that it started. */
#pragma once

#include "bridge/cli_env.h"
#include "bridge/request.h"

/* The caller sets the first group, and `out` to -1. */
struct cli {
	struct habitat *habitat;
	const struct request *request;

	struct confined process; /* its chatter is the CLI's stderr */
	int out;
};

/* Confines a process that waits to become the CLI, so that the tier is known before that runs. */
int cli_prepare(struct cli *cli, struct error *why);
/* Lets it go. FAULT_BAD_CONFIG if the program cannot be run. */
int cli_start(struct cli *cli, struct error *why);
/* Returns its wait status, when nothing of it is left. Does nothing without a process. */
int cli_stop(struct cli *cli);
