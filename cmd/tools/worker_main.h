/* The inside of a worker. Everything here runs confined. */
#pragma once

#include <agentpipe/plugin.h>

/* What answers the calls: a shared object, or else a function of ours. */
struct guest {
	const char *library;
	int (*call)(struct agent_call *);
};

/* Answers calls until the channel closes. The context is a struct guest. */
void guest_main(int channel, const void *context);
