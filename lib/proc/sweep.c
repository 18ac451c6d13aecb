#include "proc/sweep.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

struct process_ids {
	pid_t pid, parent, group, session;
};

static bool next_process(DIR *proc, struct process_ids *found)
{
	for (const struct dirent *entry; proc && (entry = readdir(proc));) {
		found->pid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (found->pid <= 0)
			continue;
		AUTO_FREE char *path = xasprintf("%d/stat", found->pid);
		AUTO_CLOSE int fd = openat(dirfd(proc), path, O_RDONLY | O_CLOEXEC);
		char line[256] = "";
		/* "PID (NAME) STATE PARENT GROUP SESSION", and the name may hold anything. */
		char *at =
			fd >= 0 && read(fd, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;

		if (!at)
			continue;
		found->parent = (pid_t)strtol(at + strlen(") S"), &at, 10);
		found->group = (pid_t)strtol(at, &at, 10);
		found->session = (pid_t)strtol(at, &at, 10);
		if (found->group > 1)
			return true;
	}
	return false;
}

static void close_dir(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

void sweep_session(pid_t session)
{
	AUTO(close_dir) DIR *proc = opendir("/proc");

	kill(-session, SIGKILL);
	for (struct process_ids process; next_process(proc, &process);)
		if (process.session == session)
			kill(-process.group, SIGKILL);
}

static size_t sweep_generation(void)
{
	AUTO(close_dir) DIR *proc = opendir("/proc");
	AUTO_FREE pid_t *killed = NULL;
	pid_t self = getpid(), session = getsid(0);
	size_t count = 0;

	for (struct process_ids process; next_process(proc, &process);) {
		if (process.parent != self || process.session == session)
			continue;
		kill(-process.group, SIGKILL);
		if (kill(process.pid, SIGKILL) == 0)
			*PUSH(killed, count) = process.pid;
	}
	for (size_t i = 0; i < count; i++)
		TEMP_FAILURE_RETRY(waitpid(killed[i], NULL, __WALL));
	return count;
}

void sweep_orphans(void)
{
	siginfo_t unused;

	while (waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0 && sweep_generation())
		;
}
