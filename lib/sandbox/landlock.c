/* Landlock enforces all file rules in its own tier, and backs up the mounts in the other. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "sandbox/broker.h"
#include "sandbox/internal.h"

/* Distributions' headers lag behind their kernels. */
#define FS(name) LANDLOCK_ACCESS_FS_##name
#define FS_FIRST_ABI ((UINT64_C(1) << 13) - 1)
#define FS_REFER (UINT64_C(1) << 13)
#define FS_TRUNCATE (UINT64_C(1) << 14)
#define FS_IOCTL_DEV (UINT64_C(1) << 15)
#define FS_RESOLVE_UNIX (UINT64_C(1) << 16)
#define NET_BIND_AND_CONNECT_TCP UINT64_C(3)
#define SCOPE_SOCKETS_AND_SIGNALS UINT64_C(3)

#define FS_READING (FS(READ_FILE) | FS(READ_DIR) | FS(EXECUTE))
#define FS_WRITING \
	((FS_FIRST_ABI | FS_REFER | FS_TRUNCATE) & ~(uint64_t)(FS(MAKE_CHAR) | FS(MAKE_BLOCK)))
#define FS_OF_FILES (FS(READ_FILE) | FS(WRITE_FILE) | FS(EXECUTE) | FS_TRUNCATE | FS_IOCTL_DEV)

struct ruleset {
	struct {
		uint64_t files, network, scopes;
	} handled;
	int fd;
};

int sandbox_landlock_abi(void)
{
	long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
	const char *cap = getenv("AGENT_SANDBOX_ABI");

	return (int)MAX(0, cap && cap[0] ? MIN(abi, strtol(cap, NULL, 10)) : abi);
}

/* A rule that cannot be added only leaves its path closed. */
static void allow(const struct ruleset *ruleset, const char *path, uint64_t access)
{
	AUTO_CLOSE int fd = sandbox_open_planned(path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return;
	struct landlock_path_beneath_attr beneath = {
		.parent_fd = fd,
		.allowed_access = access & ruleset->handled.files &
				  (S_ISDIR(status.st_mode) ? UINT64_MAX : FS_OF_FILES),
	};

	syscall(SYS_landlock_add_rule, ruleset->fd, LANDLOCK_RULE_PATH_BENEATH, &beneath, 0);
}

/* Landlock can only grant whole trees. To leave something out of one, we grant its siblings. */
static void allow_reading(const struct ruleset *ruleset, const struct sandbox_view *view,
			  const char *path)
{
	bool holds_hidden = false, listable = true;

	for (size_t i = 0; i < view->count; i++) {
		const struct sandbox_region *region = &view->regions[i];
		struct stat status;

		if (region->access != ACCESS_NONE || !path_is_within(region->path, path))
			continue;
		if (text_equal(region->path, path))
			return;
		holds_hidden = true;
		if (region->hides_names && stat(region->path, &status) == 0)
			listable &= !S_ISDIR(status.st_mode);
	}
	if (listable)
		allow(ruleset, path, holds_hidden ? FS(READ_DIR) : FS_READING);
	DIR *dir = holds_hidden ? opendir(path) : NULL;

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		AUTO_FREE char *inner = path_join(path, entry->d_name);

		if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
			allow_reading(ruleset, view, inner);
	}
	closedir(dir);
}

/* POSIX semaphores need /dev/shm. Granting it would override any rule for a path inside. */
bool sandbox_grants_shared_memory(const struct sandbox *sandbox, unsigned rights)
{
	for (size_t i = 0; i < sandbox->rule_count; i++)
		if (path_is_within(sandbox->rules[i].path, "/dev/shm"))
			return false;
	return rights & RIGHT_WRITE && rights & RIGHT_EXEC;
}

static void allow_outside_mounts(const struct ruleset *ruleset, const struct sandbox *sandbox,
				 const struct sandbox_job *job, const struct sandbox_view *view)
{
	static const char *const devices[] = { "/dev/null",   "/dev/zero",    "/dev/full",
					       "/dev/random", "/dev/urandom", "/dev/tty" };

	for (size_t i = 0; i < view->count; i++)
		if (view->regions[i].access == ACCESS_READ)
			allow_reading(ruleset, view, view->regions[i].path);
	for (size_t i = 0; i < COUNT_OF(devices); i++)
		allow(ruleset, devices[i], FS_OF_FILES);
	allow_reading(ruleset, view, "/proc");
	/* In a container, the first of these is a link to the second. */
	if (broker_duties(sandbox, job->rights) & BROKER_PTYS) {
		allow(ruleset, "/dev/ptmx", FS_OF_FILES);
		allow(ruleset, "/dev/pts/ptmx", FS_OF_FILES);
	}
	if (sandbox_grants_shared_memory(sandbox, job->rights))
		allow(ruleset, "/dev/shm", FS_WRITING);
}

static void allow_inside_mounts(const struct ruleset *ruleset, const struct sandbox *sandbox,
				const struct sandbox_job *job)
{
	allow(ruleset, "/", FS_READING);
	allow(ruleset, "/dev", FS_WRITING | FS_IOCTL_DEV);
	if (job->temp && job->rights & RIGHT_WRITE)
		allow(ruleset, sandbox_temp_path(sandbox, job), FS_WRITING);
}

int sandbox_enter_landlock(const struct sandbox *sandbox, const struct sandbox_job *job,
			   const struct sandbox_view *view, struct error *why)
{
	int abi = sandbox->landlock_abi;
	bool brokers_tcp = broker_duties(sandbox, job->rights) & BROKER_SOCKETS;
	struct ruleset ruleset = {
		.handled.files = FS_FIRST_ABI | FS_REFER | (abi >= ABI_TRUNCATE ? FS_TRUNCATE : 0) |
				 (abi >= ABI_DEVICE_IOCTL ? FS_IOCTL_DEV : 0) |
				 (abi >= ABI_UNIX_PATHS ? FS_RESOLVE_UNIX : 0),
		.handled.network = brokers_tcp && abi >= ABI_TCP ? NET_BIND_AND_CONNECT_TCP : 0,
		.handled.scopes = abi >= ABI_SCOPES ? SCOPE_SOCKETS_AND_SIGNALS : 0,
	};

	/* The first ABI forbids every rename between directories, which compilers need. */
	if (abi < ABI_RENAME && sandbox->tier == TIER_NAMESPACES)
		return 0;
	if (abi < ABI_RENAME)
		return error_set(why, FAULT_SANDBOX_UNAVAILABLE, "%s",
				 abi ? "Landlock is older than Linux 5.19" :
				       "the kernel offers no Landlock");
	AUTO_CLOSE int fd = (int)syscall(SYS_landlock_create_ruleset, &ruleset.handled,
					 sizeof ruleset.handled, 0);

	if ((ruleset.fd = fd) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot make Landlock rules");
	if (sandbox->tier == TIER_NAMESPACES)
		allow_inside_mounts(&ruleset, sandbox, job);
	else
		allow_outside_mounts(&ruleset, sandbox, job, view);
	for (size_t i = 0; i < view->count; i++)
		if (view->regions[i].access == ACCESS_WRITE)
			allow(&ruleset, view->regions[i].path, FS_WRITING);
	if (syscall(SYS_landlock_restrict_self, fd, 0) < 0)
		return error_sys(why, FAULT_SANDBOX_UNAVAILABLE, "cannot apply Landlock rules");
	return 0;
}
