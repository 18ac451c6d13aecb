#include "session/siblings.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "proc/procfs.h"

#define END_MS (30 * SECOND_MS)
#define PARENT_EXIT_MS 100

void siblings_release(struct siblings *siblings)
{
	for (size_t i = 0; i < siblings->count; i++)
		close_fd(&siblings->items[i].pidfd);
	free(siblings->items);
}

static void add_children_of(struct siblings *siblings, pid_t parent)
{
	struct proc_file children = procfs_children(parent);
	char *rest = children.text;

	for (pid_t pid; (pid = (pid_t)strtol(rest, &rest, 10)) > 0;) {
		bool is_known = pid == getpid();

		for (size_t i = 0; i < siblings->count; i++)
			is_known |= siblings->items[i].pid == pid;
		int pidfd = is_known ? -1 : (int)syscall(SYS_pidfd_open, pid, 0);

		if (pidfd >= 0)
			*PUSH(siblings->items, siblings->count) = (struct sibling){ pid, pidfd };
	}
}

static bool ends_by(const struct sibling *process, int64_t deadline)
{
	return poll(&(struct pollfd){ process->pidfd, POLLIN }, 1,
		    (int)MAX(deadline - clock_ms(), 0)) > 0;
}

void siblings_update(struct siblings *siblings)
{
	for (size_t i = siblings->count; i-- > 0;)
		if (ends_by(&siblings->items[i], 0)) {
			close(siblings->items[i].pidfd);
			siblings->items[i] = siblings->items[--siblings->count];
		}
	if (getppid() == siblings->parent)
		add_children_of(siblings, siblings->parent);
}

void siblings_wait(struct siblings *siblings)
{
	int64_t deadline = clock_ms() + END_MS;

	/* A parent that still lives has given up on the snapshot, and may need its tools. */
	for (int64_t until = clock_ms() + PARENT_EXIT_MS; getppid() == siblings->parent;
	     poll(NULL, 0, 1))
		if (clock_ms() > until)
			return;
	for (size_t i = 0; i < siblings->count; i++)
		if (!ends_by(&siblings->items[i], 0))
			add_children_of(siblings, siblings->items[i].pid);
	for (size_t i = 0; i < siblings->count; i++)
		ends_by(&siblings->items[i], deadline);
}
