/* Notices changes to the control files that the tier cannot make read-only. */
#pragma once

#include "sandbox/sandbox.h"

/* Starts as { 0 }. */
struct watch {
	struct strings paths;
	struct buf *states; /* one for each path */
	struct buf mounted; /* the identities of the files that read-only or hiding mounts cover */
};

void watch_start(struct watch *watch, const struct sandbox *sandbox);
/* FAULT_PROTECTED_FILE_CHANGED unless everything is as it was at the start. */
int watch_check(const struct watch *watch, const struct sandbox *sandbox, struct error *why);
/* A mount stops protecting a file when a program outside the sandbox replaces the file, as editors
 * do on saving. Returns whether that has happened since the last call. If so, the processes that
 * are running are no longer confined as planned, and must be replaced. */
bool watch_mounts_lost(struct watch *watch, const struct sandbox *sandbox);
void watch_release(struct watch *watch);
