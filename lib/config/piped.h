/*
 * Files that are given as pipes, as in --mcp-config <(COMMAND). A pipe can be read only once, and
 * our descriptors are not our children's.
 */
#pragma once

#include "config/run_settings.h"

/* Has the settings name copies of such files, other than stdin, which last as long as this process.
 */
int keep_piped_files(struct run_settings *run, struct error *why);

/* Whether it means something else in each process, as /dev/fd/63 does. */
bool path_is_descriptor(const char *path);
/* A path by which our children can open one of our descriptors. The caller frees it. */
char *path_for_children(int fd);
