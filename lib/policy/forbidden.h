/* The built-in deny list. Each function returns what would be done, as in "wipe the home folder",
 * or NULL if that is not on the list. Replays compare these words, so they must not change. */
#pragma once

#include "policy/path.h"
#include "policy/shell.h"

/* Takes a resolved absolute path. */
const char *forbidden_write(const struct path_context *context, const char *path);
const char *forbidden_command(const struct path_context *context, const struct shell_line *line);
