/* What --scratch and --track-reads need to know of a file. The caller frees each result. */
#pragma once

#include <sys/stat.h>

#include "base/buf.h"

/* The way from a folder to a path, both absolute and tidy; "." if they are the same. */
char *path_relative(const char *path, const char *folder);
/* Its reverse. An absolute path stays as it is. */
char *path_join(const char *folder, const char *path);
bool path_is_within_any(const char *path, const struct strings *folders);
/* A word that differs once the file has been changed or replaced. */
char *file_version(const struct stat *status);
