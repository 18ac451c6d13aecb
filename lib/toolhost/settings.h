/* The flags of agent-tools, which agent-run takes too and passes on. */
#pragma once

#include "base/options.h"

/* From the tightest to the loosest. */
enum sandbox_mode { SANDBOX_READONLY, SANDBOX_WORKSPACE, SANDBOX_NONE };
#define SANDBOX_MODE_NAMES "readonly|workspace|none"

struct tool_settings {
	char *cwd;
	enum sandbox_mode mode;
	struct strings writable;
};

#define TOOL_SETTINGS_DEFAULT ((struct tool_settings){ .mode = SANDBOX_WORKSPACE })

extern const struct option_spec tool_options[];
