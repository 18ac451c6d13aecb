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

	if (!*path || stat(*path, &file) < 0 ||
	    (!S_ISFIFO(file.st_mode) && !path_is_descriptor(*path)))
		return 0;
	AUTO_CLOSE int copy = file_open_spool(NULL, why);

	if (copy < 0 || file_read(*path, &text, PIPED_FILE_MAX, why) < 0 ||
	    io_write(copy, text.data, text.length, why) < 0)
		return -1;
	free(*path);
	*path = path_for_children(TAKE_FD(copy));
	return 0;
}

int keep_piped_files(struct run_settings *run, struct error *why)
{
	char **paths[] = { &run->config, &run->policy.file, &run->system_prompt.file,
			   &run->appended_prompt.file };

	for (size_t i = 0; i < COUNT_OF(paths); i++)
		if (keep_if_piped(paths[i], why) < 0)
			return -1;
	for (size_t i = 0; i < run->mcp_configs.count; i++)
		if (keep_if_piped(&run->mcp_configs.items[i], why) < 0)
			return -1;
	return 0;
}
