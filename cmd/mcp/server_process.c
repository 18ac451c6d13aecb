#include "mcp/server_process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "proc/child.h"
#include "proc/sweep.h"

/* The keeper's descriptors, after the server's three. */
enum { LIFELINE = 3, FD_COUNT };
/* Together under the second that our own parent allows us after its SIGTERM. */
enum { AFTER_EOF_MS = 300, AFTER_SIGTERM_MS = 500 };
enum { COLLECT_MS = 5000 };

struct watch {
	pid_t server;
	int signals;
	int status;
};

/* Reaps orphans meanwhile. Gives up at the deadline, or when `alarm_fd` is readable. */
static bool server_ends(struct watch *watch, int alarm_fd, int64_t deadline)
{
	struct pollfd fds[] = { { alarm_fd, POLLIN }, { watch->signals, POLLIN } };
	struct signalfd_siginfo unused;

	do {
		for (pid_t ended; (ended = waitpid(-1, &watch->status, WNOHANG)) > 0;)
			if (ended == watch->server)
				return true;
	} while (clock_ms() < deadline &&
		 poll(fds, 2, deadline == NEVER ? -1 : (int)MAX(deadline - clock_ms(), 0)) > 0 &&
		 !fds[0].revents && read(watch->signals, &unused, sizeof unused) > 0);
	return false;
}

static void outlive(pid_t server, struct error *ending)
{
	sigset_t children;

	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	struct watch watch = { server, signalfd(-1, &children, 0) };

	if (server_ends(&watch, LIFELINE, NEVER) ||
	    server_ends(&watch, -1, clock_ms() + AFTER_EOF_MS)) {
		error_set(ending, FAULT_TOOL_SERVER_FAILED, "it %s",
			  child_ending(watch.status).text);
		return;
	}
	kill(-server, SIGTERM);
	server_ends(&watch, -1, clock_ms() + AFTER_SIGTERM_MS);
	/* After any other cause for dismissal, nobody asks how it ended. */
	error_set(ending, FAULT_TOOL_SERVER_FAILED, "it closed its stdout");
}

static int launch(struct child *child, const struct server_config *server, struct error *why)
{
	static char *empty[] = { NULL };
	const char *command = server->argv.items[0];

	if (chdir(server->dir) < 0)
		return error_sys(why, FAULT_BAD_CONFIG, "cannot enter its \"cwd\", %s",
				 server->dir);
	/* So that the command is also looked up in the PATH that it is given. */
	environ = server->environment.items ?: empty;
	*child = (struct child){ .argv = server->argv.items,
				 .environment = environ,
				 .in = CHILD_INHERIT,
				 .out = CHILD_INHERIT,
				 .err = CHILD_INHERIT };
	if (child_start(child, why) == 0)
		return 0;
	if (errno != ENOENT)
		return -1;
	return error_set(why, FAULT_BAD_CONFIG, "cannot find the command '%s'; %s", command,
			 strchr(command, ' ') ? "its arguments belong in \"args\"" :
						"install it, or give its full path");
}

/* Every signal stays blocked here, and a signal to our group or our name does not reach it. */
static _Noreturn void be_keeper(const struct server_config *server, int fds[FD_COUNT])
{
	struct error ending = { 0 };
	struct child child = { 0 };

	setpgid(0, 0);
	prctl(PR_SET_NAME, "agent-keeper");
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	for (int fd = 0; fd < FD_COUNT; fd++)
		fds[fd] = fcntl(fds[fd], F_DUPFD, FD_COUNT);
	for (int fd = 0; fd < FD_COUNT; fd++)
		if (dup2(fds[fd], fd) < 0)
			_exit(EXIT_INTERNAL);
	closefrom(FD_COUNT);
	if (launch(&child, server, &ending) == 0) {
		close_range(0, LIFELINE - 1, 0);
		outlive(child.pid, &ending);
		sweep_orphans();
	}
	_exit(write(LIFELINE, &ending, sizeof ending) < 0 ? EXIT_RUNTIME : EXIT_DONE);
}

static pid_t fork_keeper(struct kept *process, const struct server_config *server,
			 int theirs[FD_COUNT])
{
	int lifeline[2];
	sigset_t all, before;

	if (io_pipe(&theirs[0], &process->in) < 0 || io_pipe(&process->out, &theirs[1]) < 0 ||
	    io_pipe(&process->err, &theirs[2]) < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline) < 0)
		return -1;
	process->lifeline = lifeline[0];
	theirs[LIFELINE] = lifeline[1];
	fcntl(process->in, F_SETFL, O_NONBLOCK);
	/* Should a keeper be killed, what it kept falls to us. */
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	pid_t keeper = fork();

	if (keeper == 0)
		be_keeper(server, theirs);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return keeper;
}

int kept_start(struct kept *process, const struct server_config *server, struct error *why)
{
	int theirs[FD_COUNT] = { -1, -1, -1, -1 };

	*process = (struct kept){ .in = -1, .out = -1, .err = -1, .lifeline = -1 };
	pid_t keeper = fork_keeper(process, server, theirs);

	for (int fd = 0; fd < FD_COUNT; fd++)
		close_fd(&theirs[fd]);
	if (keeper < 0) {
		error_sys(why, FAULT_TOOL_SERVER_FAILED, "cannot start a process");
		kept_release(process);
		return -1;
	}
	process->keeper = keeper;
	return 0;
}

void kept_dismiss(struct kept *process)
{
	close_fd(&process->in);
	if (process->keeper)
		shutdown(process->lifeline, SHUT_WR);
}

void kept_collect(struct kept *process, struct error *ending)
{
	struct pollfd report = { process->lifeline, POLLIN };
	int64_t deadline = clock_ms() + COLLECT_MS;

	kept_dismiss(process);
	while (poll(&report, 1, (int)SECOND_MS) <= 0 && clock_ms() < deadline)
		;
	bool swept =
		recv(process->lifeline, ending, sizeof *ending, MSG_DONTWAIT) == sizeof *ending;

	if (!swept)
		kill(process->keeper, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(process->keeper, NULL, 0));
	process->keeper = 0;
	if (swept)
		return;
	sweep_orphans();
	error_set(ending, FAULT_TOOL_SERVER_FAILED, "its parent process was killed");
}

void kept_release(struct kept *process)
{
	struct error ending;

	if (process->keeper)
		kept_collect(process, &ending);
	close_fd(&process->in);
	close_fd(&process->out);
	close_fd(&process->err);
	close_fd(&process->lifeline);
}
