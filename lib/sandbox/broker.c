#include "sandbox/broker.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/descriptor.h"
#include "sandbox/hard_links.h"
#include "sandbox/metadata.h"
#include "sandbox/sockets.h"
#include "sandbox/track.h"

/* From Linux 5.19, which the Landlock tier needs anyway: once we have received a call, only a fatal
 * signal ends it. Otherwise a call that we have carried out could be restarted. */
#define FILTER_WAIT_KILLABLE (1U << 5)
/* From Linux 6.6, this hands the processor straight from the caller to the supervisor and back. */
#define NOTIF_SET_FLAGS SECCOMP_IOW(4, uint64_t)
#define NOTIF_SYNC_WAKE_UP 1

static int load_listener(struct sock_filter *code, size_t count, unsigned flags)
{
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return -1;
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			    SECCOMP_FILTER_FLAG_NEW_LISTENER | flags,
			    &(struct sock_fprog){ (unsigned short)count, code });
}

/* Only an attempt tells whether a filter that we have inherited has a listener. */
static bool child_can_listen(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	volatile bool can = false;
	/* NOLINTBEGIN(clang-analyzer-*fork): the child makes only system calls. */
	pid_t child = vfork();

	if (child == 0) {
		can = load_listener(&allow, 1, FILTER_WAIT_KILLABLE) >= 0 &&
		      process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) == 0;
		_exit(EXIT_DONE);
	}
	/* NOLINTEND(clang-analyzer-*fork) */
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return can;
}

static bool yama_forbids_reading(void)
{
	AUTO_CLOSE int fd = open("/proc/sys/kernel/yama/ptrace_scope", O_RDONLY | O_CLOEXEC);
	char scope;

	return fd >= 0 && read(fd, &scope, 1) == 1 && scope >= '2';
}

bool broker_is_available(void)
{
	static bool is_known, is_available;

	if (!is_known)
		is_available = !yama_forbids_reading() &&
			       (prctl(PR_GET_SECCOMP) == 0 || child_can_listen());
	is_known = true;
	return is_available;
}

unsigned broker_duties(const struct sandbox *sandbox, unsigned rights)
{
	bool is_landlock = sandbox->tier == TIER_LANDLOCK;
	unsigned duties = 0;

	if (rights & RIGHT_EXEC && rights & RIGHT_LOOPBACK && !(rights & RIGHT_NETWORK))
		duties |= is_landlock ? BROKER_SOCKETS : BROKER_REFUSALS;
	if (rights & RIGHT_WRITE && is_landlock)
		duties |= BROKER_METADATA | (rights & RIGHT_EXEC ? BROKER_PTYS : 0);
	if (rights & RIGHT_EXEC && rights & RIGHT_WRITE)
		duties |= BROKER_HARD_LINKS;
	if (sandbox->tier == TIER_NONE || (duties && !broker_is_available()))
		duties = 0;
	return duties | (sandbox->tracks_reads ? BROKER_READS : 0);
}

static int export_filter(unsigned duties, int file)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int status = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_NOTIFY);

	if (duties & BROKER_READS)
		status = status ?: tracker_add_rules(filter);
	if (duties & BROKER_HARD_LINKS)
		status = status ?: hard_links_add_rules(filter);
	if (duties & BROKER_REFUSALS)
		status = status ?: seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(connect), 0);
	if (duties & BROKER_SOCKETS)
		status = status ?: sockets_add_rules(filter);
	if (duties & BROKER_METADATA)
		status = status ?: metadata_add_rules(filter);
	if (duties & BROKER_PTYS)
		status = status ?: pty_add_rules(filter);
	status = status ?: seccomp_export_bpf(filter, file);
	seccomp_release(filter);
	return status < 0 ? (errno = -status, -1) : 0;
}

/* seccomp_load cannot pass FILTER_WAIT_KILLABLE before libseccomp 2.6. */
static int open_listener(unsigned duties, unsigned flags)
{
	AUTO_CLOSE int file = memfd_create("filter", 0);
	struct sock_filter code[BPF_MAXINSNS];

	if (file < 0 || export_filter(duties, file) < 0)
		return -1;
	ssize_t size = pread(file, code, sizeof code, 0);

	return load_listener(code, (size_t)MAX(size, 0) / sizeof *code, flags);
}

int broker_attach(const struct sandbox *sandbox, unsigned duties, int socket, struct error *why)
{
	/* That ABI came with Linux 5.19 too. */
	AUTO_CLOSE int listener = open_listener(
		duties, sandbox->landlock_abi >= ABI_RENAME ? FILTER_WAIT_KILLABLE : 0);

	if (listener < 0 || descriptor_send(socket, listener) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE,
				 "%s needs seccomp's user notification to itself",
				 duties & BROKER_READS ? "--track-reads" : "the sandbox");
	return 0;
}

struct broker broker_start(const struct sandbox *sandbox, const struct sandbox_view *view,
			   unsigned rights, int socket, int log, int refused_ports)
{
	struct broker broker = { .sandbox = sandbox,
				 .view = view,
				 .rights = rights,
				 .duties = broker_duties(sandbox, rights),
				 .refused_ports = refused_ports,
				 .listener = descriptor_receive(socket) };

	ioctl(broker.listener, NOTIF_SET_FLAGS, NOTIF_SYNC_WAKE_UP);
	if (broker.duties & BROKER_READS)
		broker.tracker = tracker_new(sandbox, log);
	if (broker.duties & BROKER_SOCKETS)
		broker.sockets = sockets_new(sandbox, refused_ports);
	return broker;
}

/* A handler lets a call continue if that is not one of its own. */
static int handle(struct broker *broker, const struct caller *caller)
{
	int reply = REPLY_CONTINUE;

	/* A 32-bit call has another number. In a sandbox, the other filters kill its caller. */
	if (caller->call.data.arch != seccomp_arch_native())
		return reply;
	if (broker->duties & BROKER_REFUSALS && caller->call.data.nr == SCMP_SYS(connect))
		sockets_note_refusal(caller, broker->refused_ports);
	if (broker->duties & BROKER_HARD_LINKS)
		reply = hard_links_handle(broker, caller);
	if (broker->duties & BROKER_SOCKETS && reply == REPLY_CONTINUE)
		reply = sockets_handle(broker->sockets, caller);
	if (broker->duties & BROKER_METADATA && reply == REPLY_CONTINUE)
		reply = metadata_handle(broker, caller);
	if (broker->duties & BROKER_PTYS && reply == REPLY_CONTINUE)
		reply = pty_handle(&broker->ptys, caller);
	return reply;
}

int broker_serve(struct broker *broker)
{
	struct caller caller = { .listener = broker->listener };

	/* A signal may have taken the caller away. */
	if (ioctl(broker->listener, SECCOMP_IOCTL_NOTIF_RECV, &caller.call) < 0)
		return errno == ENOENT ? 0 : -1;
	if (broker->duties & BROKER_READS && tracker_log(broker->tracker, &caller) < 0)
		return -1;
	caller_reply(&caller, handle(broker, &caller));
	return 0;
}
