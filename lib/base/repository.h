/* Finding the git checkout that holds a directory, without running git. */
#pragma once

/*
 * The nearest directory at or above `dir` that has a .git, for the caller to free; or NULL. Both
 * arguments are absolute and resolved, and `home` may be NULL. Above `dir` itself, the search
 * ignores the home directory, where some keep a repository of their dotfiles, and a sticky
 * directory such as /tmp, where anyone can leave a .git.
 */
char *repository_top(const char *dir, const char *home);
