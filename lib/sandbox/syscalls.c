/*
 * Two seccomp filters. The first lists the calls that may be made; any other, and so any that a
 * later kernel adds, seems not to exist. The second refuses some of those by their arguments.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "sandbox/broker.h"
#include "sandbox/internal.h"

/* Calls that take a path are safe here: the mounts and Landlock check the path. */
static const char basic_calls[] =
	"read write readv writev pread64 pwrite64 lseek close close_range dup dup2 dup3 fcntl ioctl "
	"open openat stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 "
	"readlink readlinkat getdents64 getcwd chdir fchdir pipe pipe2 flock fadvise64 umask "
	"mmap munmap mremap mprotect madvise brk futex set_robust_list rseq membarrier clone "
	"poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait eventfd2 "
	"rt_sigaction rt_sigprocmask rt_sigreturn rt_sigtimedwait sigaltstack tgkill "
	"restart_syscall nanosleep clock_nanosleep clock_gettime clock_getres gettimeofday time "
	"alarm setitimer pause getpid gettid getppid getuid geteuid getgid getegid getrandom "
	"getrusage getrlimit prlimit64 uname sysinfo sched_yield sched_getaffinity prctl "
	"exit exit_group";

static const char writing_calls[] =
	"creat mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 link linkat symlink "
	"symlinkat mknod mknodat truncate ftruncate fallocate fsync fdatasync chmod fchmod fchmodat "
	"chown fchown lchown fchownat utime utimes futimesat utimensat setxattr lsetxattr fsetxattr "
	"removexattr lremovexattr fremovexattr";

static const char starting_calls[] = "fork vfork execve execveat";

static const char socket_calls[] =
	"socket socketpair bind listen accept accept4 connect shutdown getsockname getpeername "
	"getsockopt setsockopt sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg";

static const char file_calls[] =
	"getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr preadv pwritev preadv2 "
	"pwritev2 sendfile copy_file_range msync";

/* What compilers, runtimes and debuggers use besides. */
static const char program_calls[] =
	"wait4 waitid kill tkill pidfd_open pidfd_send_signal rt_sigsuspend rt_sigpending "
	"rt_sigqueueinfo rt_tgsigqueueinfo signalfd signalfd4 setsid getsid setpgid getpgid getpgrp "
	"arch_prctl set_tid_address get_robust_list personality capget capset getgroups setgroups "
	"getresuid getresgid setuid setgid setreuid setregid setresuid setresgid setfsuid setfsgid "
	"setrlimit getpriority setpriority ioprio_get ioprio_set getcpu times getitimer "
	"sched_setaffinity sched_getparam sched_setparam sched_getscheduler sched_setscheduler "
	"sched_getattr sched_get_priority_max sched_get_priority_min sched_rr_get_interval "
	"timer_create timer_settime timer_gettime timer_getoverrun timer_delete timerfd_create "
	"timerfd_settime timerfd_gettime epoll_create epoll_pwait2 eventfd futex_waitv "
	"inotify_init inotify_init1 inotify_add_watch inotify_rm_watch getdents readahead splice "
	"tee sync syncfs sync_file_range io_setup io_destroy io_submit io_cancel io_getevents "
	"memfd_create mincore mlock mlock2 munlock mlockall munlockall mbind get_mempolicy "
	"set_mempolicy pkey_alloc pkey_free pkey_mprotect ptrace process_vm_readv "
	"process_vm_writev seccomp landlock_create_ruleset landlock_add_rule "
	"landlock_restrict_self vmsplice name_to_handle_at sched_setattr io_pgetevents "
	"memfd_secret remap_file_pages adjtimex clock_adjtime";

static const int newer_program_calls[] = { CALL_CACHESTAT,  CALL_MAP_SHADOW_STACK, CALL_FUTEX_WAKE,
					   CALL_FUTEX_WAIT, CALL_FUTEX_REQUEUE,	   CALL_MSEAL,
					   CALL_GETXATTRAT, CALL_LISTXATTRAT };

/* Only an IPC namespace keeps these from other programs' objects. */
static const char ipc_calls[] =
	"shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl "
	"mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr";

enum { BINARY_TREE = 2 };

struct syscall_filter {
	scmp_filter_ctx context;
	int failure; /* the first, as a negative errno */
};

static void keep_failure(struct syscall_filter *filter, int status)
{
	filter->failure = filter->failure ?: status;
}

static void add_call(struct syscall_filter *filter, int call, uint32_t action)
{
	if (call >= 0)
		keep_failure(filter, seccomp_rule_add(filter->context, action, call, 0));
}

/* Names that this architecture lacks are skipped. */
static void add_calls(struct syscall_filter *filter, const char *names, uint32_t action)
{
	AUTO_FREE char *copy = xstrdup(names);

	for (char *rest = copy, *name; (name = strsep(&rest, " "));)
		add_call(filter, seccomp_syscall_resolve_name(name), action);
}

static void list_calls(struct syscall_filter *filter, const struct sandbox *sandbox,
		       unsigned rights)
{
	const uint32_t allow = SCMP_ACT_ALLOW, forbid = SCMP_ACT_ERRNO(EPERM);
	bool runs = rights & RIGHT_EXEC;

	/* On loading, the kernel runs a filter once for each call, which is slow for a linear one.
	 */
	keep_failure(filter,
		     seccomp_attr_set(filter->context, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE));
	add_calls(filter, basic_calls, allow);
	add_calls(filter, writing_calls, rights & RIGHT_WRITE ? allow : forbid);
	add_call(filter, CALL_FCHMODAT2, rights & RIGHT_WRITE ? allow : forbid);
	/* Its flags are in memory, where refuse_beyond_landlock cannot look for O_TRUNC. */
	if (sandbox->tier == TIER_NAMESPACES || sandbox->landlock_abi >= ABI_TRUNCATE)
		add_calls(filter, "openat2", allow);
	add_calls(filter, starting_calls, runs ? allow : forbid);
	if (runs || rights & RIGHT_NETWORK)
		add_calls(filter, socket_calls, allow);
	else
		add_calls(filter, "socket socketpair kill", forbid);
	if (runs || rights & RIGHT_WRITE)
		add_calls(filter, file_calls, allow);
	if (runs)
		add_calls(filter, program_calls, allow);
	for (size_t i = 0; runs && i < COUNT_OF(newer_program_calls); i++)
		add_call(filter, newer_program_calls[i], allow);
	if (runs && sandbox->tier == TIER_NAMESPACES)
		add_calls(filter, ipc_calls, allow);
}

static void refuse(struct syscall_filter *filter, int cause, int call, struct scmp_arg_cmp when)
{
	if (call >= 0)
		keep_failure(filter, seccomp_rule_add_array(filter->context,
							    SCMP_ACT_ERRNO((uint32_t)cause), call,
							    1, &when));
}

static struct scmp_arg_cmp masked(unsigned argument, uint32_t mask, uint32_t value)
{
	return SCMP_CMP(argument, SCMP_CMP_MASKED_EQ, mask, value);
}

static struct scmp_arg_cmp equals(unsigned argument, uint32_t value)
{
	return masked(argument, UINT32_MAX, value);
}

static void refuse_if_both(struct syscall_filter *filter, int cause, int call,
			   struct scmp_arg_cmp first, struct scmp_arg_cmp second)
{
	keep_failure(filter, seccomp_rule_add(filter->context, SCMP_ACT_ERRNO((uint32_t)cause),
					      call, 2, first, second));
}

/* What would send a packet without the supervisor's say; see sockets.h. */
static void refuse_unbrokered_traffic(struct syscall_filter *filter)
{
	static const uint32_t options[][2] = {
		{ IPPROTO_TCP, TCP_FASTOPEN_CONNECT },	   { IPPROTO_IP, IP_ADD_MEMBERSHIP },
		{ IPPROTO_IP, IP_ADD_SOURCE_MEMBERSHIP },  { IPPROTO_IP, MCAST_JOIN_GROUP },
		{ IPPROTO_IP, MCAST_JOIN_SOURCE_GROUP },   { IPPROTO_IPV6, IPV6_JOIN_GROUP },
		{ IPPROTO_IPV6, IPV6_JOIN_ANYCAST },	   { IPPROTO_IPV6, MCAST_JOIN_GROUP },
		{ IPPROTO_IPV6, MCAST_JOIN_SOURCE_GROUP },
	};

	refuse(filter, EOPNOTSUPP, SCMP_SYS(sendto), masked(3, MSG_FASTOPEN, MSG_FASTOPEN));
	refuse(filter, EOPNOTSUPP, SCMP_SYS(sendmsg), masked(2, MSG_FASTOPEN, MSG_FASTOPEN));
	refuse(filter, EOPNOTSUPP, SCMP_SYS(sendmmsg), masked(3, MSG_FASTOPEN, MSG_FASTOPEN));
	for (size_t i = 0; i < COUNT_OF(options); i++)
		refuse_if_both(filter, ENOPROTOOPT, SCMP_SYS(setsockopt), equals(1, options[i][0]),
			       equals(2, options[i][1]));
}

static void refuse_sockets(struct syscall_filter *filter, const struct sandbox *sandbox,
			   unsigned rights)
{
	bool isolated = sandbox->tier == TIER_NAMESPACES;
	bool internet = rights & RIGHT_NETWORK || (isolated && rights & RIGHT_LOOPBACK);
	bool local = (isolated && internet) || sandbox->landlock_abi >= ABI_UNIX_PATHS;
	bool brokered = broker_duties(sandbox, rights) & BROKER_SOCKETS;

	refuse(filter, EAFNOSUPPORT, SCMP_SYS(socket), SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
	for (uint32_t family = 0; family < AF_NETLINK; family++) {
		bool is_internet = family == AF_INET || family == AF_INET6;
		bool is_given = is_internet ? internet || brokered :
					      family == AF_UNIX && (local || brokered);

		if (!is_given)
			refuse(filter, is_internet ? ENETUNREACH : EAFNOSUPPORT, SCMP_SYS(socket),
			       SCMP_A0(SCMP_CMP_EQ, family));
	}
	/* NETLINK_ROUTE lists the interfaces. Without a capability it changes nothing, and reaches
	 * no other process. */
	if (!internet)
		refuse_if_both(filter, ENETUNREACH, SCMP_SYS(socket),
			       SCMP_A0(SCMP_CMP_EQ, AF_NETLINK),
			       SCMP_A2(SCMP_CMP_NE, NETLINK_ROUTE));
	if (brokered)
		refuse_unbrokered_traffic(filter);
	refuse(filter, EAFNOSUPPORT, SCMP_SYS(socketpair), SCMP_A0(SCMP_CMP_NE, AF_UNIX));
	/* A datagram pair (types 2 and 3) is refused, as it can send to any socket's path. */
	if (!local)
		refuse(filter, EAFNOSUPPORT, SCMP_SYS(socketpair), masked(1, 0xE, SOCK_DGRAM));
}

/* What the mounts and the PID namespace would stop, and Landlock alone does not. */
static void refuse_beyond_landlock(struct syscall_filter *filter, int abi)
{
	/* These change a file's attributes through a descriptor that is open only for reading. */
	static const uint32_t requests[] = { FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, FS_IOC_SETVERSION,
					     FS_IOC_ENABLE_VERITY, FS_IOC_SET_ENCRYPTION_POLICY };

	for (size_t i = 0; i < COUNT_OF(requests); i++)
		refuse(filter, EOPNOTSUPP, SCMP_SYS(ioctl), equals(1, requests[i]));
	/* Without a broker, chmod reaches any file. At least none may become set-user-ID. */
	refuse(filter, EPERM, SCMP_SYS(chmod), masked(1, S_ISUID, S_ISUID));
	refuse(filter, EPERM, SCMP_SYS(fchmod), masked(1, S_ISUID, S_ISUID));
	refuse(filter, EPERM, SCMP_SYS(fchmodat), masked(2, S_ISUID, S_ISUID));
	refuse(filter, EPERM, CALL_FCHMODAT2, masked(2, S_ISUID, S_ISUID));
	if (abi < ABI_SCOPES)
		refuse(filter, EPERM, SCMP_SYS(kill), equals(0, UINT32_MAX));
	if (abi >= ABI_TRUNCATE)
		return;
	add_calls(filter, "truncate", SCMP_ACT_ERRNO(EACCES));
	/* Access modes 0 and 3 need no right to write, yet O_TRUNC empties the file. */
	for (uint32_t mode = O_RDONLY; mode <= O_ACCMODE; mode += O_ACCMODE) {
		refuse(filter, EACCES, SCMP_SYS(open),
		       masked(1, O_ACCMODE | O_TRUNC, mode | O_TRUNC));
		refuse(filter, EACCES, SCMP_SYS(openat),
		       masked(2, O_ACCMODE | O_TRUNC, mode | O_TRUNC));
	}
}

static void refuse_arguments(struct syscall_filter *filter, const struct sandbox *sandbox,
			     unsigned rights)
{
	refuse(filter, EPERM, SCMP_SYS(ioctl), equals(1, TIOCSTI));
	refuse(filter, EPERM, SCMP_SYS(ioctl), equals(1, TIOCLINUX));
	refuse(filter, EPERM, SCMP_SYS(prlimit64), SCMP_A0(SCMP_CMP_NE, 0));
	refuse(filter, EPERM, SCMP_SYS(clone),
	       rights & RIGHT_EXEC ? masked(0, CLONE_NEWUSER, CLONE_NEWUSER) :
				     masked(0, CLONE_THREAD, 0));
	/* Once the supervisor had died, a listener of the process's own could allow its calls. */
	if (broker_duties(sandbox, rights))
		refuse(filter, EBUSY, SCMP_SYS(seccomp),
		       masked(1, SECCOMP_FILTER_FLAG_NEW_LISTENER,
			      SECCOMP_FILTER_FLAG_NEW_LISTENER));
	if (rights & (RIGHT_EXEC | RIGHT_NETWORK))
		refuse_sockets(filter, sandbox, rights);
	if (sandbox->tier == TIER_LANDLOCK)
		refuse_beyond_landlock(filter, sandbox->landlock_abi);
}

static int load(uint32_t otherwise,
		void (*fill)(struct syscall_filter *, const struct sandbox *, unsigned),
		const struct sandbox *sandbox, unsigned rights, struct error *why)
{
	struct syscall_filter filter = { .context = seccomp_init(otherwise) };

	if (!filter.context)
		return error_set(why, FAULT_SANDBOX_UNAVAILABLE, "the kernel offers no seccomp");
	keep_failure(&filter, seccomp_attr_set(filter.context, SCMP_FLTATR_API_SYSRAWRC, true));
	fill(&filter, sandbox, rights);
	keep_failure(&filter, filter.failure ?: seccomp_load(filter.context));
	seccomp_release(filter.context);
	errno = -filter.failure;
	return errno ? error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot load a seccomp filter") :
		       0;
}

int sandbox_restrict_syscalls(const struct sandbox *sandbox, unsigned rights, struct error *why)
{
	if (load(SCMP_ACT_ALLOW, refuse_arguments, sandbox, rights, why) < 0)
		return -1;
	if (rights & RIGHT_OWN_CODE)
		return 0;
	return load(SCMP_ACT_ERRNO(ENOSYS), list_calls, sandbox, rights, why);
}
