#include "proc/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "proc/descriptor.h"

enum { SLICE_MS = 20 };

/* What the child needs between vfork and exec, where it may only make system calls. */
struct exec_plan {
	const struct child *child;
	struct strings programs;     /* the paths to try, in order */
	int fds[CHILD_EXTRA_FD + 1]; /* what each descriptor becomes; -1 leaves it alone */
	int fd_count;
};

static void list_programs(const struct child *child, struct strings *programs)
{
	const char *name = child->argv[0];
	const char *dirs = child->search_path ?: getenv("PATH") ?: CHILD_DEFAULT_PATH;

	if (!name[0] || strchr(name, '/')) {
		strings_add(programs, name);
		return;
	}
	do {
		int length = (int)strcspn(dirs, ":");

		strings_addf(programs, "%.*s%s%s", length, dirs, length ? "/" : "", name);
		dirs += length;
	} while (*dirs++);
}

/* Unlike execvp, this never hands a file of an unknown format to a shell. */
static void exec_first(const struct exec_plan *plan)
{
	static char *const empty[] = { NULL };
	bool was_denied = false;

	for (size_t i = 0; i < plan->programs.count; i++) {
		execve(plan->programs.items[i], plan->child->argv,
		       plan->child->environment ?: empty);
		if (errno != ENOENT && errno != ENOTDIR && errno != EACCES)
			return;
		was_denied |= errno == EACCES;
	}
	if (was_denied)
		errno = EACCES;
}

/* Returns only on failure. Every signal is blocked on entry. */
static void exec_child(const struct exec_plan *plan, pid_t parent)
{
	const struct child *child = plan->child;

	if (descriptors_arrange(plan->fds, plan->fd_count) < 0 ||
	    (child->err == CHILD_MERGE && dup2(STDOUT_FILENO, STDERR_FILENO) < 0) ||
	    (child->dir && chdir(child->dir) < 0))
		return;
	if (child->is_stage) {
		signal(SIGTERM, SIG_DFL);
		if (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 || getppid() != parent)
			return;
	} else {
		sigset_t none;

		setsid();
		closefrom(plan->fd_count);
		for (int number = 1; number < NSIG; number++)
			signal(number, SIG_DFL);
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
	}
	exec_first(plan);
}

/* The child's id, or minus errno. vfork copies no memory, and lets the child say why it failed. */
static pid_t spawn(const struct exec_plan *plan)
{
	volatile int cause = 0;
	pid_t parent = getpid();
	sigset_t all, before;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	/* NOLINTBEGIN(clang-analyzer-*fork): the child makes only system calls. */
	pid_t pid = vfork();

	if (pid == 0) {
		exec_child(plan, parent);
		cause = errno ?: ESRCH;
		_exit(EXIT_INTERNAL);
	}
	/* NOLINTEND(clang-analyzer-*fork) */
	if (pid < 0)
		cause = errno;
	else if (cause)
		waitpid(pid, NULL, 0);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return cause ? -cause : pid;
}

/* Makes the supervisor's wait status that of its program. */
static _Noreturn void exit_as(int status)
{
	if (WIFSIGNALED(status)) {
		sigset_t others;

		prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
		signal(WTERMSIG(status), SIG_DFL);
		kill(getpid(), WTERMSIG(status));
		sigfillset(&others);
		sigdelset(&others, WTERMSIG(status));
		sigprocmask(SIG_SETMASK, &others, NULL);
	}
	_exit(WEXITSTATUS(status));
}

static int64_t grace_of(const struct child *child)
{
	return child->grace_ms ?: SECOND_MS;
}

/* As spawn, but through a supervisor, which sends us what spawn returned to it. */
static pid_t spawn_supervised(struct exec_plan *plan, struct supervisor *supervisor)
{
	pid_t forked = supervisor_fork(supervisor, 0, plan->fds, plan->fd_count);
	pid_t program = -ESRCH;

	if (forked < 0)
		return -errno;
	if (forked == 0) {
		for (int fd = 0; fd < plan->fd_count; fd++)
			plan->fds[fd] = -1;
		program = spawn(plan);
		/* The program's pipes must end when the program closes them. */
		close_range(0, (unsigned)plan->fd_count - 1, 0);
		send(supervisor->lifeline, &program, sizeof program, MSG_NOSIGNAL);
		if (program < 0)
			_exit(EXIT_INTERNAL);
		exit_as(supervisor_run(supervisor,
				       &(struct supervised){ program, grace_of(plan->child) }));
	}
	/* The program already runs, and may have stopped its supervisor. */
	while (poll(&(struct pollfd){ supervisor->lifeline, POLLIN }, 1, SLICE_MS) <= 0)
		kill(forked, SIGCONT);
	if (recv(supervisor->lifeline, &program, sizeof program, 0) <= 0 || program < 0)
		supervisor_stop(supervisor);
	return program;
}

/* Sets the child's end of a stream. `ours` gets the other end of a pipe. */
static int open_stream(enum child_stream kind, bool is_input, int *ours, int *theirs)
{
	if (kind == CHILD_NULL)
		return *theirs = open("/dev/null", (is_input ? O_RDONLY : O_WRONLY) | O_CLOEXEC);
	if (kind == CHILD_PIPE)
		return is_input ? io_pipe(theirs, ours) : io_pipe(ours, theirs);
	return 0;
}

int child_start(struct child *child, struct error *why)
{
	const enum child_stream kinds[] = { child->in, child->out, child->err };
	int *const ours[] = { &child->in_fd, &child->out_fd, &child->err_fd };
	int opened[] = { -1, -1, -1 };
	struct exec_plan plan = { .child = child,
				  .fds[CHILD_EXTRA_FD] = child->extra_fd,
				  .fd_count = CHILD_EXTRA_FD + (child->extra_fd != 0) };
	pid_t program = 0;

	for (int fd = 0; fd < CHILD_EXTRA_FD; fd++) {
		int given = TAKE_FD(*ours[fd]);

		if (open_stream(kinds[fd], fd == STDIN_FILENO, ours[fd], &opened[fd]) < 0)
			program = -errno;
		plan.fds[fd] = kinds[fd] == CHILD_GIVEN ? given : opened[fd];
	}
	list_programs(child, &plan.programs);
	child->supervisor = (struct supervisor){ .lifeline = -1 };
	if (program == 0 && child->is_supervised)
		program = spawn_supervised(&plan, &child->supervisor);
	else if (program == 0)
		program = spawn(&plan);
	strings_release(&plan.programs);
	for (int fd = 0; fd < CHILD_EXTRA_FD; fd++)
		close_fd(&opened[fd]);
	child->program = MAX(program, 0);
	child->pid = child->supervisor.pid ?: child->program;
	if (program > 0)
		return 0;
	child_close_pipes(child);
	errno = -program;
	return error_sys(why, FAULT_BAD_CONFIG, "cannot start %s", child->argv[0]);
}

void child_close_pipes(struct child *child)
{
	close_fd(&child->in_fd);
	close_fd(&child->out_fd);
	close_fd(&child->err_fd);
}

void child_signal(const struct child *child, int signal_number)
{
	if (child->pid > 0)
		kill(child->is_stage ? child->program : -child->program, signal_number);
}

struct supervisor_report child_stop_supervised(struct child *child)
{
	struct supervisor_report report = supervisor_stop(&child->supervisor);

	if (report.outcome == SUPERVISOR_LOST)
		child_signal(child, SIGKILL);
	child->pid = 0;
	return report;
}

static bool ends_within(pid_t pid, int64_t timeout_ms, int *status)
{
	int64_t deadline = clock_ms() + timeout_ms;
	sigset_t sigchld, before;
	bool ended;

	sigemptyset(&sigchld);
	sigaddset(&sigchld, SIGCHLD);
	sigprocmask(SIG_BLOCK, &sigchld, &before);
	/* In slices, since another thread may be the one that takes the signal. */
	while (!(ended = waitpid(pid, status, WNOHANG) != 0) && clock_ms() < deadline)
		sigtimedwait(&sigchld, NULL, &(struct timespec){ .tv_nsec = SLICE_MS * 1000000L });
	sigprocmask(SIG_SETMASK, &before, NULL);
	return ended;
}

int child_finish(struct child *child, int64_t timeout_ms)
{
	int status = 0;

	if (child->pid <= 0)
		return 0;
	child_close_pipes(child);
	if (child->is_supervised) {
		struct pollfd ended = { child->supervisor.lifeline, POLLIN };
		/* The supervisor waits out the rest of the time. */
		int64_t deadline = clock_ms() + timeout_ms - grace_of(child);

		while (clock_ms() < deadline && poll(&ended, 1, SLICE_MS) <= 0)
			;
		return child_stop_supervised(child).status;
	}
	if (!ends_within(child->pid, timeout_ms, &status)) {
		child_signal(child, SIGTERM);
		if (!ends_within(child->pid, SECOND_MS, &status)) {
			child_signal(child, SIGKILL);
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
