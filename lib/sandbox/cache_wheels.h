/* Which of uv's unpacked wheels a project may need. Each of their files takes a link of its own. */
#pragma once

#include "base/buf.h"

/* Appends the directories in `archive` whose packages the text names, and those that they require.
 * Of a small archive it appends all. */
void cache_select_wheels(struct strings *dirs, const char *archive, const char *requirements);
