/* A work graph as its file defines it. schemas/graph.json has the format. */
#pragma once

#include "base/digest.h"
#include "base/table.h"
#include "json/json.h"

/* The strings are borrowed from the graph's JSON. */
struct milestone {
	size_t index; /* its place in the file */
	const cJSON *json;
	const char *id, *prompt;
	const char *check; /* NULL for none */
	struct milestone **needs, **dependants;
	size_t need_count, dependant_count;
	struct digest definition; /* of all that decides what its work is */
};

/* Starts as { 0 }. */
struct graph {
	const char *name; /* for messages */
	struct buf text;
	cJSON *json;
	struct milestone *milestones;
	struct milestone **order; /* each comes after all that it needs */
	size_t count;
	struct table by_id;
};

#define AUTO_GRAPH AUTO(graph_release)

/* These fail with FAULT_BAD_INPUT and the place, and borrow the name or path.
 * Release the graph whatever they return. */
int graph_load(struct graph *graph, const char *path, struct error *why);
int graph_parse(struct graph *graph, const char *name, const char *text, struct error *why);
void graph_release(struct graph *graph);

/* Adds the paths and globs of its `may_change`. */
void milestone_list_may_change(const struct milestone *milestone, struct strings *patterns);

/* Whether the file that it was loaded from now says something else. */
bool graph_has_changed(const struct graph *graph);

/* The caller frees it. */
cJSON *graph_schema(struct error *why);
