/* Reading what /proc says of a process. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buf.h"

struct proc_file {
	char text[4 * KIB];
};

/* The start of /proc/PID/NAME. It is empty if the process has gone, or is hidden from us. */
struct proc_file procfs_read(pid_t pid, const char *name);
/* The first few hundred children of its main thread, as numbers with spaces between them. */
struct proc_file procfs_children(pid_t pid);
/* The number after a label such as "\nPPid:", or 0. */
int64_t procfs_field(const struct proc_file *file, const char *label);
