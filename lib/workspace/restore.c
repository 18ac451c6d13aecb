/* Each file is replaced by a rename, so a crash leaves it whole, as on one side or the other. */
#include "workspace/restore.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/io.h"
#include "base/text.h"
#include "sandbox/process.h"

/* The name of a file's next contents, in its directory. */
#define DRAFT ".agent-graph-draft"

struct restore {
	const struct sandbox *sandbox;
	const char *unpacked;
	enum snapshot_side side;
};

/* DIR/NAME, for a path that is DIR/something. */
static char *sibling(const char *path, const char *name)
{
	return xasprintf("%.*s/%s", (int)(strrchr(path, '/') - path), path, name);
}

/* S_IFREG, S_IFLNK, or 0. As for git, a directory is no file, and nor is one beyond a link. */
static mode_t file_type(const char *path, struct stat *status)
{
	AUTO_FREE char *dir = xstrndup(path, (size_t)(strrchr(path, '/') - path));
	AUTO_FREE char *real = realpath(dir, NULL);

	if ((*dir && !text_equal(dir, real)) || lstat(path, status) < 0)
		return 0;
	return S_ISREG(status->st_mode) || S_ISLNK(status->st_mode) ? status->st_mode & S_IFMT : 0;
}

static bool has_same_bytes(const char *path, const char *other)
{
	AUTO_CLOSE int first = open(path, O_RDONLY), second = open(other, O_RDONLY);
	char a[32 * KIB], b[sizeof a];
	ssize_t got;

	do
		got = read(first, a, sizeof a);
	while (got > 0 && read(second, b, sizeof b) == got && memcmp(a, b, (size_t)got) == 0);
	return got == 0;
}

static bool is_same(const char *path, const char *other)
{
	char target[PATH_MAX] = "", other_target[PATH_MAX] = "";
	struct stat a, b;
	mode_t type = file_type(path, &a);

	if (type != file_type(other, &b))
		return false;
	if (type == S_IFLNK)
		return readlink(path, target, PATH_MAX - 1) > 0 &&
		       readlink(other, other_target, PATH_MAX - 1) > 0 &&
		       text_equal(target, other_target);
	return !type || (a.st_size == b.st_size && !((a.st_mode ^ b.st_mode) & S_IXUSR) &&
			 has_same_bytes(path, other));
}

static bool is_writable(const struct sandbox *sandbox, const char *path)
{
	return sandbox->lifted.count == 0 || path_is_within_any(path, &sandbox->lifted);
}

/* Landlock cannot guard these inside a writable directory, and a checkout can bring its own patch.
 */
static bool is_protected(const struct sandbox *sandbox, const char *path)
{
	return strstr(path, "/../") || strstr(path, "/./") || strstr(path, "//") ||
	       (sandbox->tier != TIER_NONE && (path_is_within_any(path, &sandbox->controls) ||
					       path_is_within_any(path, &sandbox->run_files)));
}

static int remove_file(const char *top, const char *name)
{
	AUTO_FREE char *path = path_join(top, name);

	if (unlink(path) < 0)
		return -1;
	do
		*strrchr(path, '/') = '\0';
	while (strlen(path) > strlen(top) && rmdir(path) == 0);
	return 0;
}

/* As mkdir -p, but it goes through no link. */
static int make_parents(const char *top, const char *path)
{
	for (const char *end = path + strlen(top); (end = strchr(end + 1, '/'));) {
		AUTO_FREE char *dir = xstrndup(path, (size_t)(end - path));
		struct stat status;

		if ((lstat(dir, &status) < 0 || !S_ISDIR(status.st_mode)) && mkdir(dir, 0777) < 0)
			return -1;
	}
	return 0;
}

static int write_draft(const char *draft, const char *source, struct error *why)
{
	char target[PATH_MAX] = "";
	struct stat status;

	if (readlink(source, target, sizeof target - 1) > 0)
		return symlink(target, draft);
	AUTO_CLOSE int from = open(source, O_RDONLY);
	AUTO_CLOSE int to = open(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);

	if (to < 0 || fstat(from, &status) < 0 || io_write_file(to, from, why) < 0)
		return -1;
	return fchmod(to, status.st_mode & 0777) < 0 ? -1 : fsync(to);
}

/* It is on disk when this returns, since the caller is about to record that. */
static int put_file(const char *top, const char *name, const char *side, struct error *why)
{
	AUTO_FREE char *path = path_join(top, name), *source = path_join(side, name);
	AUTO_FREE char *draft = sibling(path, DRAFT), *parent = sibling(path, ".");

	if (make_parents(top, path) < 0 || write_draft(draft, source, why) < 0)
		return -1;
	rmdir(path);
	AUTO_CLOSE int dir = open(parent, O_RDONLY);

	return rename(draft, path) < 0 ? -1 : fsync(dir);
}

static int restore(const struct restore *job, struct error *why)
{
	const char *top = job->sandbox->repository;
	AUTO_FREE char *temp = realpath(getenv("TMPDIR") ?: "", NULL);
	AUTO_FREE char *unpacked = path_join(temp ?: "/", job->unpacked);
	AUTO_FREE char *to = path_join(unpacked, job->side == SNAPSHOT_NEW ? "new" : "old");
	AUTO_FREE char *from = path_join(unpacked, job->side == SNAPSHOT_NEW ? "old" : "new");
	AUTO_FREE char *list = path_join(unpacked, "paths");
	AUTO_STRINGS struct strings gone = { 0 }, put = { 0 };
	AUTO_BUF struct buf names = { 0 };

	if (file_read(list, &names, SNAPSHOT_PATCH_MAX, why) < 0)
		return -1;
	for (size_t at = 0; at < names.length; at += strlen(names.data + at) + 1) {
		const char *name = names.data + at;
		AUTO_FREE char *path = xasprintf("%s/%s", top, name), *draft = sibling(path, DRAFT);
		AUTO_FREE char *wanted = path_join(to, name), *expected = path_join(from, name);
		struct stat status;

		if (file_type(draft, &status))
			unlink(draft);
		if (is_same(path, wanted))
			continue;
		if (!is_writable(job->sandbox, path))
			return error_set(why, FAULT_WRITE_FAILED, "%s is outside --writable", name);
		if (is_same(path, expected) && !is_protected(job->sandbox, path))
			strings_add(file_type(wanted, &status) ? &put : &gone, name);
		else if (job->side == SNAPSHOT_NEW)
			return error_set(why, FAULT_WRITE_FAILED, "%s %s", name,
					 is_same(path, expected) ? "is protected" :
								   "was changed meanwhile");
	}
	/* Removals come first, since a directory may take a file's place, or the reverse. */
	for (size_t i = 0; i < gone.count; i++)
		if (remove_file(top, gone.items[i]) < 0)
			return error_sys(why, FAULT_WRITE_FAILED, "cannot remove %s",
					 gone.items[i]);
	for (size_t i = 0; i < put.count; i++)
		if (put_file(top, put.items[i], to, why) < 0)
			return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", put.items[i]);
	return 0;
}

/* Runs confined, and answers with an error whose text is empty if all went well. */
static void restore_main(int channel, const void *job)
{
	struct error why = { 0 };

	restore(job, &why);
	_exit(write(channel, &why, sizeof why) < 0);
}

int restore_files(const struct snapshot *snapshot, const char *unpacked, enum snapshot_side side,
		  struct error *why)
{
	const struct restore context = { snapshot->sandbox, unpacked, side };
	/* --writable may name a file or a missing path, and a rename needs the directory above. So
	 * the job has a check's rights, and applies --writable itself. */
	const struct sandbox_job job = { .rights = RIGHT_READ | RIGHT_WRITE | RIGHT_CHECK,
					 .temp = snapshot->temp,
					 .main = restore_main,
					 .context = &context };
	struct confined process = { 0 };
	struct error conflict;

	if (confined_start(&process, snapshot->sandbox, &job, why) < 0)
		return -1;
	/* This wait ignores interruptions, so that only SIGKILL leaves the work half done. */
	ssize_t got = TEMP_FAILURE_RETRY(read(process.channel, &conflict, sizeof conflict));

	confined_stop(&process);
	if (got != sizeof conflict)
		return error_set(why, FAULT_WRITE_FAILED, "the process that writes the files died");
	if (!conflict.text[0])
		return 0;
	*why = conflict;
	return SNAPSHOT_CONFLICT;
}
