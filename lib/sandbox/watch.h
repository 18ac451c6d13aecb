/* Notices changes to the control files that the tier cannot make read-only. */
#pragma once

#include "sandbox/sandbox.h"

/* Starts as { 0 }. */
struct control_watch {
	struct strings paths;
	struct buf *states; /* one for each path */
	struct buf mounted; /* the identities of the files that read-only or hiding mounts cover */
};

void control_watch_start(struct control_watch *watch, const struct sandbox *sandbox);
/* FAULT_PROTECTED_FILE_CHANGED unless everything is as it was at the start. */
int control_watch_check(const struct control_watch *watch, const struct sandbox *sandbox,
			struct error *why);
/* A mount stops protecting a file when a program outside the sandbox replaces the file, as editors
 * do on saving. Returns whether that has happened since the last call. If so, the processes that
 * are running are no longer confined as planned, and must be replaced. */
bool control_watch_mounts_lost(struct control_watch *watch, const struct sandbox *sandbox);
void control_watch_release(struct control_watch *watch);
