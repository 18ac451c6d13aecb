#include <string.h>

#include "common/change.h"

static int write_file(struct tool *tool, struct error *why)
{
	AUTO_TARGET struct target target = { 0 };
	AUTO_ORIGINAL struct original original = { 0 };
	AUTO_BUF struct buf contents = { 0 };
	struct stat status;

	if (target_from_call(&target, tool, why) < 0)
		return -1;
	if (!*basename(target.path))
		return error_set(
			why, FAULT_BAD_INPUT,
			"%s/ names a folder; name a file in it, and the folder is created too",
			target.name);
	if (stat(target.path, &status) == 0 && original_read(&original, &target, why) < 0)
		return -1;
	tool_get_bytes(tool, "content", &contents);
	return change_file(tool, &target, &original, &contents, why);
}

TOOL_PLUGIN(write_file);
