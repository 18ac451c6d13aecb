#include "proc/temp.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

static _Noreturn void run_cleaner(const struct supervisor *self, char *path)
{
	char nothing;

	if (chdir("/") < 0 || read(self->lifeline, &nothing, 1) < 0)
		_exit(EXIT_INTERNAL);
	file_remove_tree(path);
	_exit(EXIT_DONE);
}

int temp_make(struct temp *temp, struct error *why)
{
	const char *chosen = getenv("TMPDIR") ?: "";
	AUTO_FREE char *parent = realpath(chosen, NULL) ?: realpath("/tmp", NULL);

	return temp_make_in(temp, parent ?: "/tmp", "agentpipe", why);
}

int temp_make_in(struct temp *temp, const char *parent, const char *prefix, struct error *why)
{
	AUTO_FREE char *path = xasprintf("%s/%s-XXXXXX", parent, prefix);

	if (!mkdtemp(path))
		return error_sys(why, FAULT_BAD_CONFIG,
				 "cannot make a folder in %s (set TMPDIR to a writable one)",
				 parent);
	AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	pid_t cleaner = fd < 0 ? -1 : supervisor_fork(&temp->cleaner, 0, NULL, 0);

	if (cleaner < 0) {
		error_sys(why, FAULT_INTERNAL_ERROR, "cannot look after %s", path);
		rmdir(path);
		return -1;
	}
	if (cleaner == 0)
		run_cleaner(&temp->cleaner, path);
	temp->path = TAKE(path);
	temp->fd = TAKE_FD(fd);
	return 0;
}

void temp_remove(struct temp *temp)
{
	if (!temp->path)
		return;
	/* Not supervisor_stop: a large tree takes long, and other holders may still use it. */
	close(temp->cleaner.lifeline);
	close(temp->fd);
	kill(temp->cleaner.pid, SIGCONT);
	TEMP_FAILURE_RETRY(waitpid(temp->cleaner.pid, NULL, 0));
	if (access(temp->path, F_OK) == 0)
		file_remove_tree(temp->path);
	free(temp->path);
	*temp = (struct temp){ 0 };
}
