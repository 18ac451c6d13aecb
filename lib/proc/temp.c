#include "proc/temp.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

/* Test runners and browsers add up to about 60 bytes to $TMPDIR for a socket. */
enum { LONG_PATH = 48 };

static void remove_link(const char *short_path)
{
	if (!short_path)
		return;
	AUTO_FREE char *link =
		xstrndup(short_path, (size_t)(strrchr(short_path, '/') - short_path));

	unlink(link);
}

/* The link leads to the parent, since find, du and rm do not follow a path's last link. */
static char *make_short_path(const char *parent, const char *path)
{
	const char *name = strrchr(path, '/');
	AUTO_FREE char *link = xasprintf("/tmp/agentpipe.%s", strrchr(name, '-') + 1);

	return symlink(parent, link) == 0 ? xasprintf("%s%s", link, name) : NULL;
}

static _Noreturn void run_cleaner(const struct supervisor *self, char *path, const char *short_path)
{
	char nothing;

	if (chdir("/") < 0 || read(self->lifeline, &nothing, 1) < 0)
		_exit(EXIT_INTERNAL);
	remove_link(short_path);
	file_remove_tree(path);
	_exit(EXIT_DONE);
}

static int make(struct temp *temp, const char *parent, const char *prefix, bool shortens,
		struct error *why)
{
	AUTO_FREE char *path = xasprintf("%s/%s-XXXXXX", parent, prefix);

	if (!mkdtemp(path))
		return error_sys(why, FAULT_BAD_CONFIG,
				 "cannot make a directory in %s (set TMPDIR to a writable one)",
				 parent);
	AUTO_FREE char *short_path =
		shortens && strlen(path) > LONG_PATH ? make_short_path(parent, path) : NULL;
	AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	pid_t cleaner = fd < 0 ? -1 : supervisor_fork(&temp->cleaner, 0, NULL, 0);

	if (cleaner < 0) {
		error_sys(why, FAULT_INTERNAL_ERROR, "cannot look after %s", path);
		remove_link(short_path);
		rmdir(path);
		return -1;
	}
	if (cleaner == 0)
		run_cleaner(&temp->cleaner, path, short_path);
	temp->path = TAKE(path);
	temp->short_path = TAKE(short_path);
	temp->fd = TAKE_FD(fd);
	return 0;
}

int temp_make(struct temp *temp, struct error *why)
{
	const char *chosen = getenv("TMPDIR") ?: "";
	AUTO_FREE char *parent = realpath(chosen, NULL) ?: realpath("/tmp", NULL);

	return make(temp, parent ?: "/tmp", "agentpipe", true, why);
}

int temp_make_in(struct temp *temp, const char *parent, const char *prefix, struct error *why)
{
	return make(temp, parent, prefix, false, why);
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
	if (access(temp->path, F_OK) == 0) {
		remove_link(temp->short_path);
		file_remove_tree(temp->path);
	}
	free(temp->short_path);
	free(temp->path);
	*temp = (struct temp){ 0 };
}

void temp_keep(struct temp *temp)
{
	if (!temp->path)
		return;
	kill(temp->cleaner.pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(temp->cleaner.pid, NULL, 0));
	close(temp->cleaner.lifeline);
	close(temp->fd);
	free(temp->short_path);
	free(temp->path);
	*temp = (struct temp){ 0 };
}
