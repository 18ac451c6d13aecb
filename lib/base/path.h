/* Paths as text, and where our own files are kept. The caller frees each path that is returned. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* DIR/PATH, or PATH alone if that is absolute. */
char *path_join(const char *dir, const char *path);
/* The way from a directory to a path, both absolute and tidy; "." if they are the same. */
char *path_relative(const char *path, const char *dir);
/* The reverse of path_relative: as path_join, but each leading "../" shortens the directory. */
char *path_from_relative(const char *dir, const char *path);
/* A copy, with the home directory for a leading "~" or "~/". */
char *path_with_home(const char *path);

/* Whether `path` is `dir` or lies below it. Both are absolute and resolved. */
bool path_is_within(const char *path, const char *dir);
bool path_is_within_any(const char *path, const struct strings *dirs);
/* True for "-" and the other names of stdin; false for NULL. */
bool path_is_stdin(const char *path);

/* A path below the prefix that this program runs from, such as "bin/agent-tools". The build tree
 * has the shape of an installed one. */
char *path_installed(const char *relative, struct error *why);

/* A path in the directory that holds the bundle's libraries, ripgrep and CA file, or for "" that
 * directory. NULL unless this program is the bundle's. It also works in a confined plugin. */
char *path_bundled(const char *name);

enum user_dir { USER_CONFIG, USER_STATE, USER_CACHE };
/* agentpipe's XDG directory of that kind, which may not exist; NULL without a home directory. */
char *path_user_dir(enum user_dir kind);
