/*
 * Sees which files a confined process and its descendants open. Each such system call waits, by
 * seccomp's user notification, until the keeper has looked at it and added a record to a log.
 *
 * A record is its kind, the file's version, a space, the path and a NUL. A path in the repository
 * starts at the workspace. This is bookkeeping and no guard: the sandbox judges the call
 * afterwards.
 */
#pragma once

#include "sandbox/sandbox.h"

enum track_kind {
	TRACK_READ = 'r',
	TRACK_REPLACE = 'w', /* an attempt to make the file, or to empty it */
	TRACK_UNSEEN = '?',  /* a process could not be looked into; there is no path */
};

/* In the process, before it is confined: sends the keeper what it needs to listen. */
int track_self(int keeper, struct error *why);

/* In the keeper. */
struct tracker {
	const struct sandbox *sandbox;
	int listener, log;
	void *logged; /* a search tree of records */
};

/* Waits for track_self. The listener is -1 if that failed. */
struct tracker tracker_start(const struct sandbox *sandbox, int process, int log);
/* Deals with one call, when the listener is readable. Fails if the log cannot be written. */
int tracker_serve(struct tracker *tracker);
