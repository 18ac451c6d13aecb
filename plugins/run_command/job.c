#include "job.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buf.h"

#define LOG_MAX (256 * MIB)

struct job {
	pid_t shell; /* 0 once it is reaped */
	int pipe, log;
};

static void *keep_log(void *argument)
{
	AUTO_FREE struct job *job = argument;
	char bytes[16 * KIB];
	size_t kept = 0;
	int status;

	/* Reading goes on past the limit, so that the job neither blocks nor gets SIGPIPE. */
	for (ssize_t got; (got = TEMP_FAILURE_RETRY(read(job->pipe, bytes, sizeof bytes))) > 0;) {
		if (kept >= LOG_MAX)
			continue;
		kept = write(job->log, bytes, (size_t)got) == got ? kept + (size_t)got : LOG_MAX;
		if (kept >= LOG_MAX)
			dprintf(job->log, "\n[the rest is not kept]\n");
	}
	if (job->shell && waitpid(job->shell, &status, 0) > 0)
		dprintf(job->log, "[the job %s]\n", child_ending(status).text);
	close(job->pipe);
	close(job->log);
	return NULL;
}

static int create(int number, const char *suffix)
{
	AUTO_FREE char *path = xasprintf("%s/job-%d.%s", getenv("TMPDIR"), number, suffix);

	return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

int job_adopt(struct child *shell, bool has_ended, struct error *why)
{
	static int number;
	AUTO_CLOSE int pid_file = -1;
	AUTO_CLOSE int log = -1;
	pthread_t thread;

	/* An earlier worker may have used some numbers. */
	do
		close_fd(&pid_file);
	while (((pid_file = create(++number, "pid")) < 0 || (log = create(number, "log")) < 0) &&
	       errno == EEXIST);
	if (log < 0 || dprintf(pid_file, "%d\n", shell->pid) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot keep a job's log in $TMPDIR");
	struct job *job = xmalloc(sizeof *job);

	*job = (struct job){ has_ended ? 0 : shell->pid, shell->out_fd, log };
	if ((errno = pthread_create(&thread, NULL, keep_log, job))) {
		free(job);
		return error_sys(why, FAULT_INTERNAL_ERROR, "cannot follow a job");
	}
	pthread_detach(thread);
	shell->out_fd = log = -1;
	return number;
}
