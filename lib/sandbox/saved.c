#include "sandbox/saved.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/file_status.h"
#include "base/interrupt.h"
#include "base/random.h"
#include "base/text.h"
#include "sandbox/internal.h"

#define FILE_MAX (32 * MIB)
#define TREE_MAX (256 * MIB)
#define REJECTED_AGE_MAX_MS (30 * DAY_MS)
#define NO_LINK (O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK)
enum { DEPTH_MAX = 64, CLOCK_TICK_MS = 20, COARSE_TICK_MS = 2000 };

/* Reading. */

static bool is_as_seen(const struct saved_file *file, const struct stat *now)
{
	const struct stat *seen = &file->seen;

	return now->st_mode == seen->st_mode && now->st_ino == seen->st_ino &&
	       now->st_size == seen->st_size && now->st_ctim.tv_sec == seen->st_ctim.tv_sec &&
	       now->st_ctim.tv_nsec == seen->st_ctim.tv_nsec;
}

static void mark_seen(struct saved_file *file, const struct stat *status)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	int64_t age_ms = (now.tv_sec - status->st_ctim.tv_sec) * 1000 +
			 (now.tv_nsec - status->st_ctim.tv_nsec) / 1000000;

	file->seen = *status;
	file->is_recent = age_ms < (status->st_ctim.tv_nsec ? CLOCK_TICK_MS : COARSE_TICK_MS);
}

/* With `makes`, missing directories are made on the way. */
static int open_dir(const struct saved_file *dir, bool makes)
{
	int fd = sandbox_open_planned(dir->path);

	if (fd >= 0 || errno != ENOENT || !makes || !dir->parent)
		return fd;
	AUTO_CLOSE int parent = open_dir(dir->parent, true);
	mode_t mode = S_ISDIR(dir->state.mode) ? dir->state.mode & ACCESSPERMS : ACCESSPERMS;

	if (mkdirat(parent, dir->name, mode | S_IRWXU) == 0 && dir->state.mode && geteuid() == 0 &&
	    fchownat(parent, dir->name, dir->seen.st_uid, dir->seen.st_gid, AT_SYMLINK_NOFOLLOW) <
		    0)
		return -1;
	return sandbox_open_planned(dir->path);
}

static void list_names(int dir, const char *name, struct strings *names)
{
	AUTO_CLOSE int fd = openat(dir, name, O_RDONLY | O_DIRECTORY | NO_LINK);
	AUTO_FREE struct dirent **entries = NULL;
	int count = fd < 0 ? 0 : scandirat(fd, ".", &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		if (!text_equal(entries[i]->d_name, ".") && !text_equal(entries[i]->d_name, ".."))
			strings_add(names, entries[i]->d_name);
		free(entries[i]);
	}
}

static struct file_state read_state(const struct saved_file *file, const struct stat *status,
				    size_t max)
{
	struct file_state state = { .mode = status->st_mode };
	size_t size = (size_t)status->st_size;
	ssize_t got = -1;

	if (!state.mode || S_ISDIR(state.mode))
		return state;
	AUTO_CLOSE int dir = open_dir(file->parent, false);

	if (S_ISLNK(state.mode)) {
		got = readlinkat(dir, file->name, buf_reserve(&state.bytes, size + 1), size + 1);
	} else if (S_ISREG(state.mode) && size <= max) {
		AUTO_CLOSE int fd = openat(dir, file->name, O_RDONLY | NO_LINK);

		got = read(fd, buf_reserve(&state.bytes, size + 1), size + 1);
	}
	state.lacks_bytes = got != (ssize_t)size;
	if (!state.lacks_bytes)
		buf_advance(&state.bytes, size);
	return state;
}

/* Touching a file is no change, nor is a mode that git does not record. */
static bool is_same_state(const struct file_state *a, const struct file_state *b)
{
	return !((a->mode ^ b->mode) & (S_IFMT | S_IXUSR)) && !a->lacks_bytes && !b->lacks_bytes &&
	       a->bytes.length == b->bytes.length &&
	       memcmp(buf_text(&a->bytes), buf_text(&b->bytes), a->bytes.length) == 0;
}

/* Saving. */

static struct saved_file *find_or_add(struct saved_tree *tree, struct saved_file *parent,
				      const char *name, enum saved_role role)
{
	AUTO_FREE char *path = parent ? path_join(parent->path, name) : xstrdup(name);
	struct saved_file *file = table_get(&tree->by_path, path);

	if (file)
		return file;
	file = xcalloc(1, sizeof *file);
	*file = (struct saved_file){ .path = TAKE(path), .role = role, .parent = parent };
	file->name = strrchr(file->path, '/') + 1;
	table_put(&tree->by_path, file->path, file);
	if (parent) {
		*PUSH(parent->children, parent->child_count) = file;
		parent->is_recent = true;
	} else {
		*PUSH(tree->tops, tree->top_count) = file;
	}
	return file;
}

static void add_entries(struct saved_tree *tree, struct saved_file *dir)
{
	AUTO_CLOSE int fd = open_dir(dir, false);
	AUTO_STRINGS struct strings names = { 0 };

	list_names(fd, ".", &names);
	for (size_t i = 0; i < names.count; i++) {
		const char *name = names.items[i];
		AUTO_FREE char *path = path_join(dir->path, name);

		/* Git never runs its sample hooks, and they would be most of what there is to read.
		 */
		if ((dir->role != SAVED_HOOKS || !text_equal(strrchr(name, '.'), ".sample")) &&
		    !strings_contain(tree->exempt, path))
			find_or_add(tree, dir, name, dir->role);
	}
}

static void save(struct saved_tree *tree, struct saved_file *file)
{
	struct stat status = file_status(file->path);

	buf_release(&file->state.bytes);
	file->state = read_state(file, &status, tree->size < TREE_MAX ? FILE_MAX : 0);
	tree->size += file->state.bytes.length;
	mark_seen(file, &status);
	if (!S_ISDIR(status.st_mode) || file->role <= SAVED_PARENT)
		return;
	add_entries(tree, file);
	for (size_t i = 0; i < file->child_count; i++) {
		file->children[i]->role = MAX(file->children[i]->role, file->role);
		save(tree, file->children[i]);
	}
}

struct saved_file *saved_tree_add(struct saved_tree *tree, const char *top, const char *path,
				  enum saved_role role, bool as_missing)
{
	AUTO_FREE char *names = xstrdup(path + strlen(top));
	struct saved_file *file = find_or_add(tree, NULL, top, SAVED_PARENT);

	for (char *rest = names, *name; (name = strsep(&rest, "/"));) {
		if (!name[0])
			continue;
		file->role = MAX(file->role, SAVED_PARENT);
		if (file->role == SAVED_PARENT && !file->state.mode) {
			mark_seen(file, (struct stat[]){ file_status(file->path) });
			file->state.mode = file->seen.st_mode;
		}
		file = find_or_add(tree, file, name,
				   file->role > SAVED_PARENT && rest ? file->role : SAVED_FREE);
	}
	if (file->role < role) {
		file->role = role;
		if (!as_missing)
			save(tree, file);
	}
	return file;
}

/* Rejecting. */

static int copy_tree(int from, const char *name, int to, const char *new_name, int depth)
{
	char target[PATH_MAX] = "";
	struct stat status;

	if (depth > DEPTH_MAX || fstatat(from, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return -1;
	if (S_ISLNK(status.st_mode))
		return readlinkat(from, name, target, sizeof target - 1) < 0 ?
			       -1 :
			       symlinkat(target, to, new_name);
	if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
		return 0;
	AUTO_CLOSE int source = openat(from, name, O_RDONLY | NO_LINK);

	if (S_ISREG(status.st_mode)) {
		AUTO_CLOSE int copy =
			openat(to, new_name, O_WRONLY | O_CREAT | O_EXCL | NO_LINK, 0600);

		return sendfile(copy, source, NULL, TREE_MAX) == status.st_size ? 0 : -1;
	}
	AUTO_STRINGS struct strings names = { 0 };
	int result = mkdirat(to, new_name, 0700);
	AUTO_CLOSE int copy = openat(to, new_name, O_PATH | O_DIRECTORY | NO_LINK);

	list_names(source, ".", &names);
	for (size_t i = 0; i < names.count; i++)
		result |= copy_tree(source, names.items[i], copy, names.items[i], depth + 1);
	return result;
}

static char *rejected_path(void)
{
	AUTO_FREE char *state = path_user_dir(USER_STATE);

	return state ? path_join(state, "rejected") : NULL;
}

/* Tools may be able to write the state directory, so a link in this place is not followed. */
void saved_prune_rejected(int64_t age_max_ms)
{
	AUTO_FREE char *path = rejected_path();
	AUTO_CLOSE int dir = open(path ?: "", O_RDONLY | O_DIRECTORY | NO_LINK);
	AUTO_STRINGS struct strings names = { 0 };

	list_names(dir, ".", &names);
	for (size_t i = 0; i < names.count; i++) {
		AUTO_FREE char *entry = xasprintf("/proc/self/fd/%d/%s", dir, names.items[i]);
		struct stat status = file_status(entry);

		if (S_ISDIR(status.st_mode) && strlen(names.items[i]) == strlen("XXXXXX") &&
		    clock_unix_ms() - status.st_mtime * SECOND_MS > age_max_ms)
			file_remove_tree(entry);
	}
}

static char *make_rejected_dir(void)
{
	AUTO_FREE char *usual = rejected_path();
	const char *parents[] = { usual, getenv("TMPDIR"), "/tmp" };
	struct error ignored;

	saved_prune_rejected(REJECTED_AGE_MAX_MS);
	if (usual)
		file_make_dirs(usual, 0700, &ignored);
	for (size_t i = 0; i < COUNT_OF(parents); i++) {
		AUTO_FREE char *parent = parents[i] ? realpath(parents[i], NULL) : NULL;
		AUTO_FREE char *dir =
			parent ? path_join(parent, i ? "agentpipe.rejected-XXXXXX" : "XXXXXX") :
				 NULL;

		if (dir && mkdtemp(dir))
			return TAKE(dir);
	}
	return NULL;
}

struct pass {
	struct saved_tree *tree;
	struct restored_files *restored;
	bool is_thorough, has_failed;
	struct error *why;
};

static void fail(struct pass *pass, const struct saved_file *file, const char *cause)
{
	if (!pass->has_failed)
		error_set(pass->why, FAULT_PROTECTED_FILE_CHANGED,
			  "%s is protected, was changed, and cannot be restored (%s); "
			  "inspect it before you run git or an agent here",
			  file->path, cause);
	pass->has_failed = true;
}

static struct restored_file *report(struct pass *pass, const struct saved_file *file)
{
	struct restored_file *entry = PUSH(pass->restored->items, pass->restored->count);

	entry->path = xstrdup(file->path);
	entry->was_added = !file->state.mode;
	return entry;
}

/* Moves what is at the file's path to the directory of rejected versions. It is removed even if it
 * cannot be kept, or a tool could make a hook stay by filling the disk. */
static bool reject(struct pass *pass, const struct saved_file *file)
{
	struct saved_tree *tree = pass->tree;
	AUTO_FREE char *name = xasprintf("%zu-%.200s", ++tree->rejected_count, file->name);

	tree->rejected_dir = tree->rejected_dir ?: make_rejected_dir();
	AUTO_CLOSE int from = open_dir(file->parent, false);
	AUTO_CLOSE int to = tree->rejected_dir ? sandbox_open_planned(tree->rejected_dir) : -1;
	bool is_kept = renameat(from, file->name, to, name) == 0;

	if (!is_kept && from >= 0) {
		AUTO_FREE char *path = xasprintf("/proc/self/fd/%d/%s", from, file->name);

		is_kept = copy_tree(from, file->name, to, name, 0) == 0;
		if (unlinkat(from, file->name, 0) < 0)
			file_remove_tree(path);
		if (faccessat(from, file->name, F_OK, AT_SYMLINK_NOFOLLOW) == 0) {
			fail(pass, file, "it cannot be removed");
			return false;
		}
	}
	report(pass, file)->rejected = is_kept ? path_join(tree->rejected_dir, name) : NULL;
	return true;
}

/* Restoring. */

static int write_new(int dir, const char *name, const struct saved_file *file)
{
	const struct buf *bytes = &file->state.bytes;

	if (S_ISLNK(file->state.mode))
		return symlinkat(buf_text(bytes), dir, name);
	AUTO_CLOSE int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | NO_LINK, 0600);

	if (fd < 0 || write(fd, buf_text(bytes), bytes->length) != (ssize_t)bytes->length)
		return -1;
	/* Only root can give a file away, and only it needs to. */
	if (fchown(fd, file->seen.st_uid, file->seen.st_gid) < 0 && errno != EPERM &&
	    errno != EINVAL)
		return -1;
	return fchmod(fd, file->state.mode & ACCESSPERMS);
}

static void put_back(struct pass *pass, struct saved_file *file)
{
	AUTO_CLOSE int dir = open_dir(file->parent, true);
	AUTO_FREE char *name = xasprintf(".agentpipe-%s", random_id().text);

	if (dir < 0 || write_new(dir, name, file) < 0 || renameat(dir, name, dir, file->name) < 0) {
		fail(pass, file, strerror(errno));
		unlinkat(dir, name, 0);
	}
}

void saved_file_overwrite(struct saved_file *file, const struct buf *bytes)
{
	struct error ignored; /* the next restore tries again */

	buf_release(&file->state.bytes);
	file->state = (struct file_state){ .mode = S_IFREG | S_IRUSR | S_IWUSR };
	buf_append(&file->state.bytes, buf_text(bytes), bytes->length);
	file->seen = (struct stat){ .st_uid = geteuid(), .st_gid = getegid() };
	file->is_recent = true;
	put_back(&(struct pass){ .why = &ignored }, file);
}

/* Files put back into a removed git directory would leave half of one. */
static bool is_in_removed_git_dir(const struct saved_file *file)
{
	while ((file = file->parent) && !file->is_git_dir)
		;
	AUTO_FREE char *head = file ? path_join(file->path, "HEAD") : NULL;

	return head && !file_status(head).st_mode;
}

static void restore_file(struct pass *pass, struct saved_file *file, const struct stat *status)
{
	struct saved_tree *tree = pass->tree;

	if ((!status->st_mode && is_in_removed_git_dir(file)) ||
	    (file->state.lacks_bytes && is_as_seen(file, status)))
		return;
	struct file_state now = read_state(file, status, FILE_MAX);

	if (is_same_state(&file->state, &now) ||
	    (!now.lacks_bytes && !S_ISDIR(now.mode) && tree->judge(tree->context, file, &now))) {
		buf_release(&file->state.bytes);
		file->state = now;
		mark_seen(file, status);
		return;
	}
	buf_release(&now.bytes);
	if (file->state.lacks_bytes) {
		fail(pass, file, "it was too large to copy, or unreadable");
		return;
	}
	if (!file->seen.st_mode)
		file->seen = *status; /* for its owner */
	file->is_recent = true;
	if (!now.mode)
		report(pass, file);
	if ((!now.mode || reject(pass, file)) && file->state.mode)
		put_back(pass, file);
}

/* A tool that took our permissions away could hide a change, or keep us from undoing it. */
static void regain_access(const struct saved_file *dir, const struct stat *status)
{
	mode_t lost = (dir->state.mode ?: S_IRWXU) & S_IRWXU & ~status->st_mode;
	AUTO_CLOSE int fd = lost ? open_dir(dir, false) : -1;

	if (fd < 0)
		return;
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);

	chmod(path, (status->st_mode & ALLPERMS) | lost);
}

static void visit(struct pass *pass, struct saved_file *file, bool may_exist, int depth);

static void restore_dir(struct pass *pass, struct saved_file *dir, const struct stat *status,
			int depth)
{
	bool exists = S_ISDIR(status->st_mode), is_protected = dir->role > SAVED_PARENT;
	bool has_same_names =
		exists && !pass->is_thorough && !dir->is_recent && is_as_seen(dir, status);
	size_t restored_before = pass->restored->count;

	if (exists && !has_same_names) {
		regain_access(dir, status);
		if (is_protected)
			add_entries(pass->tree, dir);
		mark_seen(dir, status);
	}
	for (size_t i = 0; i < dir->child_count; i++) {
		struct saved_file *child = dir->children[i];

		if (!has_same_names || child->state.mode || child->seen.st_mode)
			visit(pass, child, exists, depth + 1);
	}
	if (exists && is_protected && !dir->state.mode && pass->restored->count > restored_before) {
		AUTO_CLOSE int parent = open_dir(dir->parent, false);

		unlinkat(parent, dir->name, AT_REMOVEDIR);
	}
	dir->is_recent |= pass->has_failed;
}

static void visit(struct pass *pass, struct saved_file *file, bool may_exist, int depth)
{
	struct stat status = may_exist ? file_status(file->path) : (struct stat){ 0 };
	mode_t saved = file->state.mode;
	bool may_become_dir = !saved && depth < DEPTH_MAX &&
			      (file->role == SAVED_TRACKED || file->role == SAVED_HOOKS);

	if (file->role == SAVED_FREE || (!saved && !status.st_mode && !file->child_count))
		return;
	if (file->role == SAVED_PARENT || S_ISDIR(saved) ||
	    (may_become_dir && S_ISDIR(status.st_mode))) {
		bool is_replaced = S_ISLNK(status.st_mode) ||
				   (S_ISDIR(saved) && status.st_mode && !S_ISDIR(status.st_mode));

		if (!is_replaced || !file->parent || reject(pass, file))
			restore_dir(pass, file, &status, depth);
	} else if (pass->is_thorough || file->is_recent || !is_as_seen(file, &status)) {
		restore_file(pass, file, &status);
	}
}

int saved_tree_restore(struct saved_tree *tree, bool is_thorough, struct restored_files *restored,
		       struct error *why)
{
	struct pass pass = { tree, restored, is_thorough, .why = why };

	/* A top that is gone is a scratch copy or a temporary directory, and needs nothing. */
	for (size_t i = 0; i < tree->top_count; i++)
		if (S_ISDIR(file_status(tree->tops[i]->path).st_mode))
			visit(&pass, tree->tops[i], true, 0);
	return pass.has_failed ? -1 : 0;
}

static void release_files(struct saved_file **files, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		release_files(files[i]->children, files[i]->child_count);
		buf_release(&files[i]->state.bytes);
		free(files[i]->path);
		free(files[i]);
	}
	free(files);
}

void saved_tree_release(struct saved_tree *tree)
{
	release_files(tree->tops, tree->top_count);
	table_release(&tree->by_path);
	free(tree->rejected_dir);
}

void restored_files_release(struct restored_files *restored)
{
	for (size_t i = 0; i < restored->count; i++) {
		free(restored->items[i].path);
		free(restored->items[i].rejected);
	}
	free(restored->items);
	*restored = (struct restored_files){ 0 };
}
