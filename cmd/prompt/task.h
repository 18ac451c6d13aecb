/* The words of a prompt. How they were saved (BOM, CRLF, blank lines at the ends) leaves no trace.
 */
#pragma once

#include "prompt/settings.h"

#define TASK_MAX (100 * MIB)

/* Fills an empty buffer with the files and -m texts, in order, with a blank line between. */
int task_read(const struct prompt_settings *settings, struct buf *task, struct error *why);
/* Fills an empty buffer with one file of instructions. */
int task_read_file(const char *path, struct buf *text, struct error *why);
