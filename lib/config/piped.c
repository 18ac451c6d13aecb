#include "config/piped.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/io.h"
#include "base/text.h"

#define PIPED_FILE_MAX (100 * MIB)

bool path_is_descriptor(const char *path)
{
	return text_after(path, "/dev/fd/") || text_after(path, "/dev/std") ||
	       text_after(path, "/proc/self/fd/");
}

char *path_for_children(int fd)
{
	return xasprintf("/proc/%d/fd/%d", getpid(), fd);
}

static int keep_if_piped(char **path, struct error *why)
{
	AUTO_BUF struct buf text = { 0 };
	struct stat file;

	if (!*path || path_is_stdin(*path) || stat(*path, &file) < 0 ||
	    (!S_ISFIFO(file.st_mode) && !path_is_descriptor(*path)))
		return 0;
	if (file_read(*path, &text, PIPED_FILE_MAX, why) < 0)
		return -1;
	int copy = file_in_memory(text.data, text.length, why);

	if (copy < 0)
		return -1;
	free(*path);
	*path = path_for_children(copy);
	return 0;
}

int keep_piped_files(struct run_settings *run, struct error *why)
{
	struct option_group groups[RUN_GROUPS_MAX];

	run_settings_groups(run, groups);
	EACH_OPTION(group, spec, groups) {
		void *field = (char *)group->settings + spec->offset;
		struct strings paths = { field, 1 };

		if (!(spec->traits & TRAIT_INPUT))
			continue;
		if (spec->kind == OPTION_LIST)
			paths = *(struct strings *)field;
		for (size_t i = 0; i < paths.count; i++)
			if (keep_if_piped(&paths.items[i], why) < 0)
				return error_prefix(why, "--%s", spec->name);
	}
	return 0;
}
