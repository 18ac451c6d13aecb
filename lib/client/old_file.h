/* What a file holds now, to show beside a write that awaits approval. */
#pragma once

#include "config/run_settings.h"

enum old_file { OLD_FILE_READ, OLD_FILE_ABSENT, OLD_FILE_UNKNOWN };

/* Whether the tools see the workspace as we do. If not, show nothing of it. */
bool old_files_may_be_read(const struct run_settings *settings);
/* Only a text file within the workspace, which may be NULL, is read. */
enum old_file old_file_read(const char *workspace, const char *path, struct buf *text);
