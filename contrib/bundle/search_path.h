#pragma once

#include <fcntl.h>

#include "base/path.h"

/* A directory of the runtime, as an entry for one of glibc's search paths. Those cannot hold a
 * colon, so it is named by a descriptor, which is put in *fd. */
static inline char *search_path_of(const char *name, int *fd)
{
	AUTO_FREE char *dir = path_bundled(name);

	*fd = open(dir, O_PATH | O_CLOEXEC);
	return xasprintf("/proc/self/fd/%d", *fd);
}
