#include "prove/work.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/io.h"
#include "base/table.h"
#include "base/text.h"
#include "prove/conventions.h"
#include "workspace/relocate.h"
#include "workspace/snapshot.h"

EMBED(apply_script, "cmd/prove/apply.sh");

#define FILE_MAX (1024 * MIB)
#define DIRECTORY (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
enum { EXIT_CONFLICT = 9 }; /* of the script */

void contents_release(struct contents *contents)
{
	buf_release(&contents->bytes);
	contents->mode = 0;
}

static int open_parent(const char *dir, const char *path, bool creates)
{
	AUTO_FREE char *names = xstrdup(path);
	int parent = open(dir, DIRECTORY);

	for (char *rest = names, *name; name = strsep(&rest, "/"), rest && parent >= 0;) {
		AUTO_CLOSE int above = parent;

		parent = openat(above, name, DIRECTORY);
		if (parent < 0 && creates) {
			unlinkat(above, name, 0);
			mkdirat(above, name, 0777);
			parent = openat(above, name, DIRECTORY);
		}
	}
	return parent;
}

/* A mode of 0 for what is neither a regular file nor a link. */
static struct stat status_at(int parent, const char *path)
{
	struct stat status;

	if (parent < 0 || fstatat(parent, basename(path), &status, AT_SYMLINK_NOFOLLOW) < 0 ||
	    (!S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)))
		return (struct stat){ 0 };
	return status;
}

struct stat contents_status(const char *dir, const char *path)
{
	AUTO_CLOSE int parent = open_parent(dir, path, false);

	return status_at(parent, path);
}

int contents_read(struct contents *contents, const char *dir, const char *path, struct error *why)
{
	AUTO_CLOSE int parent = open_parent(dir, path, false);
	char target[PATH_MAX] = "";

	contents->mode = status_at(parent, path).st_mode;
	buf_puts(&contents->bytes, "");
	if (S_ISLNK(contents->mode) && readlinkat(parent, basename(path), target, PATH_MAX - 1) > 0)
		buf_puts(&contents->bytes, target);
	if (!S_ISREG(contents->mode))
		return 0;
	AUTO_CLOSE int fd =
		openat(parent, basename(path), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

	if (fd < 0)
		return error_sys(why, FAULT_BAD_INPUT, "cannot read %s", path);
	return io_read_all(fd, &contents->bytes, FILE_MAX, why) < 0 ?
		       error_prefix(why, "%s", path) :
		       0;
}

int contents_write(const struct contents *contents, const char *dir, const char *path,
		   struct error *why)
{
	AUTO_CLOSE int parent = open_parent(dir, path, contents->mode != 0);
	AUTO_FREE char *whole = path_join(dir, path);
	const char *name = basename(path), *bytes = buf_text(&contents->bytes);
	struct stat status;

	/* The work may have made the directory read-only, so that nothing can be restored. */
	if (parent >= 0 && fstat(parent, &status) == 0 && !(status.st_mode & S_IWUSR))
		fchmod(parent, status.st_mode | S_IWUSR);
	if (parent >= 0 && unlinkat(parent, name, 0) < 0 && errno == EISDIR && contents->mode)
		file_remove_tree(whole);
	if (status_at(parent, path).st_mode)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot replace %s", path);
	if (!contents->mode) {
		/* An empty directory can still satisfy make, or hide a Python module. */
		for (char *slash; parent >= 0 && (slash = strrchr(whole + strlen(dir) + 1, '/'));) {
			*slash = '\0';
			rmdir(whole);
		}
		return 0;
	}
	if (S_ISLNK(contents->mode) && symlinkat(bytes, parent, name) == 0)
		return 0;
	AUTO_CLOSE int fd =
		S_ISLNK(contents->mode) ?
			-1 :
			openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd < 0 || fchmod(fd, contents->mode & 0777) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", path);
	return io_write(fd, bytes, contents->bytes.length, why);
}

int contents_remove(const char *dir, const char *path, struct error *why)
{
	AUTO_CLOSE int parent = open_parent(dir, path, false);

	if (parent >= 0 && unlinkat(parent, basename(path), 0) < 0 && errno != ENOENT)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot remove %s", path);
	return 0;
}

void contents_set_time(const char *dir, const char *path, struct timespec time)
{
	AUTO_CLOSE int parent = open_parent(dir, path, false);

	if (parent >= 0)
		utimensat(parent, basename(path), (struct timespec[]){ time, time },
			  AT_SYMLINK_NOFOLLOW);
}

void work_release(struct work *work)
{
	for (size_t i = 0; i < work->count; i++) {
		free(work->changes[i].path);
		free(work->changes[i].name);
	}
	free(work->changes);
	free(work->patched);
	table_release(&work->old_sources);
	checkpoint_release(&work->checkpoint);
	temp_remove(&work->temp);
}

char *work_name_of(const struct work *work, const char *path)
{
	AUTO_FREE char *absolute = path_join(work->sandbox->repository, path);

	return path_relative(absolute, work->sandbox->workspace);
}

char *work_path_of(const struct work *work, const char *name)
{
	AUTO_FREE char *absolute = path_from_relative(work->sandbox->workspace, name);

	return path_relative(absolute, work->sandbox->repository);
}

static const char *old_source(const struct work *work, const char *path)
{
	return table_get(&work->old_sources, path) ?: work->sandbox->repository;
}

static struct change *add_change(struct work *work, const char *path, const char *source)
{
	struct change *change = PUSH(work->changes, work->count);

	*change = (struct change){ .path = xstrdup(path),
				   .name = work_name_of(work, path),
				   .source = source,
				   .existed = contents_status(old_source(work, path), path).st_mode,
				   .exists = contents_status(source, path).st_mode };
	return change;
}

/* Each record is ADDED, a tab, REMOVED, a tab and the path. A binary file has "-" for both. */
static void read_numstat(struct work *work, const struct buf *records)
{
	AUTO(table_release) struct table seen = { 0 };

	for (const char *at = records->data; at < records->data + records->length;
	     at += strlen(at) + 1) {
		const char *path = strchr(strchr(at, '\t') + 1, '\t') + 1;

		/* The reverse patch adds what the patch removes. */
		work->lines += at[0] == '-' ? 1 : strtoul(at, NULL, 10);
		if (!table_get(&seen, path))
			table_put(&seen, path, add_change(work, path, work->patched));
	}
}

/* Applies the patch to the repository's files, or takes it back from those of `copy`. */
static int apply(struct work *work, const struct buf *patch, const char *copy, struct error *why)
{
	const struct sandbox *sandbox = work->sandbox;
	const struct git_command command = {
		.script = apply_script,
		.arguments =
			GIT_WORDS(copy ?: sandbox->repository, sandbox->git_common ?: "/dev/null",
				  copy ? "--reverse" : "--apply"),
		.temp = &work->temp,
		.may_write = true,
	};
	AUTO_CAPTURE struct capture capture = { .input = patch,
						.timeout_ms = 10 * MINUTE_MS,
						.max = SNAPSHOT_PATCH_MAX };

	if (text_is_blank(buf_text(patch)))
		return 0;
	if (temp_make(&work->temp, why) < 0 || git_run(sandbox, &command, &capture, why) < 0)
		return -1;
	if (git_check(&capture, FAULT_WRITE_FAILED, why) < 0)
		return capture.status == W_EXITCODE(EXIT_CONFLICT, 0) ? SNAPSHOT_CONFLICT : -1;
	work->patched = path_join(work->temp.path, "patched");
	read_numstat(work, &capture.out);
	return 0;
}

int work_from_patch(struct work *work, const struct buf *patch, struct error *why)
{
	return apply(work, patch, NULL, why);
}

/* The copy has the new versions, and the old ones are made from those. */
static int work_from_reverse(struct work *work, const struct buf *patch, const char *copy,
			     struct error *why)
{
	const struct sandbox *sandbox = work->sandbox;

	work_release(work);
	*work = (struct work){ sandbox };
	int status = apply(work, patch, copy, why);

	for (size_t i = 0; i < work->count; i++) {
		struct change *change = &work->changes[i];

		table_put(&work->old_sources, change->path, work->patched);
		change->source = copy;
		change->existed = contents_status(work->patched, change->path).st_mode;
		change->exists = contents_status(copy, change->path).st_mode;
	}
	return status;
}

int work_from_copy(struct work *work, const struct buf *patch, const char *copy,
		   const struct strings *changed_meanwhile, struct error *why)
{
	AUTO(table_release) struct table in_patch = { 0 };
	int status = work_from_patch(work, patch, why);
	bool has_clash = status == SNAPSHOT_CONFLICT;

	if (!copy || status < 0)
		return status;
	for (size_t i = 0; i < work->count; i++)
		table_put(&in_patch, work->changes[i].path, work);
	for (size_t i = 0; i < changed_meanwhile->count; i++)
		has_clash |= table_get(&in_patch, changed_meanwhile->items[i]) != NULL;
	if (has_clash && (status = work_from_reverse(work, patch, copy, why)) != 0)
		return status;
	/* Each of the others is a change from the copy's version to the same version. */
	for (size_t i = 0; i < changed_meanwhile->count; i++) {
		const char *path = changed_meanwhile->items[i];
		AUTO_FREE char *name = work_name_of(work, path);

		if (table_get(&work->old_sources, path) || convention_is_installed(name))
			continue;
		table_put(&work->old_sources, path, copy);
		add_change(work, path, copy);
	}
	return 0;
}

int work_from_snapshot(struct work *work, const char *id, struct error *why)
{
	AUTO_CHECKPOINT_CHANGES struct checkpoint_changes found = { 0 };
	const char *top = work->sandbox->repository;

	work->checkpoint = checkpoint_open(id, why);
	if (!work->checkpoint || checkpoint_compare(work->checkpoint, &found, why) < 0)
		return -1;
	for (size_t i = 0; i < found.count; i++) {
		const struct checkpoint_change *each = &found.items[i];
		AUTO_FREE char *absolute = path_join(work->sandbox->workspace, each->path);

		if (each->is_in_repository || !path_is_within(absolute, top))
			continue;
		AUTO_FREE char *path = path_relative(absolute, top);
		struct change *change = add_change(work, path, top);

		change->existed = S_ISREG(each->old_mode) || S_ISLNK(each->old_mode);
		change->is_lost = each->is_left_out;
		change->is_generated = each->is_generated;
	}
	return 0;
}

int work_add_dependencies(struct work *work, const char *dir, struct error *why)
{
	AUTO_FILE_LIST struct file_list list = { 0 };

	if (file_list_read(&list, dir, why) < 0)
		return -1;
	for (size_t i = 0; i < list.count; i++) {
		const char *path = list.files[i].path;
		AUTO_FREE char *name = work_name_of(work, path);

		if (!convention_is_installed(name))
			continue;
		struct stat old = contents_status(work->sandbox->repository, path);
		struct stat new = contents_status(dir, path);

		/* Relocation changes a file's size, and keeps its time. */
		if (old.st_mode != new.st_mode || old.st_mtime != new.st_mtime ||
		    (old.st_size != new.st_size && !relocate_is_venv_file(path)))
			add_change(work, path, dir);
	}
	return 0;
}

int work_read_before(const struct work *work, const char *path, struct contents *contents,
		     struct error *why)
{
	AUTO_FREE char *absolute = path_join(work->sandbox->repository, path);
	AUTO_FREE char *name = work_name_of(work, path);

	buf_puts(&contents->bytes, "");
	if (text_after(path, "../") || sandbox_hides(work->sandbox, absolute))
		return 0;
	if (!work->checkpoint)
		return contents_read(contents, old_source(work, path), path, why);
	if (checkpoint_read(work->checkpoint, text_after(name, "../") ? absolute : name,
			    &contents->bytes, &contents->mode, why) < 0)
		return -1;
	if (!S_ISREG(contents->mode) && !S_ISLNK(contents->mode))
		contents->mode = 0;
	return 0;
}

int work_read_after(const struct change *change, struct contents *contents, struct error *why)
{
	return contents_read(contents, change->source, change->path, why);
}
