/*
 * Bounds on what a supervisor's descendants use together. They are measured several times a second,
 * and so can be passed for that long. The kernel's own limits will not do: a cgroup needs rights
 * that we seldom have, RLIMIT_AS breaks the JVM and the sanitizers, and root ignores RLIMIT_NPROC.
 */
#pragma once

#include <stdint.h>

#include "base/buf.h"

#define RESOURCES_TASKS_MAX 4096
#define RESOURCES_INTERVAL_MS 200

/* Empty, or a phrase that follows "stopped", such as "at the memory limit of 2G". */
struct limit_reached {
	char text[192];
};

/* Starts as { 0 }. It lasts as long as the supervisor does, and is never released. */
struct resource_limits {
	int64_t memory; /* 0 for most of what the machine, or our cgroup, has */
	bool is_memory_only;

	int64_t tasks; /* 0 until the first check */
	struct watched_disk *disks;
	size_t disk_count;
	struct known_process *known; /* by process ID */
	size_t known_count;
	bool was_over_memory;
	int64_t check_at; /* when resources_check is next due */
};

/* Keeps commands from filling the file system that holds this path. */
void resources_watch_disk(struct resource_limits *limits, const char *path);
/* Measures our descendants, and sets check_at. */
struct limit_reached resources_check(struct resource_limits *limits);

/* Makes the kernel, when it has no memory left, kill our future descendants before the run. */
void resources_raise_oom_score(void);
