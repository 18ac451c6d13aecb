#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "common/hint.h"
#include "common/ripgrep.h"

static void explain_no_match(const struct tool *tool, const char *pattern)
{
	AUTO_FREE char *workspace = getcwd(NULL, 0);
	bool is_outside = text_after(pattern, "../") || text_after(pattern, "~/") ||
			  text_after(pattern, "$TMPDIR/") ||
			  (*pattern == '/' && workspace && !path_is_within(pattern, workspace));
	struct stat status;

	if (is_outside && !*json_get_string_or(tool->arguments, "path", ""))
		tool_hint(tool, "only the workspace was searched; give the directory as `path`");
	else if (stat(pattern, &status) == 0 && S_ISDIR(status.st_mode) &&
		 !target_is_denied(tool, pattern))
		tool_hint(
			tool,
			"only files are listed; for those in this directory, use the pattern %s/**",
			pattern);
}

static int list_files(struct tool *tool, struct error *why)
{
	const char *pattern = ripgrep_pattern(tool, "pattern", why);
	AUTO_RIPGREP struct ripgrep search = {
		.list_flag = "--files",
		.nothing = "no files match by name (git-ignored ones are skipped). "
			   "The pattern * lists all; to search inside files, use grep",
	};

	if (!pattern || name_pattern_compile(&search.names, pattern, why) < 0)
		return -1;
	int count = ripgrep_run(tool, &search, why);

	if (count == 0)
		explain_no_match(tool, pattern);
	return count < 0 ? -1 : 0;
}

TOOL_PLUGIN(list_files);
