/* Makes what names the repository by its path work in a copy that tools find at another. */
#pragma once

#include "proc/temp.h"
#include "sandbox/sandbox.h"
#include "workspace/changes.h"

/* Appends the text with `to` for each path that is or starts with `from`. Returns whether it had
 * any. */
bool relocate_text(const char *text, const char *from, const char *to, struct buf *out);

/* Whether, in a virtual environment, a file with this path may name the repository. */
bool relocate_is_venv_file(const char *path);
/* Rewrites those files in each virtual environment of the copy, and renews their entries in
 * `files`, which lists the copy. Times are kept. */
int relocate_virtualenvs(struct file_list *files, const char *original, const char *copy,
			 struct error *why);
/* A Python outside the repository cannot be changed, so PYTHONPATH leads it to the copy of each
 * editable install. */
void relocate_editable_installs(struct sandbox *moved, const char *original);
/* Makes a .git link or file that leads out of the repository by a relative path absolute. */
int relocate_git_pointer(const struct sandbox *source, const char *copy, struct error *why);
/* An includeIf in the user's git config chooses settings by the repository's path. If there is one,
 * gives tools a file in `dir` with the settings that git chooses for the original. */
int relocate_git_settings(struct sandbox *moved, const struct sandbox *source, const char *dir,
			  struct error *why);
