#include "common/ripgrep.h"

static int grep(struct tool *tool, struct error *why)
{
	AUTO_TARGET struct target target = { 0 };
	const char *pattern = ripgrep_pattern(tool, why);
	const struct ripgrep search = {
		.flags = (const char *[]){ "--with-filename", "--line-number", "--no-heading",
					   "--crlf", "--max-columns=400", "--max-columns-preview",
					   "--regexp", pattern, NULL },
		.separator = '\n',
		.nothing = "no matches (case matters; binary and git-ignored files are skipped). "
			   "Try a single word with (?i) before it, or read the file",
	};

	if (!pattern || target_from_call(&target, tool, why) < 0)
		return -1;
	return ripgrep_run(tool, &target, &search, why);
}

TOOL_PLUGIN(grep);
