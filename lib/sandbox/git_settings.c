/* Gives tools the user's git settings. A checkout's own config is never read here. */
#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "proc/environment.h"
#include "sandbox/git_config.h"
#include "sandbox/plan.h"

enum { INCLUDE_DEPTH_MAX = 10 }; /* as in git */

static const char path_keys[] = "@(core.@(excludesfile|attributesfile|hookspath)|commit.template|"
				"init.templatedir|mailmap.file|blame.ignorerevsfile|"
				"gpg.allowedsignersfile)";

/* git stops at a config file that exists and cannot be read, so each that it may include is
 * granted, whatever the condition. */
static void grant_config(struct sandbox *sandbox, const char *path, int depth)
{
	AUTO_FREE char *real = sandbox_grant_found(sandbox, path, PATH_RULE_READABLE);
	AUTO_FREE char *dir = xstrndup(path, (size_t)(basename(path) - path - 1));
	AUTO_GIT_CONFIG struct git_config config = { 0 };

	if (!real || depth > INCLUDE_DEPTH_MAX || strings_contain(&sandbox->git_configs, path))
		return;
	strings_add(&sandbox->git_configs, path);
	git_config_read(&config, real);
	for (size_t i = 0; i < config.count; i++) {
		const struct git_setting *setting = &config.settings[i];
		AUTO_FREE char *key = xasprintf("%s.%s", setting->section, setting->name);
		AUTO_FREE char *value = path_with_home(setting->value ?: "");

		if (value[0] &&
		    (text_equal(key, "include.path") || text_equal(key, "includeif.path"))) {
			AUTO_FREE char *included =
				path_from_relative(dir, text_after(value, "./") ?: value);

			grant_config(sandbox, included, depth + 1);
			sandbox->git_depends_on_path |=
				text_after(setting->subsection, "gitdir") != NULL;
		} else if (value[0] == '/' && fnmatch(path_keys, key, FNM_EXTMATCH) == 0) {
			free(sandbox_grant_found(sandbox, value, PATH_RULE_READABLE));
		}
	}
}

void sandbox_grant_git_config(struct sandbox *sandbox, const char *path)
{
	if (path && path[0] == '/')
		grant_config(sandbox, path, 0);
}

/* Adds a setting as `git -c` would. Those of --env come later, and so count for more. */
static void add_setting(struct sandbox *sandbox, const char *setting)
{
	const char *given = environment_get(&sandbox->environment, "GIT_CONFIG_PARAMETERS");
	AUTO_FREE char *all = xasprintf("'%s'%s%s", setting, given ? " " : "", given ?: "");

	environment_set(&sandbox->environment, "GIT_CONFIG_PARAMETERS", all);
}

/* The tools' value of a variable, which is ours unless --env gives another. */
static const char *pass_variable(struct sandbox *sandbox, const char *name)
{
	if (!environment_get(&sandbox->environment, name))
		environment_inherit(&sandbox->environment, name);
	return environment_get(&sandbox->environment, name);
}

static void grant_config_dir(struct sandbox *sandbox, const char *parent)
{
	AUTO_FREE char *dir = path_join(parent, "git");
	AUTO_FREE char *config = path_join(dir, "config");
	AUTO_FREE char *credentials = path_join(dir, "credentials");

	sandbox_add_rule(sandbox, credentials, PATH_RULE_SECRET);
	free(sandbox_grant_found(sandbox, dir, PATH_RULE_READABLE));
	sandbox_grant_git_config(sandbox, config);
}

static bool is_of_another_user(const char *path)
{
	struct stat status;

	return path && lstat(path, &status) == 0 && status.st_uid != geteuid();
}

void sandbox_plan_git_settings(struct sandbox *sandbox)
{
	const char *home = sandbox_named_home(sandbox) ?: "/dev/null";
	AUTO_FREE char *usual_dir = path_join(home, ".config");
	AUTO_FREE char *in_home = path_join(home, ".gitconfig");
	AUTO_FREE char *chosen = path_join(getenv("XDG_CONFIG_HOME") ?: "", "git");

	pass_variable(sandbox, "GIT_CONFIG_NOSYSTEM");
	sandbox_grant_git_config(sandbox,
				 pass_variable(sandbox, "GIT_CONFIG_SYSTEM") ?: "/etc/gitconfig");
	sandbox_grant_git_config(sandbox, pass_variable(sandbox, "GIT_CONFIG_GLOBAL"));
	sandbox_grant_git_config(sandbox, in_home);
	grant_config_dir(sandbox, usual_dir);
	if (chosen[0] == '/' && getenv("XDG_CONFIG_HOME") && access(chosen, F_OK) == 0)
		grant_config_dir(sandbox, pass_variable(sandbox, "XDG_CONFIG_HOME"));
	if (sandbox->mode == SANDBOX_NONE || !sandbox->git_common)
		return;
	/* git distrusts such a checkout since its config can run programs, but these are confined.
	 */
	if (is_of_another_user(sandbox->repository) || is_of_another_user(sandbox->git_dir))
		add_setting(sandbox, "safe.directory=*");
	if (!sandbox_rules_cover(sandbox, sandbox->git_common, PATH_RULE_WRITABLE,
				 PATH_RULE_WRITABLE))
		sandbox_keep_lfs_out_of_git_dir(sandbox);
}

/* Even for `git status`, git-lfs writes a copy of each file that it is asked about. */
void sandbox_keep_lfs_out_of_git_dir(struct sandbox *sandbox)
{
	AUTO_FREE char *store = path_join(sandbox->git_common, "lfs");

	if (access(store, F_OK) == 0)
		add_setting(
			sandbox,
			"filter.lfs.process=git -c lfs.storage=\"$TMPDIR/lfs\" lfs filter-process");
}
