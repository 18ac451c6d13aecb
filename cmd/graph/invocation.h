/* agent-graph's command line. */
#pragma once

#include "config/piped.h"

/* Starts as { 0 }. */
struct graph_invocation {
	int64_t jobs, max_milestones;
	char *state, *plan;
	bool status, json, dot;
	struct strings operands;
	const char *path; /* of the graph */
	bool path_is_file;

	/* From here on, only unless it is --status or --dot. */
	struct run_settings run;
	struct strings
		run_flags; /* those of the command line that each agent-run gets as they are */
	char *workspace;
	char *repository; /* as in struct sandbox: where the paths of a patch start */
	struct strings tool_environment; /* enough for agent-tools, and so without a key */
};

/* Returns as options_parse. Release it whatever it returns. */
int graph_invocation_read(struct graph_invocation *call, char *const *argv, struct error *why);
void graph_invocation_release(struct graph_invocation *call);

/* Starts the command line of an agent-run. */
int graph_run_command(const struct graph_invocation *call, struct strings *argv, struct error *why);
