/* Finds the files that steer git, and judges changes to its config files and pointers. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "sandbox/git_config.h"
#include "sandbox/watch_parts.h"

enum { NESTING_MAX = 16 };

enum git_dir_kind { GIT_DIR_MAIN, GIT_DIR_SUBMODULE, GIT_DIR_WORKTREE };

struct watched_git_dir {
	char *path;
	enum git_dir_kind kind;
	bool is_new;
	bool is_stale;				       /* the real config differs from the copy */
	struct git_config settings, worktree_settings; /* as they were at the start */
	struct saved_file *config;
	struct saved_file *copy; /* what tools write in place of a config that is mounted */
};

static struct git_config_origin origin_of(const struct control_watch *watch,
					  const struct watched_git_dir *dir)
{
	return (struct git_config_origin){ &dir->settings, dir->path, watch->checkout,
					   dir->kind == GIT_DIR_SUBMODULE, dir->is_new };
}

/* Protects the files that a config includes, and the hooks that it names. */
static void follow_config(struct control_watch *watch, const char *path, const char *worktree,
			  int depth)
{
	AUTO_GIT_CONFIG struct git_config config = { 0 };
	AUTO_FREE char *dir = xstrndup(path, (size_t)(strrchr(path, '/') - path));

	git_config_read(&config, path);
	for (size_t i = 0; i < config.count; i++) {
		const struct git_setting *setting = &config.settings[i];
		AUTO_FREE char *value = path_with_home(setting->value ?: "");
		AUTO_FREE char *named = sandbox_locate(watch->sandbox, value);

		if (text_equal(setting->section, "core") &&
		    text_equal(setting->name, "hookspath")) {
			/* Husky's hooks in .husky/_ run the scripts in .husky. */
			if (text_equal(strrchr(named, '/'), "/_"))
				*strrchr(named, '/') = '\0';
			watch_protect(watch, worktree, named, SAVED_TRACKED, true);
		} else if (text_after(setting->section, "include") && named[0] &&
			   text_equal(setting->name, "path") && depth < 2) {
			AUTO_FREE char *included = path_join(dir, named);

			watch_protect(watch, "", included, SAVED_TRACKED, true);
			follow_config(watch, included, worktree, depth + 1);
		}
	}
}

/* Takes the real config as the one to protect, and gives tools a copy of it. */
static void refresh_copy(struct watched_git_dir *dir)
{
	AUTO_FREE char *path = path_join(dir->path, "config");
	AUTO_BUF struct buf text = { 0 };
	struct error ignored;

	dir->is_stale = false;
	if (file_read(path, &text, 4 * MIB, &ignored) < 0 ||
	    (dir->copy->state.mode &&
	     text_equal(buf_text(&text), buf_text(&dir->copy->state.bytes))))
		return;
	git_config_release(&dir->settings);
	git_config_parse(&dir->settings, &text);
	saved_file_overwrite(dir->copy, &text);
}

/* Git replaces its config by a rename, which a mount point refuses. But it follows a link first, so
 * the mount is a link to a copy. The real file stays out of the tools' reach. */
static void give_copy(struct control_watch *watch, struct watched_git_dir *dir,
		      struct path_rule *mount)
{
	AUTO_FREE char *name = xasprintf(".git-config-%zu", watch->git_dir_count);
	AUTO_FREE char *copy = path_join(watch->temp->path, name);
	AUTO_FREE char *target = path_join(TEMP_MOUNT, name);
	AUTO_FREE char *link = xasprintf("%s.link", copy);

	if (symlink(target, link) < 0)
		return;
	mount->link = TAKE(link);
	dir->copy = saved_tree_add(&watch->tree, watch->temp->path, copy, SAVED_CONFIG, true);
	dir->copy->owner = dir;
	refresh_copy(dir);
}

static void protect_config(struct control_watch *watch, struct watched_git_dir *dir,
			   const char *name, struct git_config *settings)
{
	AUTO_FREE char *path = path_join(dir->path, name);
	struct saved_file *file =
		watch_protect(watch, dir->path, name, SAVED_CONFIG, dir->kind != GIT_DIR_WORKTREE);

	if (file)
		file->owner = dir;
	if (settings == &dir->settings)
		dir->config = file;
	if (watch->has_begun)
		return;
	git_config_read(settings, path);
	struct git_config_origin origin = origin_of(watch, dir);
	AUTO_FREE char *worktree =
		git_config_worktree(&origin, git_config_get(settings, "core", "", "worktree"));

	follow_config(watch, path, worktree ?: watch->checkout, 0);
	struct path_rule *mount = watch_find_mount(watch->sandbox, path);

	if (mount && watch->temp && settings == &dir->settings &&
	    sandbox_may_write(watch->sandbox, mount->path))
		give_copy(watch, dir, mount);
}

struct watched_git_dir *watch_find_git_dir(const struct control_watch *watch, const char *path)
{
	for (size_t i = 0; i < watch->git_dir_count; i++)
		if (text_equal(watch->git_dirs[i]->path, path))
			return watch->git_dirs[i];
	return NULL;
}

static void add_git_dir(struct control_watch *watch, const char *path, enum git_dir_kind kind)
{
	if (watch_find_git_dir(watch, path))
		return;
	struct watched_git_dir *dir = xcalloc(1, sizeof *dir);

	*dir = (struct watched_git_dir){ xstrdup(path), kind, watch->has_begun };
	*PUSH(watch->git_dirs, watch->git_dir_count) = dir;
	protect_config(watch, dir, "config.worktree", &dir->worktree_settings);
	if (kind == GIT_DIR_WORKTREE) {
		/* Mounts here would keep git from removing the worktree. */
		AUTO_FREE char *pointer = sandbox_follow_pointer(path, "gitdir", "");

		watch_protect(watch, path, "commondir", SAVED_COMMONDIR, false);
		if (!dir->is_new)
			watch_protect(watch, path, "gitdir", SAVED_FIXED, false);
		if (text_equal(strrchr(pointer ?: "", '/'), "/.git"))
			watch_protect(watch, "", pointer, SAVED_POINTER, false);
	} else {
		protect_config(watch, dir, "config", &dir->settings);
		watch_protect(watch, path, "hooks", SAVED_HOOKS, true);
		watch_protect(watch, path, "commondir", SAVED_FIXED, true);
		strings_addf(&watch->git_dir_parents, "%s/worktrees", path);
	}
	strings_addf(&watch->git_dir_parents, "%s/modules", path);
	struct saved_file *saved = table_get(&watch->tree.by_path, path);

	if (saved)
		saved->is_git_dir = true;
}

/* A submodule's name may hold slashes, so its git directory may lie at any depth. */
static void find_git_dirs(struct control_watch *watch, const char *parent, enum git_dir_kind kind,
			  int depth)
{
	AUTO_FREE struct dirent **entries = NULL;
	AUTO_CLOSE int fd = sandbox_open_planned(parent);
	int count = fd < 0 ? 0 : scandirat(fd, ".", &entries, NULL, NULL);

	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		AUTO_FREE char *path = path_join(parent, entry->d_name);
		AUTO_FREE char *head = path_join(path, "HEAD");

		if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..") ||
		    entry->d_type == DT_LNK || watch_find_git_dir(watch, path))
			continue;
		if (faccessat(AT_FDCWD, head, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
			add_git_dir(watch, path, kind);
		else if (depth < NESTING_MAX)
			find_git_dirs(watch, path, kind, depth + 1);
	}
}

void watch_find_new_git_dirs(struct control_watch *watch)
{
	for (size_t i = 0; i < watch->git_dir_parents.count; i++) {
		const char *parent = watch->git_dir_parents.items[i];
		bool has_modules = text_equal(strrchr(parent, '/'), "/modules");

		find_git_dirs(watch, parent, has_modules ? GIT_DIR_SUBMODULE : GIT_DIR_WORKTREE, 0);
	}
}

static void protect_submodules(struct control_watch *watch, const char *worktree, int depth)
{
	AUTO_GIT_CONFIG struct git_config modules = { 0 };
	AUTO_FREE char *list = path_join(worktree, ".gitmodules");

	git_config_read(&modules, list);
	for (size_t i = 0; i < modules.count && depth < NESTING_MAX; i++) {
		const struct git_setting *setting = &modules.settings[i];
		struct git_config_origin origin = { .git_dir = worktree, .checkout = worktree };
		AUTO_FREE char *top = text_equal(setting->name, "path") ?
					      git_config_worktree(&origin, setting->value) :
					      NULL;
		AUTO_CLOSE int exists = top ? sandbox_open_planned(top) : -1;
		struct stat status;

		if (exists < 0)
			continue;
		AUTO_FREE char *pointer = path_join(top, ".git");

		if (lstat(pointer, &status) == 0 && S_ISDIR(status.st_mode))
			add_git_dir(watch, pointer, GIT_DIR_SUBMODULE);
		else
			watch_protect(watch, top, ".git", SAVED_POINTER, false);
		protect_submodules(watch, top, depth + 1);
	}
}

void watch_protect_repository(struct control_watch *watch)
{
	static const char *const users_configs[] = { "~/.gitconfig", "~/.config/git/config" };
	const struct sandbox *sandbox = watch->sandbox;
	AUTO_FREE char *in_copy = path_join(watch->checkout, ".git");
	const char *common =
		sandbox->scratch_copy || sandbox->is_moved ? in_copy : sandbox->git_common;

	add_git_dir(watch, common,
		    strstr(common, "/.git/modules/") ? GIT_DIR_SUBMODULE : GIT_DIR_MAIN);
	watch_find_new_git_dirs(watch);
	protect_submodules(watch, watch->checkout, 0);
	for (size_t i = 0; i < COUNT_OF(users_configs); i++) {
		AUTO_FREE char *path = path_with_home(users_configs[i]);

		if (!strings_contain(&sandbox->git_configs, path))
			follow_config(watch, path, watch->checkout, 0);
	}
	for (size_t i = 0; i < sandbox->git_configs.count; i++)
		follow_config(watch, sandbox->git_configs.items[i], watch->checkout, 0);
	/* The next run may be granted the objects that this file names. */
	watch_protect(watch, common, "objects/info/alternates", SAVED_FIXED, false);
}

/* A new submodule's .git file is known only once its config has been judged. */
bool watch_protect_new_pointers(struct control_watch *watch)
{
	size_t before = watch->tree.by_path.count;

	for (size_t i = 0; i < watch->git_dir_count; i++) {
		const struct watched_git_dir *dir = watch->git_dirs[i];
		AUTO_GIT_CONFIG struct git_config config = { 0 };
		struct git_config_origin origin = origin_of(watch, dir);

		if (!dir->is_new || !dir->config ||
		    !git_config_parse(&config, &dir->config->state.bytes))
			continue;
		AUTO_FREE char *worktree = git_config_worktree(
			&origin, git_config_get(&config, "core", "", "worktree"));

		if (worktree)
			watch_protect(watch, worktree, ".git", SAVED_POINTER, false);
	}
	return watch->tree.by_path.count > before;
}

/* Judging. */

/* A rename would detach the mount that covers the file, so it is written in place. */
static bool write_real_config(const struct watched_git_dir *dir, const struct buf *before,
			      const struct buf *text)
{
	AUTO_CLOSE int parent = sandbox_open_planned(dir->path);
	AUTO_CLOSE int lock = openat(parent, "config.lock", O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (lock < 0)
		return false;
	AUTO_CLOSE int fd = openat(parent, "config", O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	AUTO_FREE char *found = xmalloc(before->length + 1);
	/* The user may have changed it meanwhile, and that change wins. */
	bool is_written = read(fd, found, before->length + 1) == (ssize_t)before->length &&
			  memcmp(found, buf_text(before), before->length) == 0 &&
			  pwrite(fd, buf_text(text), text->length, 0) == (ssize_t)text->length &&
			  ftruncate(fd, (off_t)text->length) == 0;

	unlinkat(parent, "config.lock", 0);
	return is_written;
}

bool watch_judge_config(struct control_watch *watch, struct saved_file *file,
			const struct file_state *now)
{
	struct watched_git_dir *dir = file->owner;

	if (!dir || !S_ISREG(now->mode))
		return false;
	struct git_config_origin origin = origin_of(watch, dir);

	if (file != dir->config && file != dir->copy) {
		origin.settings = &dir->worktree_settings;
		origin.is_new = false;
	}
	if (git_config_is_harmless(&now->bytes, &origin)) {
		if (file != dir->copy || write_real_config(dir, &file->state.bytes, &now->bytes))
			return true;
		dir->is_stale = true;
		return false;
	}
	/* A new submodule has no earlier config, and would not work without one. */
	if (origin.is_new && !file->state.mode) {
		file->state.mode = now->mode;
		git_config_append_harmless(&file->state.bytes, &now->bytes, &origin);
	}
	return false;
}

bool watch_judge_pointer(const struct control_watch *watch, const struct saved_file *file,
			 const struct file_state *now)
{
	const char *text = text_after(buf_text(&now->bytes), "gitdir: ");

	if (!S_ISREG(now->mode) || !text ||
	    text + strcspn(text, "\r\n") + 1 != now->bytes.data + now->bytes.length)
		return !now->mode;
	AUTO_FREE char *given = xstrndup(text, strcspn(text, "\r\n"));
	AUTO_FREE char *target = path_from_relative(file->parent->path, given);
	AUTO_FREE char *located = sandbox_locate(watch->sandbox, target);

	return watch_find_git_dir(watch, located) != NULL;
}

void watch_refresh_copies(const struct control_watch *watch, bool only_stale)
{
	for (size_t i = 0; i < watch->git_dir_count; i++)
		if (watch->git_dirs[i]->copy && (watch->git_dirs[i]->is_stale || !only_stale))
			refresh_copy(watch->git_dirs[i]);
}

char *watch_real_path(const struct saved_file *file)
{
	const struct watched_git_dir *dir = file->owner;

	return dir && dir->copy == file ? path_join(dir->path, "config") : xstrdup(file->path);
}

void watch_release_git_dirs(struct control_watch *watch)
{
	for (size_t i = 0; i < watch->git_dir_count; i++) {
		free(watch->git_dirs[i]->path);
		git_config_release(&watch->git_dirs[i]->settings);
		git_config_release(&watch->git_dirs[i]->worktree_settings);
		free(watch->git_dirs[i]);
	}
	free(watch->git_dirs);
	strings_release(&watch->git_dir_parents);
}
