#include "proc/cgroup.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"

#define CGROUPS "/sys/fs/cgroup"

static int64_t read_limit(const char *dir, const char *name)
{
	AUTO_FREE char *path = path_join(dir, name);
	AUTO_BUF struct buf text = { 0 };

	if (file_read(path, &text, KIB, &(struct error){ 0 }) < 0)
		return INT64_MAX;
	return strtoll(buf_text(&text), NULL, 10) ?: INT64_MAX; /* "max" reads as 0 */
}

/* The controller is "" for version 2. A container may have only its own group mounted, under a
 * shorter path than /proc gives, and the way up finds that too. */
static int64_t lowest_limit(const char *controller, const char *name)
{
	AUTO_FREE char *label = xasprintf(":%s:", controller);
	AUTO_BUF struct buf groups = { 0 };
	int64_t lowest = INT64_MAX;

	file_read("/proc/self/cgroup", &groups, MIB, &(struct error){ 0 });
	const char *group = text_after(strstr(buf_text(&groups), label) ?: "", label) ?: "";
	AUTO_FREE char *dir =
		xasprintf(CGROUPS "/%s%.*s", controller, (int)strcspn(group, "\n"), group);

	for (; text_after(dir, CGROUPS "/"); *strrchr(dir, '/') = '\0') {
		int64_t limit = read_limit(dir, name);

		lowest = MIN(lowest, limit);
	}
	return lowest;
}

int64_t cgroup_memory_max(void)
{
	return MIN(lowest_limit("", "memory.max"), lowest_limit("memory", "memory.limit_in_bytes"));
}

int64_t cgroup_tasks_max(void)
{
	return MIN(lowest_limit("", "pids.max"), lowest_limit("pids", "pids.max"));
}
