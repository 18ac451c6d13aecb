/* agent-graph's command line, and the commands that it chooses among. */
#pragma once

#include "config/piped.h"
#include "event/filter.h"

/* Starts as { 0 }. */
struct graph_invocation {
	int64_t jobs, max_milestones;
	char *state, *plan;
	bool status, json, dot;
	struct strings operands;
	const char *path; /* of the graph */
	bool path_is_file;

	/* The rest is not set for --status and --dot. */
	struct run_settings run; /* resolved; each run gets a copy with its own changes */
	char *workspace;
	struct strings tool_environment; /* for the tool server that runs checks; it has no key */
};

/* Returns as options_parse. Release it whatever it returns. */
int graph_invocation_read(struct graph_invocation *args, char *const *argv, struct error *why);
void graph_invocation_release(struct graph_invocation *args);

/* The three commands. Each returns the exit code. */

/* Works through the graph, and writes one stream. */
int graph_run(const struct graph_invocation *args, struct filter *filter);
/* --plan, which writes a stream too. */
int graph_plan(const struct graph_invocation *args, struct filter *filter);
/* --status and --dot, which change nothing. */
int graph_report(const struct graph_invocation *args);
