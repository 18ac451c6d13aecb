/* Giving a CLI one prompt, and following it to its end. */
#pragma once

#include "bridge/launch.h"
#include "bridge/transcript.h"

struct errand {
	const cJSON *adapter;
	const struct habitat *habitat;
	struct launch launch;
	int trace; /* a descriptor, or -1 */
};

/* 0 if the transcript holds a finished answer. Either way, none of the CLI's processes is left. */
int errand_run(const struct errand *errand, struct transcript *transcript, struct error *why);
