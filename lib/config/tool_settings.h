/* The flags of agent-tools, which agent-run takes too and passes on. */
#pragma once

#include "base/clock.h"
#include "base/options.h"
#include "sandbox/sandbox.h"

struct tool_settings {
	char *cwd;
	enum sandbox_mode mode;
	struct strings writable, readable, hide,
		run_files;		  /* relative ones start at the workspace */
	struct strings hidden_from_model; /* by a checkout's config, and so not from checks */
	struct strings protect;
	bool network;
	struct strings allow_hosts, env;
	struct strings plugins, skills;
	bool no_skills, scratch, track_reads, keep_jobs;
	char *kept_patch;
	int64_t tool_timeout;
	int64_t max_memory; /* 0 for the default, which depends on the machine */
};

#define TOOL_SETTINGS_DEFAULT \
	((struct tool_settings){ .mode = SANDBOX_WORKSPACE, .tool_timeout = 10 * MINUTE_MS })

extern const struct option_spec tool_options[];
/* For agent-tools alone. A tier may lack this guard, so it is not one for users to ask for. */
extern const struct option_spec run_file_options[];

/* Refuses flags that do not go together. */
int tool_settings_check(const struct tool_settings *settings, struct error *why);

/* Borrows from the settings. */
struct sandbox_request tool_sandbox_request(const struct tool_settings *settings);
