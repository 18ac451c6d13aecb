/*
 * A stored session or journal: the stream without its deltas, appended to a private file.
 * Each turn starts with a `turn` event, and then its prompt. See agentpipe-sessions(7).
 *
 * Its one writer holds a POSIX record lock, which dies with that process and which no child
 * inherits. It also goes when that process closes any descriptor of the file, so open no other.
 */
#pragma once

#include "event/event.h"

enum if_running { IF_RUNNING_FAIL, IF_RUNNING_WAIT, IF_RUNNING_CANCEL };
#define IF_RUNNING_NAMES "fail|wait|cancel"

/* Starts as { 0 }. */
struct session {
	char *path;	   /* NULL while it is not open */
	char *destination; /* that path without links */
	struct event_writer writer;
	off_t loaded_size; /* after session_load; -1 before */
};

/* Opens the file, creating it if need be, and takes its lock. Fails with FAULT_SESSION_BUSY, or
 * with FAULT_WRITE_FAILED and errno. */
int session_open(struct session *session, const char *path, enum if_running if_running,
		 struct error *why);
void session_close(struct session *session);

/* Returns the stored events as an array, and cuts off what a killed writer left half done: part of
 * a line, of a prompt, or of a message's calls. A file that is damaged in any other way, or is no
 * session, is FAULT_BAD_INPUT and stays as it is. */
cJSON *session_load(struct session *session, struct error *why);

/* Stores an event under the number `seq`, or the next free one if that is taken. After a failure
 * the file ends in a whole event, and takes no more. A file that was removed is put back. */
int session_append(struct session *session, const cJSON *event, int64_t seq, struct error *why);

/* Takes back what was appended since session_load, and closes the file. An empty one is removed. */
void session_withdraw(struct session *session);

/* Beside a session, a run under --scratch keeps its work as a patch. The caller frees the path. */
char *session_patch_path(const char *session_path);
void session_remove_patch(const char *session_path);

/* Beside a session, agent-acp keeps the rights that the user took away. The caller frees the path.
 */
char *session_rights_path(const char *session_path);
/* Beside a session, the front ends keep what the model has yet to be told of an undo. The caller
 * frees the path. */
char *session_undo_note_path(const char *session_path);
/* Removes the file, and those beside it. It may be gone already. */
int session_remove(const char *path, struct error *why);

/* Renames the file to PATH.1, or the next number that is free, with its patch, and closes it. */
int session_set_aside(struct session *session, struct error *why);

/* Stores events, which it changes, as a new session; for a NULL workspace, in their own. */
int session_copy(cJSON *events, const char *id, const char *workspace, struct error *why);

/* For others than the writer, who must not disturb it. */

/* As session_load, but it only tells how much of the file is whole. */
cJSON *session_read(int fd, const char *name, off_t *whole_size, struct error *why);
/* The process that holds the file's lock: 0 for none, -1 for one that cannot be signalled from
 * here, in another container or on another machine. */
pid_t session_owner(int fd);
/* Sends that process SIGTERM and waits until the lock is free. FAULT_SESSION_BUSY if it stays. */
int session_cancel(int fd, struct error *why);
