/* Notices changes to the control files that the tier cannot make read-only. */
#pragma once

#include "sandbox/sandbox.h"

/* Starts as { 0 }. */
struct watch {
	struct strings paths;
	struct buf *states; /* one for each path */
};

void watch_start(struct watch *watch, const struct sandbox *sandbox);
/* FAULT_PROTECTED_FILE_CHANGED unless everything is as it was at the start. */
int watch_check(const struct watch *watch, const struct sandbox *sandbox, struct error *why);
void watch_release(struct watch *watch);
