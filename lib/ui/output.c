#include "ui/output.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/io.h"

struct output output_to_fd(int fd, const char *name)
{
	return (struct output){ .fd = fd, .name = name, .is_terminal = isatty(fd) };
}

struct output output_to_file(const char *path)
{
	struct output output = { .name = path,
				 .is_spool = true,
				 .destination = path_destination(path) };
	struct stat target;

	output.is_terminal = stat(path, &target) == 0 && S_ISCHR(target.st_mode);
	output.fd = file_open_spool(path, &output.failure);
	output.failed = output.fd < 0;
	return output;
}

void output_release(struct output *output)
{
	if (output->is_spool)
		close_fd(&output->fd);
	free(TAKE(output->destination));
	buf_release(&output->pending);
}

static void note_write(struct output *output, int status)
{
	output->failed = status < 0;
	if (output->failed)
		error_prefix(&output->failure, "cannot write %s", output->name);
}

void output_flush(struct output *output)
{
	struct buf *pending = &output->pending;

	if (!output->failed)
		note_write(output,
			   io_write(output->fd, pending->data, pending->length, &output->failure));
	buf_truncate(pending, 0);
}

void output_add_file(struct output *output, int source)
{
	output_flush(output);
	if (!output->failed)
		note_write(output, io_write_file(output->fd, source, &output->failure));
}

void output_commit(struct output *output)
{
	output_flush(output);
	if (output->is_spool && !output->failed)
		output->failed = path_check_destination(output->name, output->destination,
							&output->failure) < 0 ||
				 file_replace_from(output->name, output->fd, &output->failure) < 0;
}

int output_check(const struct output *output, struct error *why)
{
	if (!output->failed)
		return 0;
	*why = output->failure;
	return output->is_spool ? error_recast(why, FAULT_OUTPUT_LAST_MESSAGE_WRITE_FAILED) : -1;
}
