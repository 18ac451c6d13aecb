/* The tools that agent-run carries out itself, since they need the run, its user or its key. */
#pragma once

#include "run/run.h"

struct builtin_tool {
	const char *name;
	const char *definition; /* JSON, as the model is shown it */
	bool is_plugin;		/* --plugin NAME turns it on */
	bool ends_run; /* then any call of it counts, even one that is malformed or not offered */
	/* How many calls in a row it takes at once. With more than 1, it must itself pass each to
	 * permission_check_builtin. */
	size_t batch_max;
	bool (*is_offered)(const struct run_settings *settings); /* NULL for always */
	/* NULL, or adds to the definition what depends on the settings. */
	void (*complete)(cJSON *definition, const struct run_settings *settings);
	/* Records a result for each call. */
	int (*call)(struct run *run, const struct call *calls, size_t count, struct error *why);
};

/* The definitions of those that these settings offer, as an array. */
cJSON *builtin_describe(const struct run_settings *settings);
/* The tool that this tool_call is for; NULL if the call is for a tool server. */
const struct builtin_tool *builtin_find(const struct toolset *toolset, const cJSON *call);
bool builtin_is_plugin(const char *name);
/* Whether this tool_call ends the run. */
bool builtin_ends_run(const cJSON *call);
