/* Under --track-reads: the files that an answer depends on, and that no tool server reports. */
#pragma once

#include "run/run.h"

/* Collects what the stored turns before `open_turn` have read. */
void reads_recall(struct run *run, const cJSON *stored, const cJSON *open_turn);
/* Writes a file_read event for each of those, and for each file of settings. */
int reads_emit(struct run *run, struct error *why);
