/*
 * The skills of a run. The host only chooses directories and makes them readable: the `skill`
 * plugin reads them, confined. Without such a directory, no worker starts and the model is told
 * nothing.
 */
#pragma once

#include "tools/catalog.h"
#include "tools/plugin_dirs.h"

/* Starts as { 0 }. */
struct skills {
	struct skill_source *sources; /* of two skills with one name, the earlier counts */
	size_t source_count;
	cJSON *found; /* by name: {directory, name, description} */
};

/* Before any worker starts. */
int skills_plan(struct skills *skills, const struct tool_settings *settings,
		struct plugin_dirs *dirs, struct error *why);
/* Once the sandbox has its tier. Adds the tool `skill` if there are any. A bad skill fails this if
 * --skill named it, and is otherwise left out with a warning. */
int skills_find(struct skills *skills, const struct sandbox *sandbox, struct catalog *catalog,
		struct error *why);
/* The `skills` field of the tools event; NULL if there are none. */
cJSON *skills_describe(const struct skills *skills);
/* Links each as skills/NAME in a new temporary directory, which the model can name as $TMPDIR. */
int skills_link(const struct skills *skills, const struct temp *temp, struct error *why);
void skills_release(struct skills *skills);
