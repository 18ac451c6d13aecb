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
#define COMMITS_MAX "1000"
#define COMMITS_BYTES_MAX (32 * MIB) /* so that one event holds them, however JSON escapes them */
enum { EXIT_CONFLICT = 9 };	     /* of the script */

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

/* Runs a step that ends each string of its output with a NUL. */
static int read_strings(const struct snapshot *snapshot, const char *const *step,
			const struct buf *input, struct strings *list, struct error *why)
{
	AUTO_BUF struct buf out = { 0 };

	if (run_step(snapshot, step, input, &out, why) != 0)
		return -1;
	for (size_t at = 0; at < out.length; at += strlen(out.data + at) + 1)
		strings_add(list, out.data + at);
	return 0;
}

static void append_path(struct buf *list, const char *prefix, const char *path)
{
	buf_puts(list, prefix);
	buf_append(list, path, strlen(path) + 1);
}

static void append_exclusions(struct buf *pathspecs, const struct strings *paths)
{
	for (size_t i = 0; i < paths->count; i++)
		append_path(pathspecs, ":(exclude,literal)", paths->items[i]);
}

int snapshot_take(const struct snapshot *snapshot, const struct strings *excluded,
		  struct error *why)
{
	AUTO_BUF struct buf pathspecs = { 0 };

	append_path(&pathspecs, "", ".");
	append_exclusions(&pathspecs, excluded);
	return run_step(snapshot, GIT_WORDS("take"), &pathspecs, NULL, why) == 0 ? 0 : -1;
}

size_t snapshot_part_length(const struct buf *patch, size_t offset)
{
	static const char header[] = "\ndiff --git ";
	const char *start = buf_text(patch) + offset;
	const char *next = memmem(start, patch->length - offset, header, strlen(header));

	return next ? (size_t)(next + 1 - start) : patch->length - offset;
}

/* Events hold UTF-8 alone, so a file in another encoding travels as a binary one does.
 * The two trees are those that `plain` compares; NULL for the record and the index. */
static int append_as_utf8(const struct snapshot *snapshot, const char *old, const char *new,
			  const struct buf *plain, struct buf *patch, struct error *why)
{
	AUTO_BUF struct buf binary = { 0 };

	if (text_check(plain->data, plain->length, why) == 0) {
		buf_append(patch, plain->data, plain->length);
		return 0;
	}
	if (run_step(snapshot, GIT_WORDS("write_binary_patch", old, new), NULL, &binary, why) != 0)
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
	return append_as_utf8(snapshot, NULL, NULL, &plain, patch, why);
}

static void add_text(cJSON *commit, const char *key, const char *text)
{
	json_add(commit, key, json_from_bytes(text, strlen(text)));
}

cJSON *snapshot_list_commits(const struct snapshot *snapshot, const struct strings *postponed,
			     struct error *why)
{
	enum { OLD_TREE, NEW_TREE, AUTHOR, EMAIL, DATE, MESSAGE, FIELDS };
	AUTO_JSON cJSON *commits = cJSON_CreateArray();
	AUTO_STRINGS struct strings fields = { 0 };
	AUTO_BUF struct buf pathspecs = { 0 };
	size_t bytes = 0;

	append_exclusions(&pathspecs, postponed);
	if (read_strings(snapshot, GIT_WORDS("list_commits", COMMITS_MAX), &pathspecs, &fields,
			 why) < 0)
		return NULL;
	for (size_t at = 0; at + FIELDS <= fields.count; at += FIELDS) {
		char *const *field = fields.items + at;
		const char *old = field[OLD_TREE], *new = field[NEW_TREE];
		AUTO_BUF struct buf plain = { 0 }, diff = { 0 };
		cJSON *commit = json_add_object(commits, NULL);

		if (run_step(snapshot, GIT_WORDS("write_patch", old, new), NULL, &plain, why) !=
			    0 ||
		    append_as_utf8(snapshot, old, new, &plain, &diff, why) < 0)
			return NULL;
		bytes += diff.length + strlen(field[AUTHOR]) + strlen(field[EMAIL]) +
			 strlen(field[MESSAGE]);
		if (bytes > COMMITS_BYTES_MAX) {
			error_set(why, FAULT_WRITE_FAILED, "they pass the limit of %zu MiB",
				  COMMITS_BYTES_MAX / MIB);
			return NULL;
		}
		json_add(commit, "diff", json_from_bytes(buf_text(&diff), diff.length));
		if (at + FIELDS == fields.count)
			break;
		add_text(commit, "author", field[AUTHOR]);
		add_text(commit, "email", field[EMAIL]);
		add_text(commit, "date", field[DATE]);
		add_text(commit, "message", field[MESSAGE]);
	}
	return TAKE(commits);
}

int snapshot_list_originals(const struct snapshot *snapshot, struct strings *paths,
			    struct error *why)
{
	return read_strings(snapshot, GIT_WORDS("list_originals"), NULL, paths, why);
}

int snapshot_apply(const struct snapshot *snapshot, const struct buf *patch, struct error *why)
{
	return run_step(snapshot, GIT_WORDS("apply"), patch, NULL, why);
}

int snapshot_copy_index(const struct snapshot *snapshot, struct strings *untracked,
			struct error *why)
{
	return read_strings(snapshot, GIT_WORDS("copy_index"), NULL, untracked, why);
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
