/*
 * Sees which files a confined process and its descendants open. Each such system call waits, by
 * seccomp's user notification, until the supervisor has looked at it and added a record to a log.
 *
 * A record is its kind, the file's version, a space, the path and a NUL. A path in the repository
 * starts at the workspace. This is bookkeeping and no guard: the sandbox judges the call
 * afterwards.
 */
#pragma once

#include "base/table.h"
#include "sandbox/sandbox.h"

enum track_kind {
	TRACK_READ = 'r',
	TRACK_REPLACE = 'w', /* an attempt to make the file, or to empty it */
	TRACK_UNSEEN = '?',  /* a process could not be looked into; there is no path */
};

/* In the process, before it is confined: sends the supervisor what it needs to listen. */
int tracker_attach(int socket, struct error *why);

/* In the supervisor. */
struct tracker {
	const struct sandbox *sandbox;
	int listener, log;
	struct table logged; /* the records so far, kept until the supervisor exits */
};

/* Waits for tracker_attach. The listener is -1 if that failed. */
struct tracker tracker_start(const struct sandbox *sandbox, int process, int log);
/* Deals with one call, when the listener is readable. Fails if the log cannot be written. */
int tracker_serve(struct tracker *tracker);
