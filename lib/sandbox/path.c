#include "sandbox/path.h"

#include <stdint.h>

#include "base/file.h"
#include "base/text.h"

char *path_relative(const char *path, const char *folder)
{
	AUTO_FREE char *shared = xstrdup(text_equal(folder, "/") ? "" : folder);
	AUTO_BUF struct buf way = { 0 };

	for (; *shared && !path_is_within(path, shared); *strrchr(shared, '/') = '\0')
		buf_puts(&way, "/..");
	buf_puts(&way, path + strlen(shared));
	return xstrdup(way.length > 1 ? way.data + 1 : ".");
}

char *file_version(const struct stat *status)
{
	return xasprintf("%jx,%jx,%jx,%jx.%lx", (uintmax_t)status->st_ino,
			 (uintmax_t)status->st_size, (uintmax_t)status->st_mtim.tv_sec,
			 (uintmax_t)status->st_ctim.tv_sec, (unsigned long)status->st_ctim.tv_nsec);
}

char *path_join(const char *folder, const char *path)
{
	if (path[0] == '/')
		return xstrdup(path);
	AUTO_FREE char *start = xstrdup(text_equal(folder, "/") ? "" : folder);

	for (; text_after(path, "../") && strchr(start, '/'); path += strlen("../"))
		*strrchr(start, '/') = '\0';
	return xasprintf("%s/%s", start, path);
}

bool path_is_within_any(const char *path, const struct strings *folders)
{
	for (size_t i = 0; i < folders->count; i++)
		if (path_is_within(path, folders->items[i]))
			return true;
	return false;
}
