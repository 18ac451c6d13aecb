/* Notices changes to the control files that the tier cannot make read-only. */
#pragma once

#include "sandbox/sandbox.h"

/* Starts as { 0 }. */
struct watch {
	struct strings paths;
	struct buf *states; /* one for each path */
	struct buf mounted; /* which files the guarding mounts lie on */
};

void watch_start(struct watch *watch, const struct sandbox *sandbox);
/* FAULT_PROTECTED_FILE_CHANGED unless everything is as it was at the start. */
int watch_check(const struct watch *watch, const struct sandbox *sandbox, struct error *why);
/* A mount is lost when someone outside replaces the file under it, as editors do on saving. Says
 * whether that has happened since the last time; if so, no running process should be used again. */
bool watch_mounts_lost(struct watch *watch, const struct sandbox *sandbox);
void watch_release(struct watch *watch);
