#include "tools/jobs.h"

#include <stdlib.h>

#include "base/text.h"
#include "proc/procfs.h"

/* A supervisor and a worker have names that start with "agent-". Any other process is a job. */
static bool has_job_below(pid_t parent)
{
	struct proc_file children = procfs_children(parent);
	char *rest = children.text;

	for (pid_t child; (child = (pid_t)strtol(rest, &rest, 10)) > 0;) {
		/* "PID (NAME) STATE ..." */
		struct proc_file line = procfs_read(child, "stat");
		const char *name_end = strrchr(line.text, ')');

		if (name_end && !text_after(name_end, ") Z") &&
		    (!strstr(line.text, " (agent-") || has_job_below(child)))
			return true;
	}
	return false;
}

bool jobs_are_running(const struct worker *worker)
{
	return worker->process.supervisor && has_job_below(worker->process.supervisor);
}
