/*
 * Reading the snapshot that was stored before a turn's first write (client/snapshot_client.h), and
 * comparing it with the files as they are now. The process must be able to write the user's state
 * directory, so it cannot be a confined one. No link is followed, and git is not run.
 *
 * The comparison covers every file, whatever git ignores, and also the directories whose contents
 * the snapshot left out. It goes by inode and ctime as well, which a tool cannot set back. Only the
 * run's own files and the paths of --hide are not compared.
 */
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"

struct checkpoint;

/* `id` is that of the `snapshot` event. FAULT_BAD_INPUT if there is no such snapshot. */
struct checkpoint *checkpoint_open(const char *id, struct error *why);
#define AUTO_CHECKPOINT AUTO(checkpoint_release)
void checkpoint_release(struct checkpoint **checkpoint);

/* A file, link or FIFO that differs in its bytes or its mode. Directories are not listed. */
struct checkpoint_change {
	char *path;		   /* from the workspace if inside it, else absolute */
	mode_t old_mode, new_mode; /* as st_mode, with the type; 0 where there is no such file */
	bool is_left_out;	   /* it existed, but its old bytes were not stored */
	bool is_generated;	   /* it lies in a dependency or build directory */
	bool is_in_repository;	   /* it is, or lies in, a .git */
};

/* Starts as { 0 }. */
struct checkpoint_changes {
	struct checkpoint_change *items;
	size_t count;
};

#define AUTO_CHECKPOINT_CHANGES AUTO(checkpoint_changes_release)
void checkpoint_changes_release(struct checkpoint_changes *changes);

/* Lists what differs now. Each call looks at every file. */
int checkpoint_compare(struct checkpoint *checkpoint, struct checkpoint_changes *changes,
		       struct error *why);

/* Gives the mode that a file had, and appends its bytes, or a link's target; `bytes` may be NULL.
 * The path is as in a change. Returns 1, 0 if there was no such file, or -1, as when bytes that
 * were left out are asked for. */
int checkpoint_read(struct checkpoint *checkpoint, const char *path, struct buf *bytes,
		    mode_t *mode, struct error *why);
