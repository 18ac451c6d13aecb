/* What the files of the host share. */
#pragma once

#include "event/filter.h"
#include "event/tool_inbox.h"
#include "sandbox/watch.h"
#include "tools/catalog.h"
#include "tools/reads.h"
#include "tools/skills.h"
#include "tools/worker.h"
#include "workspace/scratch.h"

/* A plugin's worker, and its record. */
struct station {
	struct worker worker;
	int crashes; /* in a row */
};

struct host {
	const struct tool_settings *settings;
	struct event_writer *output;
	struct inbox inbox;
	struct catalog catalog;
	struct sandbox sandbox;
	struct shelf shelf;
	struct skills skills;
	struct watch watch;
	struct station *stations; /* one for each plugin */
	struct temp temp;	  /* made on first use */
	struct archive archive;
	struct reads reads;
	struct scratch *scratch; /* NULL without --scratch */
	bool has_answered, failed_to_save;
};

/* Runs the first call of the inbox and writes its events. Fails only if the run cannot go on. */
int answer_call(struct host *host, struct error *why);

/* Sets the sandbox's tier to the best one in which a worker really starts, and leaves it running.
 * On trying one tier, the error is the bare reason. */
int survey_start(struct worker *scout, struct sandbox *sandbox, struct error *why);
int survey_try_tier(struct worker *scout, const struct sandbox *sandbox, struct error *why);
/* Makes a call without a tool's name, which reads files called `file`. Returns what it emitted. */
cJSON *survey_ask(struct worker *scout, const char *arguments, const char *file, struct error *why);
/* Has that worker read the AGENTS.md files, and returns them as `instructions`. */
cJSON *survey_instructions(struct worker *scout, const struct sandbox *sandbox, struct error *why);
