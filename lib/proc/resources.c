#include "proc/resources.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/size.h"
#include "base/text.h"
#include "proc/cgroup.h"
#include "proc/procfs.h"

enum {
	INTERVAL_MIN_MS = 20,
	COST_RATIO = 5, /* a pause lasts this many times the processor time of the last check */
	OOM_SCORE_STEP = 500, /* as if each process held half of the memory more than it does */
	OOM_SCORE_MAX = 1000,
};
#define BYTES_PER_MS ((int64_t)(4 * MIB)) /* how fast commands may fill memory or a disk */
#define DISK_RESERVE ((int64_t)(1024 * MIB))

struct watched_disk {
	char *path;
	dev_t device;
	int64_t reserve, available;
};

/* No process becomes our descendant later, so the others are read only once. */
struct known_process {
	pid_t pid, parent;
	ino_t inode; /* of its directory in /proc, which differs once the ID is reused */
	enum { PROCESS_NEW, PROCESS_OURS, PROCESS_FOREIGN } kind;
};

struct usage {
	int64_t tasks, memory;
	bool has_commands; /* more than a worker that waits for its next call */
};

/* Processes. */

static int compare_pids(const void *first, const void *second)
{
	const struct known_process *a = first, *b = second;

	return (a->pid > b->pid) - (a->pid < b->pid);
}

static struct known_process *find_process(const struct resource_limits *limits, pid_t pid)
{
	const struct known_process key = { pid };

	return limits->known ?
		       bsearch(&key, limits->known, limits->known_count, sizeof key, compare_pids) :
		       NULL;
}

/* A process whose parent has just gone stays new, and is read again at the next check. */
static void classify(const struct resource_limits *limits, struct known_process *process,
		     pid_t self)
{
	if (process->kind != PROCESS_NEW)
		return;
	struct known_process *parent = find_process(limits, process->parent);

	/* Set first, since IDs that were reused while we read them could form a cycle. */
	process->kind = process->parent == self ? PROCESS_OURS : PROCESS_FOREIGN;
	if (process->parent == self || process->parent <= 1)
		return;
	if (parent)
		classify(limits, parent, self);
	process->kind = parent ? parent->kind : PROCESS_NEW;
}

static void list_processes(struct resource_limits *limits)
{
	DIR *proc = opendir("/proc");
	struct known_process *list = NULL;
	size_t count = 0;

	/* The kernel lists them in the order of their IDs. */
	for (const struct dirent *entry; proc && (entry = readdir(proc));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
		const struct known_process *known = find_process(limits, pid);

		if (known && known->inode == entry->d_ino && known->kind != PROCESS_NEW) {
			*PUSH(list, count) = *known;
		} else if (pid > 0) {
			struct proc_file status = procfs_read(pid, "status");

			*PUSH(list, count) = (struct known_process){
				pid, (pid_t)procfs_field(&status, "\nPPid:"), entry->d_ino
			};
		}
	}
	if (proc)
		closedir(proc);
	free(limits->known);
	limits->known = list;
	limits->known_count = count;
	pid_t self = getpid();

	for (size_t i = 0; i < count; i++)
		classify(limits, &list[i], self);
}

/* Pages of files do not count, since the kernel can drop them. Only the exact way counts a shared
 * page once, and it takes milliseconds for each GiB. */
static struct usage measure(const struct resource_limits *limits, bool is_exact)
{
	struct proc_file own = procfs_read(getpid(), "status");
	struct usage usage = { 0 };

	for (size_t i = 0; i < limits->known_count; i++) {
		pid_t pid = limits->known[i].pid;

		if (limits->known[i].kind != PROCESS_OURS)
			continue;
		struct proc_file status = procfs_read(pid, "status");
		struct proc_file pages = is_exact ? procfs_read(pid, "smaps_rollup") : status;
		int64_t kib = strstr(pages.text, "\nPss_Anon:") ?
				      procfs_field(&pages, "\nPss_Anon:") +
					      procfs_field(&pages, "\nPss_Shmem:") +
					      procfs_field(&pages, "\nSwapPss:") :
				      procfs_field(&status, "\nRssAnon:") +
					      procfs_field(&status, "\nRssShmem:") +
					      procfs_field(&status, "\nVmSwap:");

		/* A worker is a fork of ours, and so has our code. */
		usage.has_commands |= usage.tasks > 0 || procfs_field(&status, "\nVmExe:") !=
								 procfs_field(&own, "\nVmExe:");
		usage.tasks += procfs_field(&status, "\nThreads:");
		usage.memory += kib * (int64_t)KIB;
	}
	return usage;
}

/* Disks. */

/* On a disk that is nearly full already, commands may still use half of what is left. Returns
 * whether the free space is below the reserve and falling, whoever the writer is. */
static bool disk_is_filling(struct watched_disk *disk, bool has_commands)
{
	struct statvfs status;
	int64_t before = disk->available;

	if (statvfs(disk->path, &status) < 0)
		return false;
	disk->available = (int64_t)(status.f_bavail * status.f_frsize);
	if (!has_commands)
		disk->reserve = MIN(MIN(DISK_RESERVE, disk->available / 2),
				    (int64_t)(status.f_blocks * status.f_frsize / 10));
	return disk->available < disk->reserve && disk->available < before;
}

void resources_watch_disk(struct resource_limits *limits, const char *path)
{
	struct stat status;

	if (stat(path, &status) < 0)
		return;
	for (size_t i = 0; i < limits->disk_count; i++)
		if (limits->disks[i].device == status.st_dev)
			return;
	struct watched_disk *disk = PUSH(limits->disks, limits->disk_count);

	*disk = (struct watched_disk){ xstrdup(path), status.st_dev };
	disk_is_filling(disk, false);
}

/* Checking. */

/* The run itself, and the rest of the machine or container, need some of each. */
static void choose_defaults(struct resource_limits *limits)
{
	int64_t machine = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	struct rlimit user = { RLIM_INFINITY };

	if (!limits->memory)
		limits->memory = MIN(machine / 4 * 3, cgroup_memory_max() / 10 * 9);
	getrlimit(RLIMIT_NPROC, &user);
	limits->tasks = MIN((int64_t)MIN(user.rlim_cur, (rlim_t)RESOURCES_TASKS_MAX),
			    cgroup_tasks_max() / 10 * 9);
}

static int64_t processor_us(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

#define REACHED(...) (snprintf(reached.text, sizeof reached.text, __VA_ARGS__), reached)

struct limit_reached resources_check(struct resource_limits *limits)
{
	struct limit_reached reached = { "" };
	int64_t began = processor_us();

	if (!limits->tasks)
		choose_defaults(limits);
	list_processes(limits);
	struct usage usage = measure(limits, false);

	if (!limits->is_memory_only && usage.tasks > limits->tasks)
		return REACHED("at the limit of %d processes and threads", (int)limits->tasks);
	if (usage.memory > limits->memory)
		usage = measure(limits, true);
	int64_t room = limits->memory - usage.memory;

	/* It takes two checks, since a child of vfork shows its parent's memory for a moment. */
	if (room < 0 && limits->was_over_memory)
		return REACHED("at the memory limit of %s, which the user sets with --max-memory",
			       size_format(limits->memory).text);
	limits->was_over_memory = room < 0;
	for (size_t i = 0; i < limits->disk_count; i++) {
		struct watched_disk *disk = &limits->disks[i];

		if (disk_is_filling(disk, usage.has_commands))
			return REACHED(
				"at the disk limit: the disk that holds %.100s must keep %s free",
				disk->path, size_format(disk->reserve).text);
		room = MIN(room, disk->available - disk->reserve);
	}
	int64_t least = usage.has_commands ? INTERVAL_MIN_MS : RESOURCES_INTERVAL_MS / 2;
	int64_t cost = limits->was_over_memory ? 0 : (processor_us() - began) * COST_RATIO / 1000;

	limits->check_at =
		clock_ms() + MAX(MIN(room / BYTES_PER_MS, RESOURCES_INTERVAL_MS), MAX(cost, least));
	return reached;
}

void resources_raise_oom_score(void)
{
	AUTO_CLOSE int fd = open("/proc/self/oom_score_adj", O_RDWR | O_CLOEXEC);
	char score[16] = "";

	if (fd >= 0 && pread(fd, score, sizeof score - 1, 0) > 0)
		dprintf(fd, "%ld", MIN(strtol(score, NULL, 10) + OOM_SCORE_STEP, OOM_SCORE_MAX));
}
