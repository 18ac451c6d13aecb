#include "sandbox/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <malloc.h>
#include <net/if.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/io.h"
#include "base/text.h"
#include "sandbox/broker.h"
#include "sandbox/caches.h"
#include "sandbox/gateway.h"
#include "sandbox/internal.h"
#include "sandbox/job_limits.h"

/* The supervisor's descriptors. The confined process has only those up to CHANNEL. */
enum { CHANNEL = 3, TEMP_LIFELINE, READ_LOG, PROXY, REFUSED_PORTS, CACHE_LOCK, FD_COUNT };
enum { START_TIMEOUT_MS = 30000 };
/* Above the supervisor's limit, since only that tells the model what happened. */
enum { PROCESS_MAX = RESOURCES_TASKS_MAX + 256 };
#define FILE_SIZE_MAX ((rlim_t)16 << 30)

struct confined_plan {
	const struct sandbox *sandbox;
	struct sandbox_job job;
	struct sandbox_view view;
	struct supervisor supervisor;
	int fds[FD_COUNT];
	unsigned long namespaces;
	unsigned duties; /* of the broker */
	uid_t uid;
	gid_t gid;
	bool is_unsupervised;
	bool could_write; /* the workspace, before any namespace was made */
};

static int lower_limit(unsigned resource, rlim_t most)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) < 0)
		return -1;
	limit = (struct rlimit){ MIN(limit.rlim_cur, most), MIN(limit.rlim_max, most) };
	return setrlimit(resource, &limit);
}

static int set_limits(const struct sandbox *sandbox)
{
	struct sysinfo machine = { 0 };

	/* Outside a user namespace, the user's other processes count against the limit too. */
	if (sandbox->tier == TIER_LANDLOCK)
		sysinfo(&machine);
	if (lower_limit(RLIMIT_CORE, 0) < 0 || lower_limit(RLIMIT_FSIZE, FILE_SIZE_MAX) < 0)
		return -1;
	return lower_limit(RLIMIT_NPROC, (rlim_t)PROCESS_MAX + machine.procs);
}

/* In a container, root usually works on a checkout that another user owns. So root keeps the
 * capabilities for that, and no others. With no_new_privs, running a program regains none. */
static int drop_capabilities(unsigned rights, uint32_t also_kept)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	uint32_t kept = 1U << CAP_DAC_OVERRIDE | also_kept;

	if (rights & RIGHT_WRITE)
		kept |= 1U << CAP_FOWNER | 1U << CAP_CHOWN;
	if (syscall(SYS_capget, &header, sets) < 0)
		return -1;
	kept &= geteuid() == 0 ? sets[0].permitted : 0;
	sets[0] = (struct __user_cap_data_struct){ .effective = kept, .permitted = kept };
	sets[1] = (struct __user_cap_data_struct){ 0 };
	return (int)syscall(SYS_capset, &header, sets);
}

/* The last step before a tool's code runs. */
static int confine(const struct sandbox *sandbox, const struct sandbox_job *job,
		   const struct sandbox_view *view, struct error *why)
{
	/* A worker is not dumpable, or a command could trace it and forge its results. A worker
	 * that runs no command is, if its supervisor has to read the arguments of its calls. */
	int dumpable = broker_duties(sandbox, job->rights) && !(job->rights & RIGHT_EXEC);

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || set_limits(sandbox) < 0 ||
	    drop_capabilities(job->rights, 0) < 0 || prctl(PR_SET_DUMPABLE, dumpable, 0, 0, 0) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot drop privileges");
	if (sandbox_enter_landlock(sandbox, job, view, why) < 0)
		return -1;
	return sandbox_restrict_syscalls(sandbox, job->rights, why);
}

/* The first thing on the channel is an error, whose text is empty if all went well. */
static void report(const struct error *outcome)
{
	if (write(CHANNEL, outcome, sizeof *outcome) < 0 || outcome->text[0])
		_exit(EXIT_CONFIG);
}

/* Our own code has no devices, and uses neither stdin nor a terminal. */
static int detach(unsigned rights)
{
	if (rights & RIGHT_OWN_CODE)
		return 0;
	close(STDIN_FILENO);
	return setsid() < 0 ? -1 : open("/dev/null", O_RDONLY);
}

static _Noreturn void run_confined(const struct confined_plan *plan, int broker_socket)
{
	const struct sandbox *sandbox = plan->sandbox;
	struct error why = { 0 };
	sigset_t none;

	prctl(PR_SET_NAME, WORKER_NAME);
	if (plan->duties && broker_attach(sandbox, plan->duties, broker_socket, &why) < 0)
		report(&why);
	/* Without a supervisor, the process holds the lifeline itself. */
	close_range(CHANNEL + 1, plan->is_unsupervised ? FD_COUNT - 1 : UINT_MAX, 0);
	for (int number = 1; number < NSIG; number++)
		signal(number, number == SIGPIPE || number == SIGXFSZ ? SIG_IGN : SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (detach(plan->job.rights) < 0 || chdir(sandbox->workspace) < 0)
		error_sys(&why, FAULT_SANDBOX_UNAVAILABLE, "cannot enter the workspace");
	else if (sandbox->tier != TIER_NONE)
		confine(sandbox, &plan->job, &plan->view, &why);
	report(&why);
	/* Building the seccomp filters leaves more garbage than most workers ever allocate. */
	if (!plan->is_unsupervised)
		malloc_trim(0);
	caches_enter(plan->job.caches);
	plan->job.main(CHANNEL, plan->job.context);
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

int sandbox_unshare_mounts(void)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();

	if (unshare(CLONE_NEWNS) < 0 &&
	    (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0 || map_ids(uid, gid) < 0))
		return -1;
	return mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL);
}

static int map_user(const struct confined_plan *plan, struct error *why)
{
	if (map_ids(plan->uid, plan->gid) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot set up a user namespace");
	/* In a user namespace, root's capabilities do not cover other users' files. */
	if (plan->could_write && access(plan->sandbox->workspace, W_OK) < 0)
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

static int setup_namespaces(const struct confined_plan *plan, struct error *why)
{
	if (plan->namespaces & CLONE_NEWUSER && map_user(plan, why) < 0)
		return -1;
	if (plan->namespaces & CLONE_NEWNET && raise_loopback(why) < 0)
		return -1;
	return sandbox_enter_mounts(plan->sandbox, &plan->job, &plan->view, why);
}

/* What $TMPDIR says. The temporary directory's short path is not in the namespaces tier's root. */
static const char *temp_name(const struct sandbox *sandbox, const struct sandbox_job *job)
{
	if (job->temp && job->temp->short_path && sandbox->tier != TIER_NAMESPACES)
		return job->temp->short_path;
	return sandbox_temp_path(sandbox, job);
}

static bool reports_ports(const struct sandbox_job *job)
{
	return job->gateway && job->gateway->refused_ports >= 0;
}

static int serve_broker(void *broker)
{
	return broker_serve(broker);
}

/* In the Landlock tier the supervisor acts on the machine's own files and network, and so with no
 * more privilege than the process has. */
static struct broker start_broker(const struct confined_plan *plan, int socket)
{
	if (plan->sandbox->tier == TIER_LANDLOCK && plan->duties & ~(unsigned)BROKER_READS &&
	    drop_capabilities(plan->job.rights, 1U << CAP_SYS_PTRACE) < 0)
		_exit(EXIT_INTERNAL);
	return broker_start(plan->sandbox, &plan->view, plan->job.rights, socket, READ_LOG,
			    reports_ports(&plan->job) ? REFUSED_PORTS : -1);
}

static _Noreturn void run_supervisor(const struct confined_plan *plan)
{
	const struct sandbox *sandbox = plan->sandbox;
	struct error why = { 0 };
	int ends[2] = { -1, -1 }; /* ours, the process's */
	struct broker broker = { .listener = -1 };

	/* A command must not inherit the channel, or it could forge its worker's results. */
	fcntl(CHANNEL, F_SETFD, FD_CLOEXEC);
	sandbox_enter_environment(sandbox, temp_name(sandbox, &plan->job));
	if (sandbox->tier != TIER_NONE && plan->job.rights & RIGHT_EXEC)
		resources_raise_oom_score();
	if (plan->namespaces && setup_namespaces(plan, &why) < 0)
		report(&why);
	if (plan->job.gateway &&
	    gateway_enter(plan->job.gateway, PROXY, plan->namespaces & CLONE_NEWNET, &why) < 0)
		report(&why);
	if (plan->is_unsupervised) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		run_confined(plan, -1);
	}
	bool failed = plan->duties && socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0;
	pid_t process = failed ? -1 : fork();

	if (process == 0)
		run_confined(plan, ends[1]);
	if (process < 0) {
		error_sys(&why, FAULT_SANDBOX_UNAVAILABLE, "cannot start a process");
		report(&why);
	}
	close(CHANNEL);
	close_fd(&ends[1]);
	if (plan->duties)
		broker = start_broker(plan, ends[0]);
	struct resource_limits *limits = sandbox_start_limits(sandbox, &plan->job, &plan->view);

	supervisor_run(&plan->supervisor, &(struct supervised){ .pid = process,
								.limits = limits,
								.on_readable = serve_broker,
								.fd = broker.listener,
								.context = &broker });
	_exit(EXIT_DONE);
}

static int fork_supervisor(struct confined_plan *plan, unsigned long namespaces)
{
	plan->namespaces = namespaces;
	pid_t pid = supervisor_fork(&plan->supervisor, namespaces, plan->fds, FD_COUNT);

	if (pid == 0)
		run_supervisor(plan);
	return pid < 0 ? -1 : 0;
}

/* Root does without a user namespace if it can: see map_user. */
static int fork_as_root_or_user(struct confined_plan *plan, unsigned long namespaces)
{
	if (plan->uid == 0 && fork_supervisor(plan, namespaces) == 0)
		return 0;
	return fork_supervisor(plan, namespaces | CLONE_NEWUSER);
}

/* A namespace takes time to make, so none is made for what seccomp refuses anyway. */
static int fork_into_namespaces(struct confined_plan *plan)
{
	unsigned *rights = &plan->job.rights;
	unsigned long wanted =
		CLONE_NEWNS | CLONE_NEWPID | (*rights & RIGHT_EXEC ? CLONE_NEWIPC : 0);

	if (*rights & RIGHT_LOOPBACK) {
		if (fork_as_root_or_user(plan, wanted | CLONE_NEWNET) == 0)
			return 0;
		/* Some machines forbid only network namespaces. Refusing all sockets is as safe. */
		*rights &= ~(unsigned)RIGHT_LOOPBACK;
	}
	return fork_as_root_or_user(plan, wanted);
}

static int start_supervisor(struct confined_plan *plan, struct error *why)
{
	bool isolated = plan->sandbox->tier == TIER_NAMESPACES;

	supervisor_adopt_orphans();
	plan->view = sandbox_view_make(plan->sandbox, &plan->job);
	int status = isolated ? fork_into_namespaces(plan) : fork_supervisor(plan, 0);

	if (status < 0)
		error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot %s",
			  isolated ? "make namespaces" : "start a process");
	sandbox_view_release(&plan->view);
	return status;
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

static int start_process(struct confined *process, struct confined_plan *plan, struct error *why)
{
	AUTO_CLOSE int output = -1;
	AUTO_CLOSE int their_output = -1;
	int ends[2];

	if (io_pipe(&output, &their_output) < 0 ||
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot make pipes");
	AUTO_CLOSE int channel = ends[0];
	AUTO_CLOSE int their_channel = ends[1];

	for (int fd = 0; fd < FD_COUNT; fd++)
		plan->fds[fd] = their_output;
	plan->fds[CHANNEL] = their_channel;
	/* The temporary directory stays until the supervisor has killed all that use it. */
	if (plan->job.temp)
		plan->fds[TEMP_LIFELINE] = plan->job.temp->cleaner.lifeline;
	if (plan->sandbox->tracks_reads)
		plan->fds[READ_LOG] = plan->sandbox->read_log;
	if (plan->job.gateway && plan->job.gateway->address_count > 0)
		plan->fds[PROXY] = plan->job.gateway->proxy;
	if (reports_ports(&plan->job))
		plan->fds[REFUSED_PORTS] = plan->job.gateway->refused_ports;
	if (plan->job.caches->lock >= 0)
		plan->fds[CACHE_LOCK] = plan->job.caches->lock;
	if (start_supervisor(plan, why) < 0)
		return -1;
	*process = (struct confined){ .supervisor = plan->supervisor.pid,
				      .lifeline = plan->supervisor.lifeline,
				      .is_unsupervised = plan->is_unsupervised,
				      .channel = TAKE_FD(channel),
				      .output = TAKE_FD(output) };
	return 0;
}

int confined_begin(struct confined *process, const struct sandbox *sandbox,
		   const struct sandbox_job *job, struct error *why)
{
	struct confined_plan plan = { .sandbox = sandbox,
				      .job = *job,
				      .duties = broker_duties(sandbox, job->rights),
				      .uid = geteuid(),
				      .gid = getegid(),
				      .could_write = access(sandbox->workspace, W_OK) == 0 };
	AUTO(caches_release) struct caches caches = { .lock = -1 };

	caches_plan(&caches, sandbox, job);
	plan.job.caches = &caches;
	plan.is_unsupervised = job->rights == (RIGHT_READ | RIGHT_OWN_CODE) && !plan.duties;
	return start_process(process, &plan, why);
}

int confined_await(struct confined *process, struct error *why)
{
	if (await_report(process->channel, why) == 0)
		return 0;
	confined_stop(process);
	return -1;
}

int confined_start(struct confined *process, const struct sandbox *sandbox,
		   const struct sandbox_job *job, struct error *why)
{
	return confined_begin(process, sandbox, job, why) < 0 ? -1 : confined_await(process, why);
}

void confined_terminate(const struct confined *process)
{
	if (process->is_unsupervised)
		kill(process->supervisor, SIGKILL);
	supervisor_terminate(&(struct supervisor){ process->supervisor, process->lifeline });
}

void confined_dismiss(const struct confined *process)
{
	if (process->is_unsupervised)
		kill(process->supervisor, SIGKILL);
	supervisor_dismiss(&(struct supervisor){ process->supervisor, process->lifeline });
}

static struct supervisor_report stop_unsupervised(const struct confined *process)
{
	struct supervisor_report ending = { SUPERVISED_STOPPED };

	kill(process->supervisor, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(process->supervisor, &ending.status, 0));
	close(process->lifeline);
	return ending;
}

void confined_detach(struct confined *process)
{
	supervisor_detach(&(struct supervisor){ process->supervisor, process->lifeline });
	confined_stop(process);
}

int confined_stop(struct confined *process)
{
	struct supervisor supervisor = { process->supervisor, process->lifeline };

	if (!supervisor.pid)
		return 0;
	struct supervisor_report ending = process->is_unsupervised ? stop_unsupervised(process) :
								     supervisor_stop(&supervisor);

	close(process->channel);
	close(process->output);
	*process = (struct confined){ .limit = ending.limit };
	return ending.status;
}

static void do_nothing(int channel, const void *context)
{
	(void)channel;
	(void)context;
}

/* A process with these rights is the quickest to confine. */
static int try_tier(void *context, const struct sandbox *sandbox, struct error *why)
{
	const struct sandbox_job job = { .rights = RIGHT_READ | RIGHT_OWN_CODE,
					 .main = do_nothing };
	struct confined probe = { 0 };

	(void)context;
	if (sandbox->tier == TIER_NONE)
		return 0;
	if (confined_start(&probe, sandbox, &job, why) < 0)
		return -1;
	confined_stop(&probe);
	return 0;
}

int confined_choose_tier(struct sandbox *sandbox, struct error *why)
{
	return sandbox_choose_tier(sandbox, try_tier, NULL, why);
}
