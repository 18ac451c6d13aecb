#include "toolhost/settings.h"

#define AT(field) offsetof(struct tool_settings, field)

const struct option_spec tool_options[] = {
	{ "cwd", "DIR", OPTION_TEXT, AT(cwd), "the workspace (default: the current folder)",
	  SCOPE_FLAG },
	{ "sandbox", SANDBOX_MODE_NAMES, OPTION_CHOICE, AT(mode),
	  "what tools may touch (default: workspace)", SCOPE_LOWER },
	{ "writable", "PATH", OPTION_LIST, AT(writable),
	  "let tools write only here, not the whole workspace" },
	{ 0 },
};
