/* What the files that make a plan share. */
#pragma once

#include "sandbox/internal.h"

/* Whether the checkout or a tool decides what is at this path, which has no links. Nothing that is
 * read there may lead to a grant. */
bool sandbox_is_untrusted(const struct sandbox *sandbox, const char *path);
/* As realpath, but NULL if the way leads through a link that is untrusted. */
char *sandbox_resolve_trusted(const struct sandbox *sandbox, const char *path);
/* Lets tools read a path that the user's own files or variables name, unless it is hidden, lies
 * among credentials or holds the home directory. Returns it resolved, for the caller to free, if
 * tools can read it and what it says may lead to further grants. */
char *sandbox_grant_found(struct sandbox *sandbox, const char *path, enum path_rule_kind kind);

/* The home directory as $HOME spells it, or NULL. */
const char *sandbox_named_home(const struct sandbox *sandbox);

/* The programs of the tools' PATH, and what they need in order to run. Those that the first
 * `system_rules` rules cover are not looked at. */
void sandbox_plan_programs(struct sandbox *sandbox, size_t system_rules);
/* The user's git settings, and the files that they name. */
void sandbox_plan_git_settings(struct sandbox *sandbox);
/* Grants one config file in the same way. */
void sandbox_grant_git_config(struct sandbox *sandbox, const char *path);
/* For a git directory that tools cannot write. */
void sandbox_keep_lfs_out_of_git_dir(struct sandbox *sandbox);
