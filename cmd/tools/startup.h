/* The first worker of a run. Starting it proves that a tier works, and it reads AGENTS.md and
 * surveys the workspace with no more rights than a tool has. */
#pragma once

#include "tools/worker.h"

/* Sets the sandbox's tier to the best one in which the worker really starts, and leaves it running.
 */
int startup_choose_tier(struct worker *probe_worker, struct sandbox *sandbox, struct error *why);
/* Starts the worker in the sandbox's present tier. The error is the bare reason. */
int startup_try_tier(struct worker *probe_worker, const struct sandbox *sandbox, struct error *why);

/* Makes a call that names no tool, and returns the array of what the worker emitted. `file` says in
 * an error what the worker was reading. */
cJSON *startup_ask(struct worker *worker, const char *arguments, const char *file,
		   struct error *why);
/* Has the worker read the AGENTS.md files, and returns the `instructions` of the tools event. */
cJSON *startup_read_instructions(struct worker *probe_worker, const struct sandbox *sandbox,
				 struct error *why);
/* Has a new worker of that kind read those that a call is the first to come near, and returns the
 * `instructions` of its result. `tool` is the manifest's entry. */
cJSON *startup_read_nested_instructions(const struct sandbox *sandbox, const cJSON *tool,
					const cJSON *call, struct error *why);
/* The `survey` of the tools event; NULL under --track-reads, or if it cannot be taken. */
cJSON *startup_survey(struct worker *probe_worker, const struct sandbox *sandbox);
