#include "proc/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

static int plan_stream(posix_spawn_file_actions_t *plan, int number, enum child_stream kind,
		       int *ours, int *theirs)
{
	bool input = number == STDIN_FILENO;
	int ends[2];

	switch (kind) {
	case CHILD_NULL:
		return posix_spawn_file_actions_addopen(plan, number, "/dev/null",
							input ? O_RDONLY : O_WRONLY, 0);
	case CHILD_PIPE:
		if (pipe2(ends, O_CLOEXEC) < 0)
			return errno;
		*ours = ends[input];
		*theirs = ends[!input];
		return posix_spawn_file_actions_adddup2(plan, *theirs, number);
	case CHILD_MERGE:
		return posix_spawn_file_actions_adddup2(plan, STDOUT_FILENO, number);
	case CHILD_INHERIT:
		break;
	}
	return 0;
}

static int spawn(struct child *child, const posix_spawn_file_actions_t *plan)
{
	AUTO(posix_spawnattr_destroy) posix_spawnattr_t attributes;
	sigset_t signals;

	posix_spawnattr_init(&attributes);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF |
						      POSIX_SPAWN_SETSIGMASK);
	return posix_spawnp(&child->pid, child->argv[0], plan, &attributes, child->argv,
			    child->environment ?: (char *[]){ NULL });
}

void child_close_pipes(struct child *child)
{
	close_fd(&child->in_fd);
	close_fd(&child->out_fd);
	close_fd(&child->err_fd);
}

int child_start(struct child *child, struct error *why)
{
	const enum child_stream kinds[] = { child->in, child->out, child->err };
	int *const ours[] = { &child->in_fd, &child->out_fd, &child->err_fd };
	int theirs[] = { -1, -1, -1 };
	posix_spawn_file_actions_t plan;
	int cause = posix_spawn_file_actions_init(&plan);

	child->in_fd = child->out_fd = child->err_fd = -1;
	for (int i = 0; i < 3 && !cause; i++)
		cause = plan_stream(&plan, i, kinds[i], ours[i], &theirs[i]);
	if (!cause && child->dir)
		cause = posix_spawn_file_actions_addchdir_np(&plan, child->dir);
	if (!cause && child->extra_fd)
		cause = posix_spawn_file_actions_adddup2(&plan, child->extra_fd, CHILD_EXTRA_FD);
	if (!cause)
		cause = posix_spawn_file_actions_addclosefrom_np(
			&plan, CHILD_EXTRA_FD + (child->extra_fd != 0));
	if (!cause)
		cause = spawn(child, &plan);
	posix_spawn_file_actions_destroy(&plan);
	for (int i = 0; i < 3; i++)
		close_fd(&theirs[i]);
	if (!cause)
		return 0;
	child_close_pipes(child);
	child->pid = 0;
	errno = cause;
	return error_sys(why, FAULT_BAD_CONFIG, "cannot start %s", child->argv[0]);
}

static bool ends_within(pid_t pid, int64_t timeout_ms, int *status)
{
	int64_t deadline = clock_ms() + timeout_ms;
	sigset_t child_signal, before;
	bool ended;

	sigemptyset(&child_signal);
	sigaddset(&child_signal, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child_signal, &before);
	/* In slices, since another thread may be the one that takes the signal. */
	while (!(ended = waitpid(pid, status, WNOHANG) != 0) && clock_ms() < deadline)
		sigtimedwait(&child_signal, NULL, &(struct timespec){ .tv_nsec = 20000000 });
	sigprocmask(SIG_SETMASK, &before, NULL);
	return ended;
}

int child_finish(struct child *child, int64_t timeout_ms)
{
	int status = 0;

	if (child->pid <= 0)
		return 0;
	child_close_pipes(child);
	if (!ends_within(child->pid, timeout_ms, &status)) {
		kill(-child->pid, SIGTERM);
		if (!ends_within(child->pid, SECOND_MS, &status)) {
			kill(-child->pid, SIGKILL);
			TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
		}
	}
	child->pid = 0;
	return status;
}

struct child_ending child_ending(int wait_status)
{
	const char *signal_name = sigabbrev_np(WTERMSIG(wait_status));
	struct child_ending ending;

	if (WIFEXITED(wait_status))
		snprintf(ending.text, sizeof ending.text, "exited with status %d",
			 WEXITSTATUS(wait_status));
	else
		snprintf(ending.text, sizeof ending.text, "was killed by SIG%s",
			 signal_name ? signal_name : "RT");
	return ending;
}
