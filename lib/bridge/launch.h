/* One run of a CLI, as a process. Whatever ends it, or us, ends all that it started. */
#pragma once

#include "bridge/habitat.h"

struct launch {
	const struct strings *argv; /* the program is the habitat's, whatever the first word says */
	const struct strings *variables; /* NAME=VALUE, besides those of the habitat */
	const struct buf *input;
};

/* Starts as { .out = -1 }. Its stderr is process.chatter. */
struct cli {
	struct confined process;
	int out;
};

/* FAULT_BAD_CONFIG if the program cannot be run. */
int cli_start(struct cli *cli, const struct habitat *habitat, const struct launch *launch,
	      struct error *why);
/* Returns its wait status, when nothing of it is left. */
int cli_stop(struct cli *cli);
