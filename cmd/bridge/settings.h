/* The flags of agent-bridge. No config sets them, so only the guards that are asked for apply. */
#pragma once

#include "base/clock.h"
#include "base/options.h"
#include "config/tool_settings.h"

/* It counts from the end of the input, since earlier stages have limits of their own. */
#define BRIDGE_TIMEOUT_DEFAULT (10 * MINUTE_MS)

struct bridge_settings {
	const char *name; /* of the adapter; NULL only with `list` */
	bool list;
	char *bin, *config, *profile;
	char *config_layers; /* from a parent, in place of the config files; see config_request */
	char *model, *session;
	int64_t max_steps, timeout_ms;
	struct strings allow;
	struct tool_settings tools; /* the workspace, the sandbox and --env */
	bool has_mode;		    /* else the CLI keeps its defaults, and tools.mode is none */
	struct strings hidden_from_checks; /* --hide and --held-out; tools.hide also has
					      --hide-from-model */
	char *schema;
	struct strings checks, may_change;
	char *held_out;
	int64_t max_fixes;
	bool no_snapshot;
	char *trace, *log;
	struct strings operands;
};

/* Returns as options_parse does. Release the settings whatever it returns. */
int bridge_settings_read(struct bridge_settings *settings, char *const *argv, struct error *why);
/* Whether a flag names paths, which only our own sandbox can honour. */
bool bridge_settings_name_paths(const struct bridge_settings *settings);
void bridge_settings_release(struct bridge_settings *settings);
