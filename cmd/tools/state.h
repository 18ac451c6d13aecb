/* The tool server's state, which host.c sets up and call.c uses. */
#pragma once

#include "event/filter.h"
#include "event/tool_inbox.h"
#include "policy/proxy.h"
#include "sandbox/watch.h"
#include "secret/checkout.h"
#include "tools/catalog.h"
#include "tools/changed_files.h"
#include "tools/reads.h"
#include "tools/skills.h"
#include "tools/worker.h"
#include "workspace/branch_switch.h"
#include "workspace/scratch.h"

struct worker_slot {
	struct worker worker;
	int crashes; /* in a row */
};

struct host {
	const struct tool_settings *settings;
	struct event_writer *output;
	struct inbox inbox;
	struct catalog catalog;
	struct sandbox sandbox;
	struct proxy proxy;
	struct plugin_dirs dirs;
	struct skills skills;
	struct control_watch watch;
	struct branch_switch branches;
	struct worker_slot *slots; /* one for each plugin */
	struct temp temp;	   /* made on first use */
	struct spill_dir spill_dir;
	struct checkout_secrets *secrets;
	struct reads reads;
	struct changed_files changed_files;
	cJSON *seen;		 /* see tools/seen.h */
	struct scratch *scratch; /* NULL without --scratch */
	bool has_run_tool, is_watching, has_answered, failed_to_save;
};

/* Restores the protected files, and writes an event for each. `id` is the call's, or NULL. */
int host_restore(struct host *host, const cJSON *id, bool is_thorough,
		 struct restored_files *restored, struct error *why);
/* Runs the first call of the inbox and writes its events. Fails only if the run cannot go on. */
int host_answer_call(struct host *host, struct error *why);
