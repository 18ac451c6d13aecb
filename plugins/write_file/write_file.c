#include <string.h>

#include "common/change.h"

static int write_file(struct tool *tool, struct error *why)
{
	AUTO_PLACE struct place place = { 0 };
	AUTO_ORIGINAL struct original original = { 0 };
	AUTO_BUF struct buf contents = { 0 };
	struct stat status;

	if (place_from_call(&place, tool, why) < 0)
		return -1;
	if (!*basename(place.path))
		return error_set(
			why, FAULT_BAD_INPUT,
			"%s/ names a folder; name a file in it, and the folder is created too",
			place.name);
	if (stat(place.path, &status) == 0 && original_read(&original, &place, why) < 0)
		return -1;
	tool_get_bytes(tool, "content", &contents);
	return change_file(tool, &place, &original, &contents, why);
}

TOOL_PLUGIN(write_file);
