/*
 * A checkout can name any directory as its .git, or as the store of its objects. These functions
 * look in that directory for something which shows that it really belongs to the checkout.
 */
#pragma once

#include <stdbool.h>

/* Whether the index of a git directory has the inode and change time of a file near the top of the
 * working tree. No archive or tool can choose those. */
bool git_dir_tracks(const char *git_dir, const char *top);
/* Whether a commit that a clone has fetched is, or was, the tip of a branch or tag in `source`. */
bool git_dir_is_clone_of(const char *git_dir, const char *source);
