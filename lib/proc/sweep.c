#include "proc/sweep.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

struct process_ids {
	pid_t pid, parent, group, session;
	bool is_zombie;
};

static bool next_process(DIR *proc, struct process_ids *found)
{
	for (const struct dirent *entry; proc && (entry = readdir(proc));) {
		found->pid = (pid_t)strtol(entry->d_name, NULL, 10);
		if (found->pid <= 0)
			continue;
		AUTO_FREE char *path = xasprintf("%d/stat", found->pid);
		AUTO_CLOSE int fd = openat(dirfd(proc), path, O_RDONLY | O_CLOEXEC);
		char line[256] = "";
		/* "PID (NAME) STATE PARENT GROUP SESSION", and the name may hold anything. */
		char *at =
			fd >= 0 && read(fd, line, sizeof line - 1) > 0 ? strrchr(line, ')') : NULL;

		if (!at)
			continue;
		found->is_zombie = at[strlen(") ")] == 'Z';
		found->parent = (pid_t)strtol(at + strlen(") S"), &at, 10);
		found->group = (pid_t)strtol(at, &at, 10);
		found->session = (pid_t)strtol(at, &at, 10);
		if (found->group > 1)
			return true;
	}
	return false;
}

static void close_dir(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

void sweep_session(pid_t session)
{
	AUTO(close_dir) DIR *proc = opendir("/proc");

	kill(-session, SIGKILL);
	for (struct process_ids process; next_process(proc, &process);)
		if (process.session == session)
			kill(-process.group, SIGKILL);
}

struct process_list {
	struct process_ids *items;
	size_t count;
};

static void process_list_release(struct process_list *list)
{
	free(list->items);
}

#define AUTO_PROCESS_LIST AUTO(process_list_release)

/* With session 0, every process. */
static struct process_list list_session(pid_t session)
{
	AUTO(close_dir) DIR *proc = opendir("/proc");
	struct process_list list = { 0 };

	for (struct process_ids process; next_process(proc, &process);)
		if (!session || process.session == session)
			*PUSH(list.items, list.count) = process;
	return list;
}

static struct process_list list_descendants(void)
{
	struct process_list list = list_session(0);
	size_t found = 0;

	/* The descendants move to the front, where each in turn is searched for as a parent. */
	for (size_t turn = 0; turn <= found; turn++) {
		pid_t parent = turn ? list.items[turn - 1].pid : getpid();

		for (size_t i = found; i < list.count; i++) {
			struct process_ids process = list.items[i];

			if (process.parent != parent)
				continue;
			list.items[i] = list.items[found];
			list.items[found++] = process;
		}
	}
	list.count = found;
	return list;
}

static void terminate(pid_t target)
{
	kill(target, SIGTERM);
	kill(target, SIGCONT);
}

/* By group, which a fork cannot outrun, and once each, as many programs give up their clean-up at
 * a second signal. The `skipped` group is left to the caller. */
static void terminate_groups(const struct process_list *list, pid_t skipped)
{
	for (size_t i = 0; i < list->count; i++) {
		size_t first = 0;

		while (list->items[first].group != list->items[i].group)
			first++;
		if (first == i && list->items[i].group != skipped)
			terminate(-list->items[i].group);
	}
}

static bool any_is_running(const struct process_list *list, pid_t spared)
{
	for (size_t i = 0; i < list->count; i++)
		if (!list->items[i].is_zombie && list->items[i].pid != spared)
			return true;
	return false;
}

void sweep_terminate_session(pid_t session)
{
	AUTO_PROCESS_LIST struct process_list list = list_session(session);

	terminate(-session);
	terminate_groups(&list, session);
}

bool sweep_session_is_running(pid_t session)
{
	AUTO_PROCESS_LIST struct process_list list = list_session(session);

	return any_is_running(&list, 0);
}

void sweep_terminate_descendants(pid_t spared)
{
	AUTO_PROCESS_LIST struct process_list list = list_descendants();

	terminate_groups(&list, spared);
	for (size_t i = 0; i < list.count; i++)
		if (list.items[i].group == spared && list.items[i].pid != spared)
			terminate(list.items[i].pid);
}

bool sweep_descendants_are_running(pid_t spared)
{
	/* One listing misses a process that forks and exits, or is orphaned, while it is made. */
	for (int attempt = 0; attempt < 2; attempt++) {
		AUTO_PROCESS_LIST struct process_list list = list_descendants();

		if (any_is_running(&list, spared))
			return true;
	}
	return false;
}

static size_t sweep_generation(void)
{
	AUTO(close_dir) DIR *proc = opendir("/proc");
	AUTO_FREE pid_t *killed = NULL;
	pid_t self = getpid(), session = getsid(0);
	size_t count = 0;

	for (struct process_ids process; next_process(proc, &process);) {
		if (process.parent != self || process.session == session)
			continue;
		kill(-process.group, SIGKILL);
		if (kill(process.pid, SIGKILL) == 0)
			*PUSH(killed, count) = process.pid;
	}
	for (size_t i = 0; i < count; i++)
		TEMP_FAILURE_RETRY(waitpid(killed[i], NULL, __WALL));
	return count;
}

void sweep_orphans(void)
{
	siginfo_t unused;

	while (waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) == 0 && sweep_generation())
		;
}
