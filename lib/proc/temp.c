#include "proc/temp.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"

static _Noreturn void be_janitor(char *path, int leases)
{
	sigset_t all;
	char nothing;

	/* Whatever kills our maker by group or by name must miss us. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setpgid(0, 0);
	prctl(PR_SET_NAME, "agent-janitor");
	dup2(leases, STDIN_FILENO);
	closefrom(STDOUT_FILENO);
	if (chdir("/") < 0 || read(STDIN_FILENO, &nothing, 1) < 0)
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
	int ends[2];

	if (!mkdtemp(path))
		return error_sys(why, FAULT_BAD_CONFIG,
				 "cannot make a folder in %s (set TMPDIR to a writable one)",
				 parent);
	AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	pid_t janitor = fd < 0 || pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();

	if (janitor < 0) {
		error_sys(why, FAULT_INTERNAL_ERROR, "cannot look after %s", path);
		rmdir(path);
		return -1;
	}
	if (janitor == 0)
		be_janitor(path, ends[0]);
	close(ends[0]);
	*temp = (struct temp){ .janitor = janitor, .lease = ends[1] };
	temp->path = TAKE(path);
	temp->fd = TAKE_FD(fd);
	return 0;
}

void temp_remove(struct temp *temp)
{
	if (!temp->path)
		return;
	close(temp->lease);
	close(temp->fd);
	kill(temp->janitor, SIGCONT);
	TEMP_FAILURE_RETRY(waitpid(temp->janitor, NULL, 0));
	if (access(temp->path, F_OK) == 0)
		file_remove_tree(temp->path);
	free(temp->path);
	*temp = (struct temp){ 0 };
}
