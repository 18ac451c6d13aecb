/* run_command: a shell line, with its output and how it ended. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "common/target.h"
#include "proc/sweep.h"

/* The kernel's limit for one argument. */
#define COMMAND_MAX (128 * KIB - 1)
#define LOG_MAX (256 * MIB)
#define READ_SIZE (64 * KIB)
/* For what writes on behalf of a shell that has ended, such as >(tee log), to finish. */
#define LINGER_MS 50

struct shell_run {
	struct tool *tool;
	struct child shell;
	bool mid_line; /* the output so far does not end in a newline */
};

/* A process that goes on after its call has returned. It ends with the worker, unless the user
 * gave --keep-jobs: then the worker lives until the last of these has closed its pipe. */
struct background_job {
	pid_t shell; /* 0 once it is reaped */
	int pipe, log;
};

static void *copy_to_log(void *argument)
{
	AUTO_FREE struct background_job *job = argument;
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

static int create_job_file(int number, const char *suffix)
{
	AUTO_FREE char *path = xasprintf("%s/job-%d.%s", getenv("TMPDIR"), number, suffix);

	return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

/* Takes over the shell's pipe, and copies it to $TMPDIR/job-N.log from now on. Unless the shell has
 * ended, the log's last line will say how it did. Returns N, or -1. */
static int job_adopt(struct child *shell, bool has_ended, struct error *why)
{
	static int number;
	AUTO_CLOSE int pid_file = -1;
	AUTO_CLOSE int log = -1;
	pthread_t thread;

	/* An earlier worker may have used some numbers. */
	do
		close_fd(&pid_file);
	while (((pid_file = create_job_file(++number, "pid")) < 0 ||
		(log = create_job_file(number, "log")) < 0) &&
	       errno == EEXIST);
	if (log < 0 || dprintf(pid_file, "%d\n", shell->pid) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot keep a job's log in $TMPDIR");
	struct background_job *job = xmalloc(sizeof *job);

	*job = (struct background_job){ has_ended ? 0 : shell->pid, shell->out_fd, log };
	if ((errno = pthread_create(&thread, NULL, copy_to_log, job))) {
		free(job);
		return error_sys(why, FAULT_INTERNAL_ERROR, "cannot follow a job");
	}
	pthread_detach(thread);
	shell->out_fd = log = -1;
	return number;
}

static int find_workdir(struct target *dir, const struct tool *tool, struct error *why)
{
	if (target_from_argument(dir, tool, "workdir", why) < 0)
		return -1;
	AUTO_FREE char *inside = xasprintf("%s/.", dir->path);

	if (access(inside, X_OK) == 0)
		return 0;
	error_sys(why, FAULT_BAD_INPUT, "not run: cannot enter the workdir %.700s", dir->name);
	if (errno == ENOENT)
		target_hint_lookalike(dir);
	return -1;
}

static int start_shell(struct shell_run *run, const char *command, struct error *why)
{
	AUTO_TARGET struct target dir = { 0 };

	if (!command)
		return error_set(why, FAULT_BAD_INPUT, "`command` must be a string");
	if (json_has_nul(command))
		return error_set(why, FAULT_BAD_INPUT, "a command cannot hold a NUL character");
	if (strlen(command) > COMMAND_MAX)
		return error_set(
			why, FAULT_BAD_INPUT,
			"the command is longer than 128 KiB; write it to a file, and run that");
	if (*json_get_string_or(run->tool->arguments, "workdir", "") &&
	    find_workdir(&dir, run->tool, why) < 0)
		return -1;
	return tool_start_shell(&run->shell, command, dir.path, CHILD_NULL, why);
}

/* Returns how much it passed on, and closes the pipe at its end. */
static size_t relay(struct shell_run *run)
{
	static char bytes[READ_SIZE]; /* on the stack, every page of it would be touched */
	ssize_t got = TEMP_FAILURE_RETRY(read(run->shell.out_fd, bytes, sizeof bytes));

	if (got <= 0) {
		close_fd(&run->shell.out_fd);
		return 0;
	}
	run->tool->call->write(run->tool->call, bytes, (size_t)got);
	run->mid_line = bytes[got - 1] != '\n';
	return (size_t)got;
}

/* Passes output on until `ended` is readable, which returns true, or until the deadline.
 * If `ended` is -1, it waits for the end of the output instead. */
static bool relay_until(struct shell_run *run, int ended, int64_t deadline)
{
	while (ended >= 0 || run->shell.out_fd >= 0) {
		struct pollfd fds[] = { { run->shell.out_fd, POLLIN }, { ended, POLLIN } };
		int64_t left = deadline - clock_ms();

		if (left <= 0)
			return false;
		poll(fds, COUNT_OF(fds), (int)MIN(left, HOUR_MS));
		if (fds[1].revents)
			break;
		if (fds[0].revents)
			relay(run);
	}
	return true;
}

/* All that the shell itself wrote is passed on, however slow the machine. */
static void relay_rest(struct shell_run *run)
{
	int waiting = 0;

	if (run->shell.out_fd >= 0)
		ioctl(run->shell.out_fd, FIONREAD, &waiting);
	while (waiting > 0 && run->shell.out_fd >= 0)
		waiting -= (int)relay(run);
	relay_until(run, -1, clock_ms() + LINGER_MS);
}

static int move_to_background(struct shell_run *run, bool has_ended, struct error *why)
{
	int number = job_adopt(&run->shell, has_ended, why);

	if (number < 0) {
		sweep_session(run->shell.pid);
		close_fd(&run->shell.out_fd);
		return -1;
	}
	tool_note(run->tool,
		  "%s in the background; output goes to $TMPDIR/job-%d.log; "
		  "stop it with: kill -- -$(cat $TMPDIR/job-%d.pid)",
		  has_ended ? "something still runs" : "running", number, number);
	return 0;
}

/* Output is still passed on, since a command may print as it cleans up. */
static void terminate(struct shell_run *run, int ended)
{
	int64_t deadline = clock_ms() + SWEEP_GRACE_MS;

	sweep_terminate_session(run->shell.pid);
	relay_until(run, ended, deadline);
	while (clock_ms() < deadline && sweep_session_is_running(run->shell.pid))
		if (relay_until(run, -1, clock_ms() + SWEEP_POLL_MS))
			poll(NULL, 0, SWEEP_POLL_MS);
	sweep_session(run->shell.pid);
}

/* Returns whether the command succeeded. */
static bool follow(struct shell_run *run, int64_t timeout)
{
	AUTO_CLOSE int ended = (int)syscall(SYS_pidfd_open, run->shell.pid, 0);
	bool in_time = relay_until(run, ended, clock_ms() + timeout);
	int status = 0;
	struct error why;

	if (!in_time)
		terminate(run, ended);
	pid_t reaped = (pid_t)TEMP_FAILURE_RETRY(waitpid(run->shell.pid, &status, 0));

	relay_rest(run);
	if (run->shell.out_fd >= 0 && move_to_background(run, true, &why) < 0)
		tool_note(run->tool, "what it left running was stopped: %s", why.text);
	if (!in_time)
		tool_note(
			run->tool,
			"timed out after %s, and was killed; the user's --tool-timeout is the most "
			"that a command gets, and what never ends needs `background`",
			duration_format(timeout).text);
	else if (status != 0)
		tool_note(run->tool, "%s", child_ending(status).text);
	return in_time && reaped > 0 && status == 0;
}

static bool run_command(struct shell_run *run)
{
	const cJSON *arguments = run->tool->arguments;
	/* The host sets it in every call, within the user's limit. */
	double seconds = json_double(json_get(arguments, "timeout"), 0);
	struct error why;

	if (start_shell(run, json_get_string(arguments, "command"), &why) == 0) {
		if (!json_get_bool(arguments, "background"))
			return follow(run, MAX((int64_t)(seconds * SECOND_MS), 1));
		if (move_to_background(run, false, &why) == 0)
			return true;
	}
	tool_note(run->tool, "%s", why.text);
	return false;
}

/* Not TOOL_PLUGIN: here the output streams, and the exit status follows it. */
static int serve(struct agent_call *call)
{
	struct error why;
	AUTO_JSON cJSON *arguments =
		json_parse(call->arguments, strlen(call->arguments), JSON_STRICT, &why);
	struct tool tool = { .call = call, .arguments = arguments };
	struct shell_run run = { .tool = &tool };
	bool succeeded = run_command(&run);

	if (run.mid_line && tool.reply.length > 0)
		call->write(call, "\n", 1);
	call->write(call, buf_text(&tool.reply), tool.reply.length);
	buf_release(&tool.reply);
	return !succeeded;
}

const struct agent_plugin agent_plugin = { sizeof agent_plugin, AGENT_PLUGIN_ABI, serve };
