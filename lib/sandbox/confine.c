/* The last steps before a tool's code runs. */
#include <linux/capability.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "sandbox/internal.h"

#define FILE_SIZE_MAX ((rlim_t)16 << 30)
#define PROCESS_MAX 4096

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

/* In a container, root usually works on a checkout that another user owns. It keeps what that
 * takes, and no more. With no_new_privs, running a program wins nothing back. */
static int drop_capabilities(unsigned rights)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	uint32_t kept = 1U << CAP_DAC_OVERRIDE;

	if (rights & RIGHT_WRITE)
		kept |= 1U << CAP_FOWNER | 1U << CAP_CHOWN;
	if (syscall(SYS_capget, &header, sets) < 0)
		return -1;
	kept &= geteuid() == 0 ? sets[0].permitted : 0;
	sets[0] = (struct __user_cap_data_struct){ .effective = kept, .permitted = kept };
	sets[1] = (struct __user_cap_data_struct){ 0 };
	return (int)syscall(SYS_capset, &header, sets);
}

int confine(const struct sandbox *sandbox, const struct sandbox_job *job, const struct view *view,
	    struct error *why)
{
	/* Not dumpable, so that a command cannot reach into the worker that reports on it. One
	 * that runs no command stays open to its keeper, which must see what files it names. */
	int dumpable = sandbox->tracks_reads && !(job->rights & RIGHT_EXEC);

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || set_limits(sandbox) < 0 ||
	    drop_capabilities(job->rights) < 0 || prctl(PR_SET_DUMPABLE, dumpable, 0, 0, 0) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot drop privileges");
	if (landlock_enter(sandbox, job, view, why) < 0)
		return -1;
	return syscalls_restrict(sandbox, job->rights, why);
}
