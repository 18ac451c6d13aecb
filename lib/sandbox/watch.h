/* Restores the protected files that the tier cannot make read-only. See agentpipe-sandbox(7). */
#pragma once

#include "proc/temp.h"
#include "sandbox/sandbox.h"
#include "sandbox/saved.h"

/* Starts as { 0 }, and must not move once started. The first three fields are optional. */
struct control_watch {
	/* The tools' temporary directory. Set it only if no process that can write has started yet:
	 * the watch then adjusts the mounts of the namespaces tier, and keeps there the copies of
	 * git's config files that tools write. */
	const struct temp *temp;
	/* Whether a branch switch gave a file of the checkout this state. The path starts at the
	 * checkout's top. */
	bool (*is_from_branch)(void *context, const char *path, const struct file_state *state);
	void *context;

	struct sandbox *sandbox; /* NULL until it is started */
	struct saved_tree tree;
	struct strings exempt;
	struct watched_git_dir **git_dirs;
	size_t git_dir_count;
	struct strings git_dir_parents; /* each modules/ and worktrees/ */
	char *checkout;
	bool has_begun, has_accepted;
	struct supervisor restorer;
	const struct temp *restorer_awaits;
	struct buf mounted; /* the identities of the files that read-only or hiding mounts cover */
};

/* Saves the protected files as they are now. */
void control_watch_start(struct control_watch *watch, struct sandbox *sandbox);
/* Has a supervisor restore the files if we die, once the confined processes that use `temp` have
 * ended. With NULL, it does not wait for any. */
int control_watch_supervise(struct control_watch *watch, const struct temp *temp,
			    struct error *why);
/* As saved_tree_restore, and says on stderr what it restored. Paths are relative to the workspace
 * if they are in the checkout. Does nothing before the start. */
int control_watch_restore(struct control_watch *watch, bool is_thorough,
			  struct restored_files *restored, struct error *why);
/* A mount stops protecting a file when a program outside the sandbox replaces the file, as editors
 * do on saving. Returns whether that has happened since the last call. If so, the processes that
 * are running are no longer confined as planned, and must be replaced. Call it before
 * each tool: it also brings the copies of git's config files up to date, and makes the placeholders
 * that a thorough restore has removed. */
bool control_watch_mounts_lost(struct control_watch *watch, const struct sandbox *sandbox);
/* Restores nothing. */
void control_watch_release(struct control_watch *watch);
