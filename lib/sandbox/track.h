/*
 * Sees which files a confined process and its descendants open. Each such system call waits, as
 * broker.h describes, until the supervisor has looked at it and added a record to a log.
 *
 * A record is its kind, the file's version, a space, the path and a NUL. A path in the repository
 * starts at the workspace. This is bookkeeping and no guard: the sandbox judges the call
 * afterwards.
 */
#pragma once

#include "sandbox/broker.h"

enum track_kind {
	TRACK_READ = 'r',
	TRACK_LIST = 'l',    /* a directory was listed; its version is the time, in Unix ms */
	TRACK_REPLACE = 'w', /* an attempt to make the file, or to empty it */
	TRACK_UNSEEN = '?',  /* a process could not be looked into; there is no path */
};

/* Returns 0 or a negative errno, as libseccomp does. */
int tracker_add_rules(scmp_filter_ctx filter);

/* In the supervisor, which keeps the result until it exits. */
struct tracker *tracker_new(const struct sandbox *sandbox, int log);
/* Fails if the log cannot be written. */
int tracker_log(struct tracker *tracker, const struct caller *caller);
