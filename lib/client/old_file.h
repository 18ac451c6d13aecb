/* What a file holds now, to show beside a write that awaits approval. */
#pragma once

#include "config/run_settings.h"

enum old_file { OLD_FILE_READ, OLD_FILE_ABSENT, OLD_FILE_UNKNOWN };

/* False if files are hidden from the tools, or the tools may be on another machine. The caller then
 * must not show any file's old text. */
bool old_file_may_read(const struct run_settings *settings);
/* Only a text file within the workspace, which may be NULL, is read. */
enum old_file old_file_read(const char *workspace, const char *path, struct buf *text);
