/* Grants the directories that git needs to commit, and protects the files in them that run code. */
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_status.h"
#include "base/repository.h"
#include "base/text.h"
#include "sandbox/git_evidence.h"
#include "sandbox/internal.h"

enum { ALTERNATES_DEPTH_MAX = 5 }; /* as in git */

char *sandbox_follow_pointer(const char *dir, const char *name, const char *prefix)
{
	AUTO_FREE char *path = path_join(dir, name);
	AUTO_BUF struct buf line = { 0 };
	struct error ignored;

	if (!S_ISREG(file_status(path).st_mode) || file_read(path, &line, PATH_MAX, &ignored) < 0)
		return NULL;
	buf_truncate(&line, strcspn(line.data, "\r\n"));
	const char *target = text_after(line.data, prefix);

	if (!target)
		return NULL;
	AUTO_FREE char *full = path_join(dir, target);

	return realpath(full, NULL);
}

/* Whether `own` lies among the submodules of a linked worktree that holds the checkout. */
static bool is_module_of_worktree(const char *top, const char *own)
{
	const char *worktrees = strstr(own, "/worktrees/");
	const char *modules = worktrees ? strchr(worktrees + strlen("/worktrees/"), '/') : NULL;

	if (!modules || !text_after(modules, "/modules/"))
		return false;
	AUTO_FREE char *state = xstrndup(own, (size_t)(modules - own));
	AUTO_FREE char *pointer = sandbox_follow_pointer(state, "gitdir", "");

	if (!pointer)
		return false;
	*strrchr(pointer, '/') = '\0';
	return path_is_within(top, pointer);
}

/* A checkout can name any directory in its .git file, and tools would get to write there. So we
 * accept `own` only if it points back to the checkout (a linked worktree), belongs to a repository
 * or worktree above the checkout (a submodule), or has the checkout's files in its index. */
static char *find_common_dir(const char *top, const char *own)
{
	AUTO_FREE char *pointer = path_join(top, ".git");
	AUTO_FREE char *back = sandbox_follow_pointer(own, "gitdir", "");
	const char *modules = strstr(own, "/.git/modules/");
	AUTO_FREE char *common = xstrdup(own);

	if (path_is_within(own, top))
		return TAKE(common);
	if (text_equal(back, pointer)) {
		*strrchr(common, '/') = '\0';
		char *name = strrchr(common, '/');

		if (!text_equal(name, "/worktrees"))
			return NULL;
		*name = '\0';
		return file_status_in(common, "objects").st_mode ? TAKE(common) : NULL;
	}
	AUTO_FREE char *above = modules ? xstrndup(own, (size_t)(modules - own)) : NULL;

	if ((above && path_is_within(top, above)) || is_module_of_worktree(top, own))
		return TAKE(common);
	return !back && !path_is_within(top, own) && git_dir_tracks(own, top) ? TAKE(common) : NULL;
}

static void add_control(struct sandbox *sandbox, const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);

	sandbox_add_control(sandbox, path);
}

static void grant(struct sandbox *sandbox, const char *path, enum path_rule_kind kind)
{
	if (!sandbox_rules_cover(sandbox, path, PATH_RULE_HIDDEN, PATH_RULE_HIDDEN))
		sandbox_add_rule(sandbox, path, kind);
}

/* Grants the objects that `git clone --shared` or --reference has left in another repository. The
 * checkout's own word for that is not enough, but the other repository's is. */
static void grant_alternates(struct sandbox *sandbox, const char *objects, int depth)
{
	AUTO_FREE char *list = path_join(objects, "info/alternates");
	AUTO_BUF struct buf lines = { 0 };

	if (depth > ALTERNATES_DEPTH_MAX || !S_ISREG(file_status(list).st_mode) ||
	    file_read(list, &lines, PATH_MAX, &(struct error){ 0 }) < 0)
		return;
	for (char *rest = lines.data, *line; (line = strsep(&rest, "\n"));) {
		AUTO_FREE char *named = path_from_relative(objects, line);
		AUTO_FREE char *real = line[0] ? realpath(named, NULL) : NULL;

		if (!real || !text_equal(basename(real), "objects") ||
		    sandbox_rules_cover(sandbox, real, PATH_RULE_READABLE, PATH_RULE_HIDDEN))
			continue;
		AUTO_FREE char *source = xstrndup(real, (size_t)(basename(real) - real));

		if (depth > 0 || git_dir_is_clone_of(sandbox->git_common, source)) {
			grant(sandbox, named, PATH_RULE_READABLE);
			grant_alternates(sandbox, real, depth + 1);
		}
	}
}

/* `git worktree prune`, which gc runs too, deletes the state of a worktree whose .git file it
 * cannot see. So that file is granted, if it agrees that it belongs to this repository. */
static void grant_worktree_pointers(struct sandbox *sandbox, const char *common)
{
	AUTO_FREE char *worktrees = path_join(common, "worktrees");
	DIR *dir = opendir(worktrees);

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		AUTO_FREE char *state = path_join(worktrees, entry->d_name);
		AUTO_FREE char *pointer = sandbox_follow_pointer(state, "gitdir", "");
		AUTO_FREE char *back =
			pointer ? sandbox_follow_pointer("/", pointer + 1, "gitdir: ") : NULL;

		if (text_equal(back, state) &&
		    !sandbox_rules_cover(sandbox, pointer, PATH_RULE_READABLE, PATH_RULE_HIDDEN))
			grant(sandbox, pointer, PATH_RULE_READABLE);
	}
	if (dir)
		closedir(dir);
}

static char *find_own_dir(const char *top, mode_t type)
{
	AUTO_FREE char *path = path_join(top, ".git");

	if (type == S_IFLNK)
		return realpath(path, NULL);
	return type == S_IFDIR ? TAKE(path) : sandbox_follow_pointer(top, ".git", "gitdir: ");
}

void sandbox_plan_repository(struct sandbox *sandbox, enum path_rule_kind kind)
{
	char *top = repository_top(sandbox->workspace, sandbox->home);

	sandbox->repository = top ?: xstrdup(sandbox->workspace);
	if (!top)
		return;
	grant(sandbox, top, PATH_RULE_READABLE);

	mode_t type = file_status_in(top, ".git").st_mode & S_IFMT;
	AUTO_FREE char *own = find_own_dir(top, type);
	AUTO_FREE char *common = own ? find_common_dir(top, own) : NULL;

	/* A rule for a link would make the directory that it leads to read-only. */
	if (type == S_IFLNK)
		strings_addf(&sandbox->controls, "%s/.git", top);
	else if (type != S_IFDIR)
		add_control(sandbox, top, ".git");
	if (!common)
		return;
	sandbox->git_dir = xstrdup(own);
	sandbox->git_common = xstrdup(common);
	grant(sandbox, common, kind);
	add_control(sandbox, common, "hooks");
	add_control(sandbox, common, "config");
	/* These two would make git take its config and hooks from elsewhere. */
	add_control(sandbox, common, "commondir");
	add_control(sandbox, common, "config.worktree");
	if (!text_equal(own, common)) {
		add_control(sandbox, own, "commondir");
		add_control(sandbox, own, "config.worktree");
	}
	AUTO_FREE char *objects = path_join(common, "objects");

	grant_alternates(sandbox, objects, 0);
	grant_worktree_pointers(sandbox, common);
}
