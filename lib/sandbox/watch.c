/* Paths here are where we find the files, which under --scratch is not where tools find them. */
#include "sandbox/watch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "sandbox/git_config.h"
#include "sandbox/internal.h"
#include "sandbox/placeholder.h"

/* Each mount slows the start of a worker, so further files are only restored. */
enum { MOUNTS_MAX = 2000, LINKS_MAX = 40, NESTING_MAX = 16, WARNINGS_MAX = 10 };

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

/* The reverse of sandbox_locate. */
static char *as_tools_see(const struct sandbox *sandbox, const char *path)
{
	const char *copy = sandbox->scratch_copy;

	return copy && path_is_within(path, copy) ?
		       xasprintf("%s%s", sandbox->repository, path + strlen(copy)) :
		       xstrdup(path);
}

/* The outermost writable directory above a path, which no tool can replace; or NULL. */
static char *writable_top(const struct sandbox *sandbox, const char *path)
{
	AUTO_FREE char *seen = as_tools_see(sandbox, path);
	const char *top = NULL;

	for (size_t i = 0; i < sandbox->rule_count; i++) {
		const struct path_rule *rule = &sandbox->rules[i];

		if ((rule->kind == PATH_RULE_PRODUCTS || rule->kind == PATH_RULE_WRITABLE) &&
		    path_is_within(top ?: seen, rule->path) && !text_equal(seen, rule->path))
			top = rule->path;
	}
	return top ? sandbox_locate(sandbox, top) : NULL;
}

static struct path_rule *find_mount(const struct sandbox *sandbox, const char *path)
{
	AUTO_FREE char *seen = as_tools_see(sandbox, path);

	for (size_t i = 0; sandbox->tier == TIER_NAMESPACES && i < sandbox->rule_count; i++)
		if (sandbox->rules[i].kind == PATH_RULE_PROTECTED &&
		    text_equal(seen, sandbox->rules[i].path))
			return access(path, F_OK) == 0 ? &sandbox->rules[i] : NULL;
	return NULL;
}

/* Whether the index may list the path or something below it. An error only decides whether the
 * file is read-only or restored. */
static bool may_be_tracked(const struct control_watch *watch, const char *path)
{
	const struct sandbox *sandbox = watch->sandbox;
	const char *below = text_after(path, watch->checkout);
	AUTO_FREE char *index = path_join(sandbox->git_dir ?: "/dev/null", "index");
	AUTO_CLOSE int fd = open(index, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	enum { VERSION_AT = 7, COMPRESSED = 4 };
	struct stat status;

	if (!below || !below[0] || fstat(fd, &status) < 0 || status.st_size <= VERSION_AT)
		return false;
	size_t size = (size_t)status.st_size;
	char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (bytes == MAP_FAILED)
		return true;
	bool is_listed = bytes[VERSION_AT] >= COMPRESSED ||
			 memmem(bytes, size, below + 1, strlen(below + 1));

	munmap(bytes, size);
	return is_listed;
}

static bool holds_lifted(const struct control_watch *watch, const char *path)
{
	AUTO_FREE char *seen = as_tools_see(watch->sandbox, path);

	return sandbox_lifts_within(watch->sandbox, seen);
}

/* Makes an existing file read-only, unless that would get in git's way. */
static void adjust_mount(struct control_watch *watch, const char *path, enum saved_role role,
			 bool may_mount)
{
	struct sandbox *sandbox = watch->sandbox;
	struct stat status;

	if (!watch->temp || sandbox->tier != TIER_NAMESPACES || watch->has_begun ||
	    lstat(path, &status) < 0 || S_ISLNK(status.st_mode))
		return;
	AUTO_FREE char *seen = as_tools_see(sandbox, path);
	bool is_tracked = role == SAVED_TRACKED && may_be_tracked(watch, path);

	if (is_tracked)
		sandbox_remove_protection(sandbox, seen);
	else if (may_mount && !holds_lifted(watch, path) && !find_mount(sandbox, path))
		*PUSH(sandbox->rules, sandbox->rule_count) =
			(struct path_rule){ .path = TAKE(seen), .kind = PATH_RULE_PROTECTED };
}

/* The path has no link before its last name. NULL if the file needs no watching. */
static struct saved_file *protect_exactly(struct control_watch *watch, const char *path,
					  enum saved_role role, bool may_mount)
{
	AUTO_FREE char *top = writable_top(watch->sandbox, path);

	if (!top || strings_contain(&watch->exempt, path))
		return NULL;
	adjust_mount(watch, path, role, may_mount);
	if (may_mount && find_mount(watch->sandbox, path))
		return NULL;
	return saved_tree_add(&watch->tree, top, path, role, watch->has_begun);
}

/* Protects each link on the way to DIR/NAME, and what they lead to. DIR has no links. */
static struct saved_file *protect(struct control_watch *watch, const char *dir, const char *name,
				  enum saved_role role, bool may_mount)
{
	AUTO_BUF struct buf path = { 0 }, rest = { 0 };

	buf_puts(&path, name[0] == '/' ? "" : dir);
	buf_puts(&rest, name);
	for (int links = 0; rest.length > 0 && links < LINKS_MAX;) {
		AUTO_FREE char *next = xstrndup(rest.data, strcspn(rest.data, "/"));
		size_t before = path.length;
		char target[PATH_MAX] = "";

		buf_drop_front(&rest, MIN(strlen(next) + 1, rest.length));
		if (text_equal(next, "..") && before > 0)
			buf_truncate(&path, (size_t)(strrchr(path.data, '/') - path.data));
		if (!next[0] || text_equal(next, ".") || text_equal(next, ".."))
			continue;
		buf_printf(&path, "/%s", next);
		/* A link that appears once tools have run is theirs. */
		if (watch->has_begun || readlink(path.data, target, sizeof target - 1) <= 0)
			continue;
		AUTO_FREE char *remaining = buf_detach(&rest);
		AUTO_FREE char *located = sandbox_locate(watch->sandbox, target);

		protect_exactly(watch, path.data, role == SAVED_TRACKED ? role : SAVED_FIXED,
				false);
		buf_truncate(&path, target[0] == '/' ? 0 : before);
		buf_printf(&rest, "%s/%s", located, remaining);
		links++;
	}
	AUTO_FREE char *workspace = sandbox_locate(watch->sandbox, watch->sandbox->workspace);

	/* A checkout that names itself as its hooks path would leave nothing to work on. */
	if (path.length == 0 || path_is_within(workspace, path.data))
		return NULL;
	return protect_exactly(watch, path.data, role, may_mount);
}

/* Git's directories. */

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
			protect(watch, worktree, named, SAVED_TRACKED, true);
		} else if (text_after(setting->section, "include") && named[0] &&
			   text_equal(setting->name, "path") && depth < 2) {
			AUTO_FREE char *included = path_join(dir, named);

			protect(watch, "", included, SAVED_TRACKED, true);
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
		protect(watch, dir->path, name, SAVED_CONFIG, dir->kind != GIT_DIR_WORKTREE);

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
	struct path_rule *mount = find_mount(watch->sandbox, path);

	if (mount && watch->temp && settings == &dir->settings &&
	    sandbox_may_write(watch->sandbox, mount->path))
		give_copy(watch, dir, mount);
}

static struct watched_git_dir *find_git_dir(const struct control_watch *watch, const char *path)
{
	for (size_t i = 0; i < watch->git_dir_count; i++)
		if (text_equal(watch->git_dirs[i]->path, path))
			return watch->git_dirs[i];
	return NULL;
}

static void add_git_dir(struct control_watch *watch, const char *path, enum git_dir_kind kind)
{
	if (find_git_dir(watch, path))
		return;
	struct watched_git_dir *dir = xcalloc(1, sizeof *dir);

	*dir = (struct watched_git_dir){ xstrdup(path), kind, watch->has_begun };
	*PUSH(watch->git_dirs, watch->git_dir_count) = dir;
	protect_config(watch, dir, "config.worktree", &dir->worktree_settings);
	if (kind == GIT_DIR_WORKTREE) {
		/* Mounts here would keep git from removing the worktree. */
		AUTO_FREE char *pointer = sandbox_follow_pointer(path, "gitdir", "");

		protect(watch, path, "commondir", SAVED_COMMONDIR, false);
		if (!dir->is_new)
			protect(watch, path, "gitdir", SAVED_FIXED, false);
		if (text_equal(strrchr(pointer ?: "", '/'), "/.git"))
			protect(watch, "", pointer, SAVED_POINTER, false);
	} else {
		protect_config(watch, dir, "config", &dir->settings);
		protect(watch, path, "hooks", SAVED_HOOKS, true);
		protect(watch, path, "commondir", SAVED_FIXED, true);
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
		    entry->d_type == DT_LNK || find_git_dir(watch, path))
			continue;
		if (faccessat(AT_FDCWD, head, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
			add_git_dir(watch, path, kind);
		else if (depth < NESTING_MAX)
			find_git_dirs(watch, path, kind, depth + 1);
	}
}

static void find_new_git_dirs(struct control_watch *watch)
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
			protect(watch, top, ".git", SAVED_POINTER, false);
		protect_submodules(watch, top, depth + 1);
	}
}

static void protect_repository(struct control_watch *watch)
{
	static const char *const users_configs[] = { "~/.gitconfig", "~/.config/git/config" };
	const struct sandbox *sandbox = watch->sandbox;
	AUTO_FREE char *in_copy = path_join(watch->checkout, ".git");
	const char *common =
		sandbox->scratch_copy || sandbox->is_moved ? in_copy : sandbox->git_common;

	add_git_dir(watch, common,
		    strstr(common, "/.git/modules/") ? GIT_DIR_SUBMODULE : GIT_DIR_MAIN);
	find_new_git_dirs(watch);
	protect_submodules(watch, watch->checkout, 0);
	for (size_t i = 0; i < COUNT_OF(users_configs); i++) {
		AUTO_FREE char *path = path_with_home(users_configs[i]);

		if (!strings_contain(&sandbox->git_configs, path))
			follow_config(watch, path, watch->checkout, 0);
	}
	for (size_t i = 0; i < sandbox->git_configs.count; i++)
		follow_config(watch, sandbox->git_configs.items[i], watch->checkout, 0);
	/* The next run may be granted the objects that this file names. */
	protect(watch, common, "objects/info/alternates", SAVED_FIXED, false);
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

static bool judge_config(struct control_watch *watch, struct saved_file *file,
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

/* A pointer may go, or lead to a git directory whose files are protected. */
static bool judge_pointer(const struct control_watch *watch, const struct saved_file *file,
			  const struct file_state *now)
{
	const char *text = text_after(buf_text(&now->bytes), "gitdir: ");

	if (!S_ISREG(now->mode) || !text ||
	    text + strcspn(text, "\r\n") + 1 != now->bytes.data + now->bytes.length)
		return !now->mode;
	AUTO_FREE char *given = xstrndup(text, strcspn(text, "\r\n"));
	AUTO_FREE char *target = path_from_relative(file->parent->path, given);
	AUTO_FREE char *located = sandbox_locate(watch->sandbox, target);

	return find_git_dir(watch, located) != NULL;
}

static bool may_stand(struct control_watch *watch, struct saved_file *file,
		      const struct file_state *now)
{
	switch (file->role) {
	case SAVED_CONFIG:
		return judge_config(watch, file, now);
	case SAVED_POINTER:
		return judge_pointer(watch, file, now);
	case SAVED_COMMONDIR:
		return S_ISREG(now->mode) && text_equal(now->bytes.data, "../..\n");
	case SAVED_HOOKS:
	case SAVED_TRACKED:
		if (!file->state.mode && S_ISREG(now->mode) &&
		    git_hook_is_lfs(file->name, &now->bytes))
			return true;
		return file->role == SAVED_TRACKED && watch->is_from_branch &&
		       path_is_within(file->path, watch->checkout) &&
		       watch->is_from_branch(watch->context,
					     file->path + strlen(watch->checkout) + 1, now);
	default:
		return false;
	}
}

static bool judge(void *context, struct saved_file *file, const struct file_state *now)
{
	struct control_watch *watch = context;
	bool stands = may_stand(watch, file, now);

	watch->has_accepted |= stands;
	return stands;
}

/* The interface. */

static void add_located(struct strings *list, const struct sandbox *sandbox, const char *path)
{
	AUTO_FREE char *located = sandbox_locate(sandbox, path);

	strings_add(list, located);
}

static void protect_all(struct control_watch *watch, const struct strings *paths,
			enum saved_role role)
{
	for (size_t i = 0; i < paths->count; i++) {
		AUTO_FREE char *path = sandbox_locate(watch->sandbox, paths->items[i]);

		protect(watch, "", path, role, i < MOUNTS_MAX);
	}
}

static bool is_link(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

/* Those that the plan names, other than the ones that protect_repository has dealt with. */
static void protect_controls(struct control_watch *watch)
{
	const struct sandbox *sandbox = watch->sandbox;

	for (size_t i = 0; i < sandbox->controls.count; i++) {
		const char *control = sandbox->controls.items[i];
		AUTO_FREE char *path = sandbox_locate(sandbox, control);
		AUTO_FREE char *dir = xstrndup(path, (size_t)(strrchr(path, '/') - path));

		if (text_equal(dir, watch->checkout) && text_equal(basename(path), ".git"))
			protect_exactly(watch, path, SAVED_FIXED, !is_link(path));
		else if (!find_git_dir(watch, dir) &&
			 !strings_contain(&sandbox->agent_files, control))
			protect(watch, "", path, SAVED_FIXED, true);
	}
}

void control_watch_start(struct control_watch *watch, struct sandbox *sandbox)
{
	if (sandbox->tier == TIER_NONE)
		return;
	watch->sandbox = sandbox;
	watch->tree = (struct saved_tree){ &watch->exempt, judge, watch };
	watch->checkout = sandbox_locate(sandbox, sandbox->repository);
	for (size_t i = 0; i < sandbox->lifted.count; i++)
		add_located(&watch->exempt, sandbox, sandbox->lifted.items[i]);
	for (size_t i = 0; i < sandbox->run_files.count; i++)
		if (!strings_contain(&sandbox->controls, sandbox->run_files.items[i]))
			add_located(&watch->exempt, sandbox, sandbox->run_files.items[i]);
	if (sandbox->git_common)
		protect_repository(watch);
	protect_all(watch, &sandbox->agent_files, SAVED_TRACKED);
	protect_controls(watch);
	protect_all(watch, &sandbox->protected, SAVED_FIXED);
	watch->has_begun = true;
	placeholders_make(sandbox);
}

static void stop_restorer(struct control_watch *watch)
{
	if (!watch->restorer.pid)
		return;
	kill(watch->restorer.pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(watch->restorer.pid, NULL, 0));
	close(watch->restorer.lifeline);
	watch->restorer.pid = 0;
}

enum { RESTORER_AWAITED = STDERR_FILENO + 1, RESTORER_FDS };

/* The cleaner of a temporary directory outlives every process that uses the directory. */
static _Noreturn void run_restorer(struct control_watch *watch)
{
	struct pollfd lifeline = { watch->restorer.lifeline, POLLIN };
	struct pollfd cleaner = { RESTORER_AWAITED, POLLIN };
	struct error why;

	if (poll(&lifeline, 1, -1) < 0 || poll(&cleaner, 1, -1) < 0)
		_exit(EXIT_INTERNAL);
	watch->is_from_branch = NULL;
	_exit(control_watch_check(watch, watch->sandbox, &why) < 0 ? error_report(&why) :
								     EXIT_DONE);
}

int control_watch_supervise(struct control_watch *watch, const struct temp *temp, struct error *why)
{
	if (!watch->sandbox)
		return 0;
	AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	AUTO_CLOSE int cleaner = temp ? (int)syscall(SYS_pidfd_open, temp->cleaner.pid, 0) : -1;
	int fds[RESTORER_FDS] = { null, null, STDERR_FILENO, cleaner < 0 ? null : cleaner };
	struct supervisor fresh;
	pid_t pid = supervisor_fork(&fresh, 0, fds, RESTORER_FDS);

	if (pid < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot watch protected files");
	if (pid == 0) {
		watch->restorer = (struct supervisor){ .lifeline = fresh.lifeline };
		run_restorer(watch);
	}
	stop_restorer(watch);
	watch->restorer = fresh;
	watch->restorer_awaits = temp;
	watch->has_accepted = false;
	return 0;
}

/* A new submodule's .git file is known only once its config has been judged. */
static bool protect_new_pointers(struct control_watch *watch)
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
			protect(watch, worktree, ".git", SAVED_POINTER, false);
	}
	return watch->tree.by_path.count > before;
}

static void rename_for_user(const struct control_watch *watch, struct restored_file *file)
{
	const struct saved_file *saved = table_get(&watch->tree.by_path, file->path);
	const struct watched_git_dir *dir = saved->owner;
	AUTO_FREE char *real = dir && dir->copy == saved ? path_join(dir->path, "config") : NULL;
	AUTO_FREE char *seen = as_tools_see(watch->sandbox, real ?: file->path);

	free(file->path);
	file->path = path_is_within(seen, watch->sandbox->repository) ?
			     path_relative(seen, watch->sandbox->workspace) :
			     TAKE(seen);
}

int control_watch_restore(struct control_watch *watch, bool is_thorough,
			  struct restored_files *restored, struct error *why)
{
	size_t first = restored->count;
	struct error ignored;

	if (!watch->sandbox)
		return 0;
	if (is_thorough)
		placeholders_remove_unused(watch->sandbox);
	find_new_git_dirs(watch);
	int status = saved_tree_restore(&watch->tree, is_thorough, restored, why);

	/* Restoring may have made a directory readable again. */
	if (is_thorough)
		find_new_git_dirs(watch);
	for (bool again = is_thorough; status == 0 && (protect_new_pointers(watch) || again);
	     again = false)
		status = saved_tree_restore(&watch->tree, false, restored, why);
	for (size_t i = 0; i < watch->git_dir_count; i++)
		if (watch->git_dirs[i]->is_stale)
			refresh_copy(watch->git_dirs[i]);
	for (size_t i = first; i < restored->count; i++) {
		struct restored_file *file = &restored->items[i];

		rename_for_user(watch, file);
		if (i - first < WARNINGS_MAX)
			log_warn("%s is protected, so a change to it was undone%s%s", file->path,
				 file->rejected ? "; the rejected version is " : "",
				 file->rejected ?: "");
	}
	if (restored->count - first > WARNINGS_MAX)
		log_warn("%zu more protected files were restored",
			 restored->count - first - WARNINGS_MAX);
	/* The supervisor has a copy of our memory, and would undo what we have let stand. */
	if (watch->has_accepted && watch->restorer.pid)
		control_watch_supervise(watch, watch->restorer_awaits, &ignored);
	return status;
}

int control_watch_check(const struct control_watch *watch, const struct sandbox *sandbox,
			struct error *why)
{
	AUTO(restored_files_release) struct restored_files restored = { 0 };

	return sandbox->tier == TIER_NONE || !watch->sandbox ?
		       0 :
		       control_watch_restore(watch->tree.context, true, &restored, why);
}

/* Whether a running process loses the rule when its file is replaced. */
static bool is_bound_to_file(const struct sandbox *sandbox, const struct path_rule *rule)
{
	if (rule->kind == PATH_RULE_WRITABLE)
		return strings_contain(&sandbox->lifted, rule->path);
	if (sandbox->tier != TIER_NAMESPACES)
		return false;
	if (rule->kind == PATH_RULE_PROTECTED)
		return sandbox_may_write(sandbox, rule->path);
	return (rule->kind == PATH_RULE_SECRET || rule->kind == PATH_RULE_HIDDEN) &&
	       (sandbox_rules_cover(sandbox, rule->path, PATH_RULE_SYSTEM, PATH_RULE_SYSTEM) ||
		sandbox_rules_cover(sandbox, rule->path, PATH_RULE_READABLE, PATH_RULE_WRITABLE));
}

bool control_watch_mounts_lost(struct control_watch *watch, const struct sandbox *sandbox)
{
	AUTO_BUF struct buf before = watch->mounted;

	watch->mounted = (struct buf){ 0 };
	if (watch->has_begun)
		placeholders_make(sandbox);
	for (size_t i = 0; i < sandbox->rule_count; i++) {
		const struct path_rule *rule = &sandbox->rules[i];

		if (!is_bound_to_file(sandbox, rule))
			continue;
		AUTO_FREE char *path = sandbox_locate(sandbox, rule->path);
		struct statx file;

		if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME, &file) == 0)
			buf_printf(&watch->mounted, "%llu %lld.%u ", file.stx_ino,
				   file.stx_btime.tv_sec, file.stx_btime.tv_nsec);
	}
	/* The user, or another run, may have changed a real config. */
	for (size_t i = 0; i < watch->git_dir_count; i++)
		if (watch->git_dirs[i]->copy)
			refresh_copy(watch->git_dirs[i]);
	return !text_equal(buf_text(&before), buf_text(&watch->mounted));
}

void control_watch_release(struct control_watch *watch)
{
	stop_restorer(watch);
	for (size_t i = 0; i < watch->git_dir_count; i++) {
		free(watch->git_dirs[i]->path);
		git_config_release(&watch->git_dirs[i]->settings);
		git_config_release(&watch->git_dirs[i]->worktree_settings);
		free(watch->git_dirs[i]);
	}
	free(watch->git_dirs);
	free(watch->checkout);
	saved_tree_release(&watch->tree);
	strings_release(&watch->exempt);
	strings_release(&watch->git_dir_parents);
	buf_release(&watch->mounted);
}
