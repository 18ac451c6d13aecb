/* What agent-graph does. Each returns the exit code. */
#pragma once

#include "event/filter.h"
#include "graph/invocation.h"

/* Works through the graph, and writes one stream. */
int graph_drive(const struct graph_invocation *call, struct filter *filter);
/* --plan, which writes a stream too. */
int graph_plan(const struct graph_invocation *call, struct filter *filter);
/* --status and --dot, which change nothing. */
int graph_report(const struct graph_invocation *call);
