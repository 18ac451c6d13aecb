#include "workspace/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/io.h"
#include "base/text.h"
#include "workspace/restore.h"

EMBED(snapshot_script, "lib/workspace/snapshot.sh");

#define STORE "agentpipe-snapshot" /* the script's directory, in the temporary one */
#define TIMEOUT_MS (10 * MINUTE_MS)
enum { EXIT_CONFLICT = 9 }; /* of the script */

static const char *const staged_files[] = { "paths", "old.tar", "new.tar" };

/* Runs a function of the script, and appends its output if `out` is not NULL. Returns 0,
 * SNAPSHOT_CONFLICT or -1. */
static int run_step(const struct snapshot *snapshot, const char *const *step,
		    const struct buf *input, struct buf *out, struct error *why)
{
	const struct sandbox *sandbox = snapshot->sandbox;
	const char *below = text_after(sandbox->workspace + strlen(sandbox->repository), "/");
	AUTO_CAPTURE struct capture capture = { .input = input,
						.timeout_ms = TIMEOUT_MS,
						.max = SNAPSHOT_PATCH_MAX };
	AUTO_STRINGS struct strings variables = { 0 };

	strings_add(&variables, "store=" STORE);
	strings_addf(&variables, "tree=%s", snapshot->tree ?: sandbox->repository);
	strings_addf(&variables, "workspace=%s", below ?: ".");
	strings_addf(&variables, "own=%s", sandbox->git_dir ?: "/dev/null");
	strings_addf(&variables, "common=%s", sandbox->git_common ?: "/dev/null");
	const struct git_command command = { .script = snapshot_script,
					     .arguments = step,
					     .environment = (const char *const *)variables.items,
					     .temp = snapshot->temp,
					     .may_write = true };

	if (git_run(sandbox, &command, &capture, why) < 0)
		return -1;
	if (capture.ending == CAPTURE_TOO_LONG)
		return error_set(why, FAULT_WRITE_FAILED,
				 "it passes the limit of %zu MiB; have git ignore the large files",
				 SNAPSHOT_PATCH_MAX / MIB);
	if (git_check(&capture, FAULT_WRITE_FAILED, why) < 0)
		return capture.status == W_EXITCODE(EXIT_CONFLICT, 0) ? SNAPSHOT_CONFLICT : -1;
	if (out)
		buf_append(out, capture.out.data, capture.out.length);
	return 0;
}

static int read_paths(const struct snapshot *snapshot, const char *step, struct strings *paths,
		      struct error *why)
{
	AUTO_BUF struct buf names = { 0 };

	if (run_step(snapshot, GIT_WORDS(step), NULL, &names, why) != 0)
		return -1;
	for (size_t at = 0; at < names.length; at += strlen(names.data + at) + 1)
		strings_add(paths, names.data + at);
	return 0;
}

static void append_path(struct buf *list, const char *prefix, const char *path)
{
	buf_puts(list, prefix);
	buf_append(list, path, strlen(path) + 1);
}

int snapshot_take(const struct snapshot *snapshot, const struct strings *excluded,
		  struct error *why)
{
	AUTO_BUF struct buf pathspecs = { 0 };

	append_path(&pathspecs, "", ".");
	for (size_t i = 0; i < excluded->count; i++)
		append_path(&pathspecs, ":(exclude,literal)", excluded->items[i]);
	return run_step(snapshot, GIT_WORDS("take"), &pathspecs, NULL, why) == 0 ? 0 : -1;
}

size_t snapshot_part_length(const struct buf *patch, size_t offset)
{
	static const char header[] = "\ndiff --git ";
	const char *start = buf_text(patch) + offset;
	const char *next = memmem(start, patch->length - offset, header, strlen(header));

	return next ? (size_t)(next + 1 - start) : patch->length - offset;
}

/* Events hold UTF-8 alone, so a file in another encoding travels as a binary one does. */
static int fix_encoding(const struct snapshot *snapshot, const struct buf *plain, struct buf *patch,
			struct error *why)
{
	AUTO_BUF struct buf binary = { 0 };

	if (run_step(snapshot, GIT_WORDS("compare_as_binary"), NULL, &binary, why) != 0)
		return -1;
	for (size_t p = 0, b = 0; p < plain->length;) {
		size_t plain_length = snapshot_part_length(plain, p);
		size_t binary_length = snapshot_part_length(&binary, b);

		if (text_check(plain->data + p, plain_length, why) == 0)
			buf_append(patch, plain->data + p, plain_length);
		else if (binary_length > 0 && text_check(binary.data + b, binary_length, why) == 0)
			buf_append(patch, binary.data + b, binary_length);
		else
			return error_set(why, FAULT_WRITE_FAILED, "it is not UTF-8 after %.*s",
					 (int)strcspn(plain->data + p, "\n"), plain->data + p);
		p += plain_length;
		b += binary_length;
	}
	return 0;
}

int snapshot_diff(const struct snapshot *snapshot, const struct file_list *changes,
		  struct buf *patch, struct error *why)
{
	AUTO_BUF struct buf names = { 0 }, plain = { 0 };

	if (changes->count == 0)
		return 0;
	for (size_t i = 0; i < changes->count; i++)
		append_path(&names, changes->files[i].version ? "+" : "-", changes->files[i].path);
	if (run_step(snapshot, GIT_WORDS("compare"), &names, &plain, why) != 0)
		return -1;
	if (text_check(plain.data, plain.length, why) < 0)
		return fix_encoding(snapshot, &plain, patch, why);
	buf_append(patch, plain.data, plain.length);
	return 0;
}

int snapshot_list_originals(const struct snapshot *snapshot, struct strings *paths,
			    struct error *why)
{
	return read_paths(snapshot, "list_originals", paths, why);
}

int snapshot_apply(const struct snapshot *snapshot, const struct buf *patch, struct error *why)
{
	return run_step(snapshot, GIT_WORDS("apply"), patch, NULL, why);
}

int snapshot_copy_index(const struct snapshot *snapshot, struct strings *untracked,
			struct error *why)
{
	return read_paths(snapshot, "copy_index", untracked, why);
}

int snapshot_git(const struct snapshot *snapshot, const struct strings *arguments, struct buf *out,
		 struct error *why)
{
	AUTO_STRINGS struct strings step = { 0 };

	strings_add(&step, "git_in_workspace");
	for (size_t i = 0; i < arguments->count; i++)
		strings_add(&step, arguments->items[i]);
	return run_step(snapshot, (const char *const *)step.items, NULL, out, why) == 0 ? 0 : -1;
}

void snapshot_unstage(const char *dir)
{
	/* If `dir` is a link, which a checkout could plant, only the link is removed. */
	if (unlink(dir) < 0)
		file_remove_tree(dir);
}

static int save_staged(const struct snapshot *snapshot, const char *dir, struct error *why)
{
	snapshot_unstage(dir);
	AUTO_CLOSE int parent =
		mkdir(dir, 0700) < 0 ? -1 : open(dir, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	for (size_t i = 0; parent >= 0 && i < COUNT_OF(staged_files); i++) {
		AUTO_FREE char *source = path_join(STORE, staged_files[i]);
		AUTO_CLOSE int from =
			openat(snapshot->temp->fd, source, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
		AUTO_CLOSE int to = openat(parent, staged_files[i],
					   O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

		if (from < 0 || to < 0 || io_write_file(to, from, why) < 0 || fsync(to) < 0)
			close_fd(&parent);
	}
	if (parent < 0 || fsync(parent) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", dir);
	return 0;
}

int snapshot_stage(const struct snapshot *snapshot, const char *patch_path, const char *dir,
		   struct error *why)
{
	int status = run_step(snapshot, GIT_WORDS("stage", patch_path), NULL, NULL, why);

	return status == 0 && dir ? save_staged(snapshot, dir, why) : status;
}

int snapshot_restore(const struct snapshot *snapshot, const char *dir, enum snapshot_side side,
		     struct error *why)
{
	int status = run_step(snapshot, GIT_WORDS("unpack", dir), NULL, NULL, why);

	return status == 0 ? restore_files(snapshot, STORE, side, why) : status;
}
