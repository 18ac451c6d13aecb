/* The limits of our cgroup and of those above it, in version 1 or 2. INT64_MAX is no limit. */
#pragma once

#include <stdint.h>

int64_t cgroup_memory_max(void);
int64_t cgroup_tasks_max(void);
