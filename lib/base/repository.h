/* Finding the git checkout that holds a directory, without running git. */
#pragma once

/*
 * The top of the checkout that holds `dir`, for the caller to free; or NULL. Both arguments are
 * absolute and resolved, and `home` may be NULL. As with git, a .git directory must be a
 * repository, and the search ends at GIT_CEILING_DIRECTORIES and at another file system. Above
 * `dir` itself, it also ignores the home directory, where some keep a repository of their dotfiles,
 * and a sticky directory such as /tmp, where anyone can leave a .git.
 */
char *repository_top(const char *dir, const char *home);
