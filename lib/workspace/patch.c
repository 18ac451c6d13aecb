/* Has git turn changes into a patch, and back. */
#include <errno.h>
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/embed.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/io.h"
#include "base/text.h"
#include "proc/child.h"
#include "workspace/git.h"
#include "workspace/internal.h"

EMBED(git_script, "lib/workspace/git.sh");

#define TIMEOUT_MS (10 * MINUTE_MS)

static int run_step(const struct scratch *scratch, const char *step, struct error *why)
{
	const struct sandbox *source = &scratch->source;
	const char *below = text_after(source->workspace + strlen(source->repository), "/");
	const struct git_command command = {
		.script = git_script,
		.arguments = GIT_WORDS(step, basename(scratch->tree), below ?: ".", source->git_dir,
				       source->git_common),
		.environment = GIT_WORDS("GIT_CONFIG_PARAMETERS="),
		.temp = &scratch->temp,
		.may_write = true,
	};
	AUTO_CAPTURE struct capture capture = { .timeout_ms = TIMEOUT_MS };

	if (git_run(source, &command, &capture, why) < 0)
		return -1;
	return git_check(&capture, FAULT_WRITE_FAILED, why);
}

static int put(const struct scratch *scratch, const char *name, const struct buf *bytes,
	       struct error *why)
{
	AUTO_FREE char *path = xasprintf("%s/%s", scratch->store, name);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", path);
	if (io_write(fd, bytes->data, bytes->length, why) < 0)
		return error_prefix(why, "cannot write %s", path);
	return 0;
}

int git_record_base(const struct scratch *scratch, struct error *why)
{
	AUTO_BUF struct buf pathspecs = { 0 };

	buf_append(&pathspecs, ".", sizeof ".");
	for (size_t i = 0; i < scratch->spared.count; i++)
		buf_printf(&pathspecs, ":(exclude,literal)%s%c", scratch->spared.items[i], '\0');
	if (put(scratch, "pathspecs", &pathspecs, why) < 0)
		return -1;
	return run_step(scratch, "record_base", why);
}

int git_apply(const struct scratch *scratch, const struct buf *patch, struct error *why)
{
	return put(scratch, "patch", patch, why) < 0 ? -1 : run_step(scratch, "apply", why);
}

size_t patch_part_length(const struct buf *patch, size_t offset)
{
	static const char header[] = "\ndiff --git ";
	const char *start = patch->data + offset;
	const char *next = memmem(start, patch->length - offset, header, strlen(header));

	return next ? (size_t)(next + 1 - start) : patch->length - offset;
}

static int read_output(const struct scratch *scratch, const char *step, struct buf *patch,
		       struct error *why)
{
	AUTO_FREE char *path = xasprintf("%s/output", scratch->store);

	if (run_step(scratch, step, why) < 0)
		return -1;
	if (file_read(path, patch, PATCH_MAX, why) == 0)
		return 0;
	if (patch->length > PATCH_MAX)
		error_set(why, FAULT_WRITE_FAILED,
			  "it passes the limit of %zu MiB; have git ignore the large files",
			  PATCH_MAX / MIB);
	return error_recast(why, FAULT_WRITE_FAILED);
}

/* Events hold UTF-8 alone, so a file in another encoding travels as a binary one does. */
static int mend_encoding(const struct scratch *scratch, const struct buf *plain, struct buf *patch,
			 struct error *why)
{
	AUTO_BUF struct buf binary = { 0 };

	if (read_output(scratch, "compare_as_binary", &binary, why) < 0)
		return -1;
	for (size_t p = 0, b = 0; p < plain->length;) {
		size_t plain_length = patch_part_length(plain, p);
		size_t binary_length = patch_part_length(&binary, b);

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

int git_diff(const struct scratch *scratch, const struct listing *changes, struct buf *patch,
	     struct error *why)
{
	AUTO_BUF struct buf present = { 0 }, gone = { 0 }, plain = { 0 };

	if (changes->count == 0)
		return 0;
	for (size_t i = 0; i < changes->count; i++) {
		const struct entry *file = &changes->entries[i];

		buf_append(file->version ? &present : &gone, file->path, strlen(file->path) + 1);
	}
	if (put(scratch, "present", &present, why) < 0 || put(scratch, "gone", &gone, why) < 0 ||
	    read_output(scratch, "compare", &plain, why) < 0)
		return -1;
	if (text_check(plain.data, plain.length, why) < 0)
		return mend_encoding(scratch, &plain, patch, why);
	buf_append(patch, plain.data, plain.length);
	return 0;
}

int git_list_originals(const struct scratch *scratch, struct strings *paths, struct error *why)
{
	AUTO_BUF struct buf names = { 0 };

	if (read_output(scratch, "list_originals", &names, why) < 0)
		return -1;
	for (size_t at = 0; at < names.length; at += strlen(names.data + at) + 1)
		strings_add(paths, names.data + at);
	return 0;
}
