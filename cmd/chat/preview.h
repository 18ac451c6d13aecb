/* What a call would do: its command, its diff, or else its arguments. */
#pragma once

#include "json/json.h"
#include "ui/screen.h"

/* Only a diff is ever cut short, unless `in_full`; returns how many lines were left out. A file
 * that would be overwritten is read, if it lies in `workspace`, which may be NULL. */
size_t preview_call(struct screen *screen, const cJSON *call, const char *workspace, bool in_full);
