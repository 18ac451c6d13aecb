#include "client/jobs.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/ci_log.h"
#include "base/interrupt.h"
#include "event/result.h"
#include "proc/sweep.h"

/* How long a cancelled job has to stop its commands and write its result. */
#define STOP_MS SWEEP_STOP_MS
#define STDERR_MAX (64 * KIB)
enum { WARNINGS_MAX = 100, STDERR_SLOT = EVENT_CHILD_FDS, FDS_PER_JOB };

struct job *jobs_start(struct jobs *jobs, const char *program, const struct strings *flags,
		       char *const *environment, const cJSON *input, struct error *why)
{
	if (jobs->are_stopped) {
		*why = jobs->stop_reason;
		return NULL;
	}
	AUTO_JOB struct job *job = xcalloc(1, sizeof *job);

	job->child.process = (struct child){ .environment = environment, .err = CHILD_PIPE };
	job->event = &job->child.output.current;
	if (event_child_start(&job->child, program, flags, why) < 0)
		return NULL;
	JSON_EACH(event, input)
		event_child_send(&job->child, event);
	event_child_end_input(&job->child);
	*PUSH(jobs->each, jobs->count) = job;
	return TAKE(job);
}

struct job *jobs_start_run(struct jobs *jobs, struct run_settings settings, const cJSON *input,
			   struct error *why)
{
	AUTO_STRINGS struct strings flags = { 0 };

	settings.timeout_ms = 0;
	run_settings_to_flags(&settings, 0, &flags);
	return jobs_start(jobs, "agent-run", &flags, environ, input, why);
}

void job_cancel(struct job *job, const struct error *reason)
{
	/* A second signal would kill the job before it has saved its work. */
	if (job->is_cancelled)
		return;
	job->is_cancelled = true;
	job->failure = *reason;
	child_signal(&job->child.process, SIGTERM);
}

void jobs_stop(struct jobs *jobs, const struct error *reason)
{
	if (jobs->are_stopped)
		return;
	jobs->are_stopped = true;
	jobs->stop_reason = *reason;
	jobs->kill_at = clock_ms() + STOP_MS;
	/* The interruption must not end the wait for the jobs' results. kill_at ends that wait. */
	interrupt_watch_output(-1);
	interrupt_linger(MINUTE_MS);
	for (size_t i = 0; i < jobs->count; i++)
		job_cancel(jobs->each[i], reason);
}

cJSON *job_wrap_event(const char *id, const cJSON *event)
{
	cJSON *wrapper = event_new("child");

	json_add_string(wrapper, "id", id);
	json_add_borrowed(wrapper, "event", event);
	return wrapper;
}

void jobs_relay(struct jobs *jobs, struct event_writer *output, const char *id, const cJSON *event)
{
	AUTO_JSON cJSON *wrapper = job_wrap_event(id, event);
	struct error why;

	if (!output->broken && event_write(output, id ? wrapper : event, &why) < 0)
		jobs_stop(jobs, &why);
}

/* Keeps the end of a job's stderr. Never waits. */
static void read_stderr(struct job *job)
{
	struct buf *text = &job->stderr_text;
	int *fd = &job->child.process.err_fd;

	if (poll(&(struct pollfd){ *fd, POLLIN }, 1, 0) <= 0)
		return;
	ssize_t got = read(*fd, buf_reserve(text, STDERR_MAX), STDERR_MAX);

	if (got == 0)
		close_fd(fd);
	buf_advance(text, (size_t)MAX(got, 0));
	if (text->length > STDERR_MAX)
		buf_drop_front(text, text->length - STDERR_MAX);
}

/* A program reports its failure on stderr, just before it writes a result with `reported_to`. That
 * line is dropped, since we report the failure ourselves. */
static void keep_result(struct job *job)
{
	struct buf *text = &job->stderr_text;

	json_release(&job->result);
	job->result = cJSON_Duplicate(job->event->json, true);
	read_stderr(job);
	if (!json_get(job->result, "reported_to") || text->length == 0)
		return;
	const char *newline = memrchr(text->data, '\n', text->length - 1);

	buf_truncate(text, newline ? (size_t)(newline + 1 - text->data) : 0);
}

/* Most jobs give the same warnings, so each line is relayed once. */
static void relay_stderr(struct jobs *jobs, struct job *job)
{
	AUTO_BUF struct buf out = { 0 };

	for (char *rest = job->stderr_text.data, *line; (line = strsep(&rest, "\n"));) {
		if (!*line || strings_contain(&jobs->warnings, line))
			continue;
		if (jobs->warnings.count < WARNINGS_MAX)
			strings_add(&jobs->warnings, line);
		buf_printf(&out, "%s\n", line);
	}
	log_write(buf_text(&out), out.length);
}

static void fail(struct job *job, const struct error *failure)
{
	job->has_failed = true;
	job->failure = *failure;
}

static void check_exit(struct job *job)
{
	const cJSON *error = json_get(job->result, "error");
	struct error why;

	if (job->has_failed || (job->wait_status == 0 && !error))
		return;
	if (error)
		result_error(job->result, &why);
	else
		error_set(&why, FAULT_INCOMPLETE_STREAM, "its process %s, and left no result",
			  child_ending(job->wait_status).text);
	if (job->is_cancelled && (!error || error_is_interruption(&why)))
		why = job->failure;
	fail(job, &why);
}

static void finish(struct jobs *jobs, size_t position)
{
	struct job *job = jobs->each[position];
	int err = TAKE_FD(job->child.process.err_fd);

	job->wait_status = event_child_stop(&job->child, STOP_MS);
	/* stderr stays open until the job is gone, so that its last lines are not lost. */
	job->child.process.err_fd = err;
	read_stderr(job);
	close_fd(&job->child.process.err_fd);
	if (!jobs->holds_stderr)
		relay_stderr(jobs, job);
	check_exit(job);
	job->has_ended = true;
	jobs->each[position] = jobs->each[--jobs->count];
}

static struct job *read_event(struct jobs *jobs, size_t position)
{
	struct job *job = jobs->each[position];
	struct error why;
	int got = job->has_failed ? 0 : event_child_read(&job->child, NEVER, &why);

	if (got < 0)
		fail(job, job->is_cancelled ? &job->failure : &why);
	if (got <= 0)
		finish(jobs, position);
	else if (event_is(job->event, "result"))
		keep_result(job);
	return job;
}

static void poll_jobs(struct jobs *jobs)
{
	AUTO_FREE struct pollfd *fds = xcalloc(jobs->count * FDS_PER_JOB, sizeof *fds);
	int64_t deadline = jobs->are_stopped ? MAX(jobs->kill_at, clock_ms() + 10) : NEVER;
	struct error why;

	for (size_t i = 0; i < jobs->count; i++) {
		const struct event_child *child = &jobs->each[i]->child;

		event_child_poll(child, fds + i * FDS_PER_JOB);
		fds[i * FDS_PER_JOB + STDERR_SLOT] =
			(struct pollfd){ child->process.err_fd, POLLIN };
	}
	if (interrupt_poll(fds, jobs->count * FDS_PER_JOB, deadline, &why) < 0) {
		/* Jobs that were stopped already cannot be waited for any longer. */
		for (size_t i = 0; jobs->are_stopped && i < jobs->count; i++)
			jobs->each[i]->has_failed = true;
		jobs_stop(jobs, &why);
		return;
	}
	for (size_t i = 0; i < jobs->count; i++) {
		event_child_pump(&jobs->each[i]->child, fds + i * FDS_PER_JOB);
		if (fds[i * FDS_PER_JOB + STDERR_SLOT].revents)
			read_stderr(jobs->each[i]);
	}
}

struct job *jobs_next(struct jobs *jobs)
{
	struct error why;

	for (;;) {
		if (!jobs->are_stopped && interrupt_check(&why) < 0)
			jobs_stop(jobs, &why);
		/* The jobs take turns, so that one with much output does not starve the others. */
		for (size_t tried = 0; tried < jobs->count; tried++) {
			size_t position = jobs->next++ % jobs->count;
			struct job *job = jobs->each[position];

			if (job->has_failed || event_child_ready(&job->child))
				return read_event(jobs, position);
			if (jobs->are_stopped && clock_ms() >= jobs->kill_at)
				child_signal(&job->child.process, SIGKILL);
		}
		poll_jobs(jobs);
	}
}

void job_release(struct job **job)
{
	if (!*job)
		return;
	event_child_stop(&(*job)->child, 0);
	json_release(&(*job)->result);
	buf_release(&(*job)->stderr_text);
	free(TAKE(*job));
}

void jobs_release(struct jobs *jobs)
{
	free(jobs->each);
	strings_release(&jobs->warnings);
}
