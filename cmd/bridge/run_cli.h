/* Giving a CLI one prompt, and following it to its end. */
#pragma once

#include "bridge/cli_process.h"
#include "bridge/transcript.h"

/* Starts a CLI that is prepared. `trace` is a descriptor, or -1. Returns 0 if the transcript holds
 * a finished answer. Either way, none of the CLI's processes is left. */
int errand_run(struct cli *cli, const cJSON *adapter, int trace, struct transcript *transcript,
	       struct error *why);
