/* One run of a CLI: giving it a prompt, and following it to its end. When the CLI ends, or we do,
 * every process that it started is killed. */
#pragma once

#include "bridge/adapter.h"
#include "bridge/cli_env.h"
#include "bridge/transcript.h"

/* The caller sets the first group, and `out` to -1. */
struct cli {
	struct cli_env *env;
	const struct cli_request *request;

	struct confined process; /* its stderr is the CLI's */
	int out;
};

/* Chooses the tier, and starts a process that confines itself and waits to become the CLI. */
int cli_prepare(struct cli *cli, struct error *why);
/* Runs a CLI that is prepared. `trace` is a descriptor, or -1. Returns 0 if the transcript holds a
 * finished answer. Fails with FAULT_BAD_CONFIG if the program cannot be run. */
int cli_run(struct cli *cli, const cJSON *adapter, int trace, struct transcript *transcript,
	    struct error *why);
/* Kills what is left of the CLI, and returns its wait status. Does nothing without a process. */
int cli_stop(struct cli *cli);
