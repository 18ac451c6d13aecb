/* --track-reads: turns the sandbox's log of opened files into file_read events, one for each file.
 */
#pragma once

#include "event/event.h"
#include "sandbox/sandbox.h"

/* Starts as { 0 }, and then does nothing. */
struct reads {
	const struct sandbox *sandbox;
	off_t offset; /* in the log */
	void *files;  /* a search tree of the files in the log */
};

/* Before the sandbox starts any process. */
int reads_start(struct reads *reads, struct sandbox *sandbox, struct error *why);
void reads_release(struct reads *reads);

/* Writes an event for each file that is new since the last time, under a call's id or NULL. */
int reads_report(struct reads *reads, struct event_writer *output, const cJSON *id,
		 struct error *why);
/* At the end: reports the files that a patch changes, read or not. Paths start at the top. */
int reads_report_originals(const struct reads *reads, const struct strings *paths,
			   struct event_writer *output, struct error *why);
/* After reads_report: whether the log covers this path, so that a tool's file_read is redundant. */
bool reads_cover(const struct reads *reads, const char *path);
