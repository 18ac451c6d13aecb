/* What the files behind watch.h share. Paths here are where we find the files, which under
 * --scratch is not where tools find them. */
#pragma once

#include "sandbox/internal.h"
#include "sandbox/watch.h"

/* watch_paths.c */

/* The reverse of sandbox_locate. */
char *watch_as_tools_see(const struct sandbox *sandbox, const char *path);
/* The rule whose read-only mount covers exactly this file, or NULL. */
struct path_rule *watch_find_mount(const struct sandbox *sandbox, const char *path);
/* The path has no link before its last name. NULL if the file needs no watching. */
struct saved_file *watch_protect_exactly(struct control_watch *watch, const char *path,
					 enum saved_role role, bool may_mount);
/* Protects each link on the way to DIR/NAME, and what they lead to. DIR has no links. */
struct saved_file *watch_protect(struct control_watch *watch, const char *dir, const char *name,
				 enum saved_role role, bool may_mount);

/* watch_git.c */

void watch_protect_repository(struct control_watch *watch);
/* Protects the submodules and worktrees that tools have added. */
void watch_find_new_git_dirs(struct control_watch *watch);
/* Returns whether there were any. */
bool watch_protect_new_pointers(struct control_watch *watch);
struct watched_git_dir *watch_find_git_dir(const struct control_watch *watch, const char *path);
/* Whether a change may stand, as for saved_tree's judge. */
bool watch_judge_config(struct control_watch *watch, struct saved_file *file,
			const struct file_state *now);
/* A pointer may go, or lead to a git directory whose files are protected. */
bool watch_judge_pointer(const struct control_watch *watch, const struct saved_file *file,
			 const struct file_state *now);
/* Brings the tools' copies of config files up to date. */
void watch_refresh_copies(const struct control_watch *watch, bool only_stale);
/* The file's path, or for such a copy that of the real config. The caller frees it. */
char *watch_real_path(const struct saved_file *file);
void watch_release_git_dirs(struct control_watch *watch);
