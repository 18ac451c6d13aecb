/*
 * Copies of protected files, kept in memory, and putting them back. Tools control every directory
 * on the way to such a file, so nothing is opened or written through a link. No call here gives way
 * to an interruption, since the last restore comes after one.
 */
#pragma once

#include <sys/stat.h>

#include "base/buf.h"
#include "base/error.h"
#include "base/table.h"

/* A stricter role comes later. What a directory holds has its role. */
enum saved_role {
	SAVED_FREE,    /* not protected */
	SAVED_PARENT,  /* on the way to a protected file: it may go, but not become a link */
	SAVED_TRACKED, /* in a working tree, where a branch switch may change it */
	SAVED_HOOKS,
	SAVED_CONFIG,
	SAVED_POINTER,	 /* a submodule's or worktree's .git file */
	SAVED_COMMONDIR, /* a linked worktree's pointer to the repository */
	SAVED_FIXED,
};

struct file_state {
	mode_t mode;	  /* 0 if there is no such file */
	struct buf bytes; /* of a file or a link */
	bool lacks_bytes; /* it is too large, unreadable or special */
};

struct saved_file {
	char *path;
	const char *name;
	enum saved_role role;
	struct file_state state;
	struct stat seen; /* when it was last known to match */
	bool is_recent;	  /* then, so that a further change might leave its times alone */
	bool is_git_dir;  /* nothing is put back into one that has been removed */
	void *owner;	  /* for the judge */
	struct saved_file *parent, **children;
	size_t child_count;
};

/* Start with the first three fields. */
struct saved_tree {
	const struct strings *exempt; /* paths that stay free inside a protected directory */
	/* Whether a change may stand. If not, it may alter file->state, which is then written. */
	bool (*judge)(void *context, struct saved_file *file, const struct file_state *now);
	void *context;

	struct saved_file **tops;
	size_t top_count, size;
	struct table by_path;
	char *rejected_dir; /* made on first use */
	size_t rejected_count;
};

struct restored_file {
	char *path;
	char *rejected; /* where the rejected version is now; NULL if the file had been deleted */
	bool was_added; /* so restoring removed it */
};

/* Starts as { 0 }. */
struct restored_files {
	struct restored_file *items;
	size_t count;
};

/* Protects a path below `top`, which is a directory that tools cannot replace. Neither holds a
 * link before its last name. With `as_missing`, whatever is there now counts as a change. */
struct saved_file *saved_tree_add(struct saved_tree *tree, const char *top, const char *path,
				  enum saved_role role, bool as_missing);
/* Makes it a private file of ours with these bytes, which are from then on what is restored. */
void saved_file_overwrite(struct saved_file *file, const struct buf *bytes);
/* Restores all that it can, and appends those files. FAULT_PROTECTED_FILE_CHANGED if one stays
 * changed. Unless `is_thorough`, a file whose inode and times are as before is not read. */
int saved_tree_restore(struct saved_tree *tree, bool is_thorough, struct restored_files *restored,
		       struct error *why);
/* Removes the rejected versions that are older than that. A run's first rejection does so too. */
void saved_prune_rejected(int64_t age_max_ms);
void saved_tree_release(struct saved_tree *tree);
void restored_files_release(struct restored_files *restored);
