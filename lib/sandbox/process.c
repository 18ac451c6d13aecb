#include "sandbox/process.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "proc/sweep.h"
#include "sandbox/internal.h"
#include "sandbox/track.h"

/* The keeper's descriptors. The confined process has only those up to CHANNEL. */
enum { CHANNEL = 3, LIFELINE, LEASE, READ_LOG, FD_COUNT };
enum { START_TIMEOUT_MS = 30000, STOP_TIMEOUT_MS = 5000, STOP_SLICE_MS = 100 };

struct launch {
	const struct sandbox *sandbox;
	struct sandbox_job job;
	struct view view;
	int fds[FD_COUNT];
	unsigned long namespaces;
	uid_t uid;
	gid_t gid;
	bool could_write; /* the workspace, before any namespace was made */
};

/* The first thing on the channel is an error, whose text is empty if all went well. */
static void report(const struct error *outcome)
{
	if (write(CHANNEL, outcome, sizeof *outcome) < 0 || outcome->text[0])
		_exit(EXIT_CONFIG);
}

static _Noreturn void be_confined(const struct launch *launch, int keeper)
{
	const struct sandbox *sandbox = launch->sandbox;
	struct error why = { 0 };
	sigset_t none;

	prctl(PR_SET_NAME, WORKER_NAME);
	if (sandbox->tracks_reads && track_self(keeper, &why) < 0)
		report(&why);
	closefrom(CHANNEL + 1);
	close(STDIN_FILENO);
	for (int number = 1; number < NSIG; number++)
		signal(number, number == SIGPIPE || number == SIGXFSZ ? SIG_IGN : SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (setsid() < 0 || open("/dev/null", O_RDONLY) < 0 || chdir(sandbox->workspace) < 0)
		error_sys(&why, FAULT_SANDBOX_UNAVAILABLE, "cannot enter the workspace");
	else if (sandbox->tier != TIER_NONE)
		confine(sandbox, &launch->job, &launch->view, &why);
	report(&why);
	launch->job.main(CHANNEL, launch->job.context);
	_exit(EXIT_DONE);
}

static int write_setting(const char *path, const char *text)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY);

	return fd < 0 || write(fd, text, strlen(text)) < 0 ? -1 : 0;
}

static int map_ids(uid_t uid, gid_t gid)
{
	AUTO_FREE char *user = xasprintf("%u %u 1", uid, uid);
	AUTO_FREE char *group = xasprintf("%u %u 1", gid, gid);

	if (write_setting("/proc/self/setgroups", "deny") < 0 ||
	    write_setting("/proc/self/uid_map", user) < 0)
		return -1;
	return write_setting("/proc/self/gid_map", group);
}

int unshare_mounts(void)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();

	if (unshare(CLONE_NEWNS) < 0 &&
	    (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0 || map_ids(uid, gid) < 0))
		return -1;
	return mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL);
}

static int map_user(const struct launch *launch, struct error *why)
{
	if (map_ids(launch->uid, launch->gid) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot set up a user namespace");
	/* In there, root's powers do not reach other users' files. */
	if (launch->could_write && access(launch->sandbox->workspace, W_OK) < 0)
		return error_set(why, FAULT_SANDBOX_UNAVAILABLE,
				 "a user namespace cannot write a workspace of another user");
	return 0;
}

static int raise_loopback(struct error *why)
{
	AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM, 0);
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_RUNNING };

	if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &request) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot set up a private network");
	return 0;
}

static int furnish_namespaces(const struct launch *launch, struct error *why)
{
	if (launch->namespaces & CLONE_NEWUSER && map_user(launch, why) < 0)
		return -1;
	if (launch->namespaces & CLONE_NEWNET && raise_loopback(why) < 0)
		return -1;
	return mounts_enter(launch->sandbox, &launch->job, &launch->view, why);
}

static void arrange_descriptors(const int wanted[FD_COUNT])
{
	int copies[FD_COUNT];

	for (int fd = 0; fd < FD_COUNT; fd++)
		copies[fd] = fcntl(wanted[fd], F_DUPFD, FD_COUNT);
	for (int fd = 0; fd < FD_COUNT; fd++)
		if ((fd < CHANNEL ? dup2(copies[fd], fd) : dup3(copies[fd], fd, O_CLOEXEC)) < 0)
			_exit(EXIT_INTERNAL);
	closefrom(FD_COUNT);
}

static bool reap_until(pid_t process, int signals, int *status)
{
	struct signalfd_siginfo unused;

	if (read(signals, &unused, sizeof unused) > 0)
		for (pid_t ended; (ended = waitpid(-1, status, WNOHANG)) > 0;)
			if (ended == process)
				return true;
	return false;
}

/* Reaps orphans and tracks reads until the process ends, or kills it when the lifeline does. */
static int outlive(pid_t process, struct tracker *tracker)
{
	sigset_t children;
	int status = 0;

	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	struct pollfd fds[] = { { .fd = LIFELINE, .events = POLLIN },
				{ .fd = signalfd(-1, &children, 0), .events = POLLIN },
				{ .fd = tracker->listener, .events = POLLIN } };

	while (fds[1].fd >= 0 && poll(fds, COUNT_OF(fds), -1) > 0 && !fds[0].revents) {
		if (fds[1].revents && reap_until(process, fds[1].fd, &status))
			return status;
		if (fds[2].revents & POLLHUP)
			fds[2].fd = -1;
		else if (fds[2].revents & POLLIN && tracker_serve(tracker) < 0)
			break;
	}
	kill(process, SIGKILL);
	waitpid(process, &status, 0);
	return status;
}

/* Every signal stays blocked here. */
static _Noreturn void be_keeper(const struct launch *launch)
{
	struct error why = { 0 };

	arrange_descriptors(launch->fds);
	setpgid(0, 0);
	prctl(PR_SET_NAME, "agent-keeper");
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	environment_enter(launch->sandbox, temp_inside(launch->sandbox, &launch->job));
	if (launch->namespaces && furnish_namespaces(launch, &why) < 0)
		report(&why);
	bool tracks = launch->sandbox->tracks_reads;
	int ends[2] = { -1, -1 }; /* ours, the process's */
	pid_t process = tracks && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0 ? -1 : fork();

	if (process == 0)
		be_confined(launch, ends[1]);
	if (process < 0) {
		error_sys(&why, FAULT_SANDBOX_UNAVAILABLE, "cannot start a process");
		report(&why);
	}
	close(CHANNEL);
	close_fd(&ends[1]);
	struct tracker tracker = tracks ? tracker_start(launch->sandbox, ends[0], READ_LOG) :
					  (struct tracker){ .listener = -1 };
	int status = outlive(process, &tracker);

	/* As the first process of a PID namespace, "everyone" is just our descendants. */
	if (getpid() == 1)
		while (kill(-1, SIGKILL) == 0 && waitpid(-1, NULL, __WALL) > 0)
			;
	else
		sweep_orphans();
	_exit(write(LIFELINE, &status, sizeof status) < 0 ? EXIT_RUNTIME : EXIT_DONE);
}

static pid_t clone_into(struct launch *launch, unsigned long namespaces)
{
	pid_t pid = -1;

	/* Root is better off without a user namespace: see map_user. */
	launch->namespaces = namespaces;
	if (launch->uid == 0)
		pid = (pid_t)syscall(SYS_clone, launch->namespaces | SIGCHLD, 0, 0, 0, 0);
	if (pid >= 0)
		return pid;
	launch->namespaces |= CLONE_NEWUSER;
	return (pid_t)syscall(SYS_clone, launch->namespaces | SIGCHLD, 0, 0, 0, 0);
}

/* A namespace takes time to make, so none is made for what seccomp refuses anyway. */
static pid_t fork_into_namespaces(struct launch *launch)
{
	unsigned *rights = &launch->job.rights;
	unsigned long wanted =
		CLONE_NEWNS | CLONE_NEWPID | (*rights & RIGHT_EXEC ? CLONE_NEWIPC : 0);

	if (*rights & RIGHT_LOOPBACK) {
		pid_t pid = clone_into(launch, wanted | CLONE_NEWNET);

		if (pid >= 0)
			return pid;
		/* Some machines forbid just this one. No sockets at all is as safe. */
		*rights &= ~(unsigned)RIGHT_LOOPBACK;
	}
	return clone_into(launch, wanted);
}

static pid_t start_keeper(struct launch *launch, struct error *why)
{
	bool isolated = launch->sandbox->tier == TIER_NAMESPACES;
	sigset_t all, before;

	/* Should a keeper be killed, what it kept falls to us. */
	prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
	launch->view = view_make(launch->sandbox, &launch->job);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &before);
	pid_t keeper = isolated ? fork_into_namespaces(launch) : fork();

	if (keeper == 0)
		be_keeper(launch);
	if (keeper < 0)
		error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot %s",
			  isolated ? "make namespaces" : "start a process");
	sigprocmask(SIG_SETMASK, &before, NULL);
	view_release(&launch->view);
	return keeper;
}

static int await_report(int channel, struct error *why)
{
	struct pollfd readable = { .fd = channel, .events = POLLIN };
	int ready = interrupt_poll(&readable, 1, clock_ms() + START_TIMEOUT_MS, why);
	struct error outcome;

	if (ready < 0)
		return -1;
	if (ready == 0 || recv(channel, &outcome, sizeof outcome, MSG_WAITALL) != sizeof outcome)
		return error_set(why, FAULT_SANDBOX_UNAVAILABLE,
				 "the process %s while being confined", ready ? "died" : "hung");
	if (!outcome.text[0])
		return 0;
	*why = outcome;
	return -1;
}

struct pair {
	int ends[2]; /* ours, theirs */
};

static void pair_release(struct pair *pair)
{
	close_fd(&pair->ends[0]);
	close_fd(&pair->ends[1]);
}

static int launch_process(struct confined *process, struct launch *launch, struct error *why)
{
	AUTO(pair_release) struct pair channel = { { -1, -1 } };
	AUTO(pair_release) struct pair lifeline = { { -1, -1 } };
	AUTO(pair_release) struct pair chatter = { { -1, -1 } };
	const struct temp *temp = launch->job.temp;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel.ends) < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, lifeline.ends) < 0 ||
	    pipe2(chatter.ends, O_CLOEXEC) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot make pipes");
	for (int fd = 0; fd < FD_COUNT; fd++)
		launch->fds[fd] = chatter.ends[1];
	launch->fds[CHANNEL] = channel.ends[1];
	launch->fds[LIFELINE] = lifeline.ends[1];
	if (temp)
		launch->fds[LEASE] = temp->lease;
	if (launch->sandbox->tracks_reads)
		launch->fds[READ_LOG] = launch->sandbox->read_log;
	pid_t keeper = start_keeper(launch, why);

	if (keeper < 0)
		return -1;
	process->keeper = keeper;
	process->channel = TAKE_FD(channel.ends[0]);
	process->chatter = TAKE_FD(chatter.ends[0]);
	process->lifeline = TAKE_FD(lifeline.ends[0]);
	return 0;
}

int confined_start(struct confined *process, const struct sandbox *sandbox,
		   const struct sandbox_job *job, struct error *why)
{
	struct launch launch = { .sandbox = sandbox,
				 .job = *job,
				 .uid = geteuid(),
				 .gid = getegid(),
				 .could_write = access(sandbox->workspace, W_OK) == 0 };

	if (launch_process(process, &launch, why) < 0)
		return -1;
	if (await_report(process->channel, why) == 0)
		return 0;
	confined_stop(process);
	return -1;
}

void confined_dismiss(const struct confined *process)
{
	if (process->keeper)
		shutdown(process->lifeline, SHUT_WR);
}

int confined_stop(struct confined *process)
{
	struct pollfd answer = { .fd = process->lifeline, .events = POLLIN };
	int64_t deadline = clock_ms() + STOP_TIMEOUT_MS;
	int status = SIGKILL;

	if (!process->keeper)
		return 0;
	confined_dismiss(process);
	/* Where signals are not confined, a tool can stop or kill its keeper. */
	do
		kill(process->keeper, SIGCONT);
	while (poll(&answer, 1, STOP_SLICE_MS) <= 0 && clock_ms() < deadline);
	bool swept = recv(process->lifeline, &status, sizeof status, MSG_DONTWAIT) > 0;

	if (!swept)
		kill(process->keeper, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(process->keeper, NULL, 0));
	if (!swept)
		sweep_orphans();
	close(process->channel);
	close(process->chatter);
	close(process->lifeline);
	*process = (struct confined){ 0 };
	return status;
}
