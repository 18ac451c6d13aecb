/*
 * Snapshots of a tree of files, and patches between them.
 *
 * git does the work, confined, in a repository of our own. So there need be no checkout. Where
 * there is one, its objects and index save reading files, and its filters, diff drivers and hooks
 * are never run. git-lfs is, where the checkout uses it.
 */
#pragma once

#include "json/json.h"
#include "workspace/changes.h"
#include "workspace/git.h"

#define SNAPSHOT_PATCH_MAX (128 * MIB)

/* Returned, with the reason in `why`, when the files are not as a patch expects them. */
enum { SNAPSHOT_CONFLICT = 1 };

/* The caller fills it in, and owns all that it points to. */
struct snapshot {
	const struct sandbox *sandbox; /* where git runs; it need not be writable */
	const struct temp *temp;       /* holds our repository, so it serves one snapshot only */
	const char
		*tree; /* the files: a copy, by its path in `temp`; NULL for the checkout itself */
};

/* Records the tree as it is now, without ignored files and the `excluded` paths. Like all paths
 * here, those start at the top of the tree. */
int snapshot_take(const struct snapshot *snapshot, const struct strings *excluded,
		  struct error *why);
/* Appends the patch that leads from the record to the files as they are now. Only those in
 * `changes` are compared. The patch is UTF-8, whatever the files are. */
int snapshot_diff(const struct snapshot *snapshot, const struct file_list *changes,
		  struct buf *patch, struct error *why);
/* After snapshot_diff: adds the files that its patch changes or deletes. */
int snapshot_list_originals(const struct snapshot *snapshot, struct strings *paths,
			    struct error *why);
/* After snapshot_diff: returns the same changes, divided by the commits that HEAD has gained since
 * snapshot_take, as the `commits` of a patch event. The array is empty if there are none. The
 * `postponed` paths change only in its last entry, which is for what is not committed. */
cJSON *snapshot_list_commits(const struct snapshot *snapshot, const struct strings *postponed,
			     struct error *why);
/* After snapshot_take: applies a patch to a copy, unless that has its changes already.
 * Returns 0, SNAPSHOT_CONFLICT or -1. */
int snapshot_apply(const struct snapshot *snapshot, const struct buf *patch, struct error *why);

/* In place of snapshot_take: gives our repository the checkout's index, with an empty entry for
 * each untracked file. Those are added to `untracked`, by their paths from the workspace. In
 * snapshot_git, `diff` then sees every change, whatever the checkout's attributes and flags say. */
int snapshot_copy_index(const struct snapshot *snapshot, struct strings *untracked,
			struct error *why);
/* Runs git on our repository, in the workspace, and appends its output. */
int snapshot_git(const struct snapshot *snapshot, const struct strings *arguments, struct buf *out,
		 struct error *why);

/*
 * To change the checkout itself, a patch is first staged: the files that it names are saved in a
 * directory, as they are and as they will be. snapshot_restore can then make them either, and can
 * be repeated in either direction after a crash.
 */

/* Changes nothing but `dir`, which is on disk when this returns. With a NULL `dir`, it only tries
 * the patch. The sandbox must be able to read the patch. Returns 0, SNAPSHOT_CONFLICT or -1. */
int snapshot_stage(const struct snapshot *snapshot, const char *patch_path, const char *dir,
		   struct error *why);

enum snapshot_side { SNAPSHOT_OLD, SNAPSHOT_NEW };

/* The sandbox must be able to read `dir` and to write the files. A file that is as on neither side
 * is someone's work: SNAPSHOT_OLD leaves it, and SNAPSHOT_NEW changes nothing at all.
 * Returns 0; SNAPSHOT_CONFLICT, for that or for a file that cannot be written; or -1. */
int snapshot_restore(const struct snapshot *snapshot, const char *dir, enum snapshot_side side,
		     struct error *why);
/* Removes what snapshot_stage made. */
void snapshot_unstage(const char *dir);

/* The length of the part of a patch that starts at this offset, and is about one file. */
size_t snapshot_part_length(const struct buf *patch, size_t offset);
