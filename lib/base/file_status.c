#include "base/file_status.h"

#include "base/path.h"

struct stat file_status(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 ? status : (struct stat){ 0 };
}

struct stat file_status_in(const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);

	return file_status(path);
}
