#include "proc/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/error.h"
#include "proc/descriptor.h"
#include "proc/sweep.h"

enum { AFTER_SIGTERM_MS = 500, STOP_TIMEOUT_MS = 5000, STOP_SLICE_MS = 100 };
/* What the owner may send on the lifeline. */
#define REQUEST_TERMINATE "t"
#define REQUEST_DETACH "d"

static void become_supervisor(int lifeline, const int *fds, int count)
{
	int wanted[DESCRIPTORS_MAX];

	setpgid(0, 0);
	prctl(PR_SET_NAME, "agent-supervise");
	supervisor_adopt_orphans();
	for (int i = 0; i < count; i++)
		wanted[i] = fds[i];
	wanted[count] = lifeline;
	if (descriptors_arrange(wanted, count + 1) < 0)
		_exit(EXIT_INTERNAL);
	closefrom(count + 1);
}

pid_t supervisor_fork(struct supervisor *supervisor, unsigned long namespaces, const int *fds,
		      int count)
{
	sigset_t all, before;
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return -1;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	pid_t pid =
		namespaces ? (pid_t)syscall(SYS_clone, namespaces | SIGCHLD, 0, 0, 0, 0) : fork();

	if (pid == 0) {
		become_supervisor(ends[1], fds, count);
		*supervisor = (struct supervisor){ .lifeline = count };
		return 0;
	}
	sigprocmask(SIG_SETMASK, &before, NULL);
	close_fd(&ends[1]);
	if (pid < 0)
		close_fd(&ends[0]);
	else
		*supervisor = (struct supervisor){ pid, ends[0] };
	return pid;
}

enum { POLL_SIGCHLD, POLL_LIFELINE, POLL_CALLER, POLL_COUNT };

/* Reaps orphans too. Returns whether the process was among the children that had ended. */
static bool reap(pid_t process, int sigchld, int *status)
{
	struct signalfd_siginfo unused;

	if (read(sigchld, &unused, sizeof unused) > 0)
		for (pid_t ended; (ended = waitpid(-1, status, WNOHANG)) > 0;)
			if (ended == process)
				return true;
	return false;
}

enum wait_result { WAIT_ENDED, WAIT_TIMED_OUT, WAIT_DISMISSED };

static enum wait_result wait_until(const struct supervised *process, struct pollfd fds[POLL_COUNT],
				   int64_t deadline, int *status)
{
	struct pollfd *caller = &fds[POLL_CALLER];

	for (;;) {
		int timeout = deadline == NEVER ? -1 : (int)MAX(deadline - clock_ms(), 0);

		if (poll(fds, POLL_COUNT, timeout) < 0 || fds[POLL_LIFELINE].revents)
			return WAIT_DISMISSED;
		if (fds[POLL_SIGCHLD].revents && reap(process->pid, fds[POLL_SIGCHLD].fd, status))
			return WAIT_ENDED;
		if (caller->revents & POLLHUP)
			caller->fd = -1;
		else if (caller->revents & POLLIN && process->on_readable &&
			 process->on_readable(process->context) < 0)
			return WAIT_DISMISSED;
		if (timeout == 0)
			return WAIT_TIMED_OUT;
	}
}

/* Returns whether the process ended before the deadline and before the lifeline. */
static bool wait_child(const struct supervised *process, struct pollfd fds[POLL_COUNT],
		       int64_t deadline, int *status)
{
	return wait_until(process, fds, deadline, status) == WAIT_ENDED;
}

/* Returns whether the process itself ended meanwhile. */
static bool terminate_descendants(const struct supervised *process, struct pollfd fds[POLL_COUNT],
				  int *status)
{
	int64_t deadline = clock_ms() + SWEEP_GRACE_MS;
	bool has_ended = false;
	int latest;

	kill(process->pid, SUPERVISOR_NOTICE);
	sweep_terminate_descendants(process->pid);
	fds[POLL_LIFELINE].revents = 0;
	while (!fds[POLL_LIFELINE].revents && clock_ms() < deadline &&
	       sweep_descendants_are_running(process->pid)) {
		if (wait_child(process, fds, clock_ms() + SWEEP_POLL_MS, &latest)) {
			has_ended = true;
			*status = latest;
		}
	}
	return has_ended;
}

/* As wait_child with no deadline, but it also returns at a limit. */
static bool wait_within_limits(const struct supervised *process, struct pollfd fds[POLL_COUNT],
			       int *status, struct limit_reached *limit)
{
	if (!process->limits)
		return wait_child(process, fds, NEVER, status);
	for (int64_t due = clock_ms() + RESOURCES_INTERVAL_MS / 4;;
	     due = process->limits->check_at) {
		enum wait_result result = wait_until(process, fds, due, status);

		if (result != WAIT_TIMED_OUT)
			return result == WAIT_ENDED;
		if ((*limit = resources_check(process->limits)).text[0])
			return false;
	}
}

static struct supervisor_report wait_or_stop(const struct supervised *process, int lifeline,
					     int sigchld)
{
	struct pollfd fds[POLL_COUNT] = {
		[POLL_SIGCHLD] = { sigchld, POLLIN },
		[POLL_LIFELINE] = { lifeline, POLLIN },
		[POLL_CALLER] = { process->on_readable ? process->fd : -1, POLLIN },
	};
	int status = 0;
	struct limit_reached limit = { "" };
	char request = 0;

	if (sigchld >= 0 && wait_within_limits(process, fds, &status, &limit))
		return (struct supervisor_report){ SUPERVISED_ENDED, status };
	recv(lifeline, &request, 1, MSG_DONTWAIT);
	if (request == *REQUEST_DETACH)
		return (struct supervisor_report){ SUPERVISED_DETACHED };
	if (request && terminate_descendants(process, fds, &status))
		return (struct supervisor_report){ SUPERVISED_STOPPED, status };
	fds[POLL_LIFELINE].fd = -1;
	if (process->grace_ms && !limit.text[0]) {
		if (wait_child(process, fds, clock_ms() + process->grace_ms, &status))
			return (struct supervisor_report){ SUPERVISED_ENDED, status };
		kill(-process->pid, SIGTERM);
		if (wait_child(process, fds, clock_ms() + AFTER_SIGTERM_MS, &status))
			return (struct supervisor_report){ SUPERVISED_STOPPED, status };
	}
	kill(process->pid, SIGKILL);
	waitpid(process->pid, &status, 0);
	return (struct supervisor_report){ SUPERVISED_STOPPED, status, limit };
}

int supervisor_run(const struct supervisor *self, const struct supervised *process)
{
	sigset_t children;

	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	AUTO_CLOSE int sigchld = signalfd(-1, &children, 0);
	struct supervisor_report report = wait_or_stop(process, self->lifeline, sigchld);

	/* For the first process of a PID namespace, kill(-1) reaches only its descendants. */
	if (getpid() == 1)
		while (kill(-1, SIGKILL) == 0 && waitpid(-1, NULL, __WALL) > 0)
			;
	else if (report.outcome != SUPERVISED_DETACHED)
		sweep_orphans();
	if (report.limit.text[0] &&
	    poll(&(struct pollfd){ STDERR_FILENO, POLLOUT }, 1, STOP_SLICE_MS) > 0)
		dprintf(STDERR_FILENO, "\n[sandbox: stopped %s]\n", report.limit.text);
	send(self->lifeline, &report, sizeof report, MSG_NOSIGNAL);
	return report.status;
}

void supervisor_adopt_orphans(void)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
}

static bool adopts_orphans(void)
{
	int is_subreaper = 0;

	prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper, 0, 0, 0);
	return is_subreaper;
}

void supervisor_terminate(const struct supervisor *supervisor)
{
	if (supervisor->pid)
		send(supervisor->lifeline, REQUEST_TERMINATE, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void supervisor_detach(const struct supervisor *supervisor)
{
	if (supervisor->pid)
		send(supervisor->lifeline, REQUEST_DETACH, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

void supervisor_dismiss(const struct supervisor *supervisor)
{
	if (supervisor->pid)
		shutdown(supervisor->lifeline, SHUT_WR);
}

struct supervisor_report supervisor_stop(struct supervisor *supervisor)
{
	struct pollfd answer = { supervisor->lifeline, POLLIN };
	int64_t deadline = clock_ms() + STOP_TIMEOUT_MS;
	struct supervisor_report report = { SUPERVISOR_LOST, SIGKILL };

	supervisor_dismiss(supervisor);
	/* Where signals are not confined, a tool can stop or kill its supervisor. */
	do
		kill(supervisor->pid, SIGCONT);
	while (poll(&answer, 1, STOP_SLICE_MS) <= 0 && clock_ms() < deadline);
	if (recv(supervisor->lifeline, &report, sizeof report, MSG_DONTWAIT) <= 0)
		kill(supervisor->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(supervisor->pid, NULL, 0));
	if (report.outcome == SUPERVISOR_LOST && adopts_orphans())
		sweep_orphans();
	close(supervisor->lifeline);
	*supervisor = (struct supervisor){ .lifeline = -1 };
	return report;
}
