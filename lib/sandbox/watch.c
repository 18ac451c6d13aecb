#include "sandbox/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_status.h"
#include "base/text.h"
#include "sandbox/git_config.h"
#include "sandbox/placeholder.h"
#include "sandbox/watch_parts.h"

/* Each mount slows the start of a worker, so further files are only restored. */
enum { MOUNTS_MAX = 2000 };
enum { WARNINGS_MAX = 10 };

static bool may_stand(struct control_watch *watch, struct saved_file *file,
		      const struct file_state *now)
{
	switch (file->role) {
	case SAVED_CONFIG:
		return watch_judge_config(watch, file, now);
	case SAVED_POINTER:
		return watch_judge_pointer(watch, file, now);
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

		watch_protect(watch, "", path, role, i < MOUNTS_MAX);
	}
}

/* Those that the plan names, other than the ones that watch_protect_repository has dealt with. */
static void protect_controls(struct control_watch *watch)
{
	const struct sandbox *sandbox = watch->sandbox;

	for (size_t i = 0; i < sandbox->controls.count; i++) {
		const char *control = sandbox->controls.items[i];
		AUTO_FREE char *path = sandbox_locate(sandbox, control);
		AUTO_FREE char *dir = xstrndup(path, (size_t)(strrchr(path, '/') - path));

		if (text_equal(dir, watch->checkout) && text_equal(basename(path), ".git"))
			watch_protect_exactly(watch, path, SAVED_FIXED,
					      !S_ISLNK(file_status(path).st_mode));
		else if (!watch_find_git_dir(watch, dir) &&
			 !strings_contain(&sandbox->agent_files, control))
			watch_protect(watch, "", path, SAVED_FIXED, true);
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
		watch_protect_repository(watch);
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
	struct restored_files restored = { 0 };
	struct error why;

	if (poll(&lifeline, 1, -1) < 0 || poll(&cleaner, 1, -1) < 0)
		_exit(EXIT_INTERNAL);
	watch->is_from_branch = NULL;
	_exit(control_watch_restore(watch, true, &restored, &why) < 0 ? error_report(&why) :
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

static void rename_for_user(const struct control_watch *watch, struct restored_file *file)
{
	AUTO_FREE char *real = watch_real_path(table_get(&watch->tree.by_path, file->path));
	AUTO_FREE char *seen = watch_as_tools_see(watch->sandbox, real);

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
	watch_find_new_git_dirs(watch);
	int status = saved_tree_restore(&watch->tree, is_thorough, restored, why);

	/* Restoring may have made a directory readable again. */
	if (is_thorough)
		watch_find_new_git_dirs(watch);
	for (bool again = is_thorough; status == 0 && (watch_protect_new_pointers(watch) || again);
	     again = false)
		status = saved_tree_restore(&watch->tree, false, restored, why);
	watch_refresh_copies(watch, true);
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
	watch_refresh_copies(watch, false);
	return !text_equal(buf_text(&before), buf_text(&watch->mounted));
}

void control_watch_release(struct control_watch *watch)
{
	stop_restorer(watch);
	watch_release_git_dirs(watch);
	free(watch->checkout);
	saved_tree_release(&watch->tree);
	strings_release(&watch->exempt);
	buf_release(&watch->mounted);
}
