#include "tools/jobs.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"

/* Empty if the process has gone. */
static void read_proc(pid_t pid, const char *name, struct buf *text)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/%s", pid, pid, name);

	file_read(path, text, MIB, &(struct error){ 0 });
}

/* A supervisor and a worker have names that start with "agent-". Any other process is a job. */
static bool has_job_below(pid_t parent)
{
	AUTO_BUF struct buf children = { 0 };
	char *at;

	read_proc(parent, "children", &children);
	for (pid_t child = (pid_t)strtol(buf_text(&children), &at, 10); child > 0;
	     child = (pid_t)strtol(at, &at, 10)) {
		AUTO_BUF struct buf line = { 0 };

		/* "PID (NAME) STATE ..." */
		read_proc(child, "stat", &line);
		const char *name_end = strrchr(buf_text(&line), ')');

		if (name_end && !text_after(name_end, ") Z") &&
		    (!strstr(line.data, " (agent-") || has_job_below(child)))
			return true;
	}
	return false;
}

bool jobs_are_running(const struct worker *worker)
{
	return worker->process.supervisor && has_job_below(worker->process.supervisor);
}
