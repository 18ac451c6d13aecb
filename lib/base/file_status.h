/* lstat(2) as an expression. The result is all zero if there is no such file. */
#pragma once

#include <sys/stat.h>

struct stat file_status(const char *path);
struct stat file_status_in(const char *dir, const char *name);
