/* The stages of our pipeline (see is_stage in proc/child.h). They get the signals that we get. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"

enum stage { STAGE_PROMPT, STAGE_RUN, STAGE_RENDER, STAGE_COUNT };

/* Before anything is opened. Catches signals too; a second one is exit 130 at once. */
void stages_prepare(void);

struct stage_plan {
	const struct strings *arguments; /* without the program's name */
	const char *dir;		 /* NULL for ours */
	int in, out;			 /* -1 for ours */
};

int stage_start(enum stage stage, const struct stage_plan *plan, struct error *why);
/* Returns the wait status; 0 for a stage that is not running. One that is still there two seconds
 * after a signal or the timeout is killed. */
int stage_wait(enum stage stage);
void stage_kill(enum stage stage);
