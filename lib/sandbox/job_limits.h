/* The limits on memory, processes and disk space that a job's supervisor enforces. */
#pragma once

#include "proc/resources.h"
#include "sandbox/internal.h"

/* In the supervisor, once it has the job's mounts. NULL for a job that has none. */
struct resource_limits *sandbox_start_limits(const struct sandbox *sandbox,
					     const struct sandbox_job *job,
					     const struct sandbox_view *view);
