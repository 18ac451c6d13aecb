/* The inside of a worker. Everything here runs confined. */
#pragma once

#include <agentpipe/plugin.h>

/* The code that answers a worker's calls: a shared object, or else a function of ours. */
struct worker_code {
	const char *library;
	int (*call)(struct agent_call *);
};

/* Answers calls until the channel closes. The context is a struct worker_code. */
void worker_main(int channel, const void *context);
