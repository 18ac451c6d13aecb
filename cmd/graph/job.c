#include "graph/job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "event/result.h"

/* How long a job has to stop its commands and say so. */
#define STOP_MS (3 * SECOND_MS)
#define ERRORS_MAX (64 * KIB)
enum { SAID_MAX = 100, FDS_PER_JOB = 3 };

void job_input_add(struct buf *input, const cJSON *event)
{
	json_write(input, event);
	buf_putc(input, '\n');
}

struct job *job_start(struct jobs *jobs, const struct strings *argv,
		      const struct strings *environment, struct buf *input, struct error *why)
{
	struct child child = { argv->items, environment ? environment->items : environ,
			       .in = CHILD_PIPE, .out = CHILD_PIPE, .err = CHILD_PIPE };

	if (jobs->are_stopped) {
		*why = jobs->stop_reason;
		return NULL;
	}
	if (child_start(&child, why) < 0)
		return NULL;
	struct job *job = xmalloc(sizeof *job);

	/* A filter forwards its input while it reads, so waiting for it to read would deadlock. */
	fcntl(child.in_fd, F_SETFL, O_NONBLOCK);
	fcntl(child.err_fd, F_SETFL, O_NONBLOCK);
	interrupt_linger(2 * STOP_MS);
	*job = (struct job){ .child = child,
			     .input = *input,
			     .output = EVENT_READER(child.out_fd, "its output") };
	*input = (struct buf){ 0 };
	*PUSH(jobs->each, jobs->count) = job;
	return job;
}

void job_cancel(struct job *job, const struct error *reason)
{
	/* A second signal would kill it before it has saved. */
	if (job->is_cancelled)
		return;
	job->is_cancelled = true;
	job->failure = *reason;
	if (!job->must_finish)
		kill(job->child.pid, SIGTERM);
}

/* Cancels them all, and has them killed if they are slow to end. */
static void jobs_stop(struct jobs *jobs, const struct error *reason)
{
	if (jobs->are_stopped)
		return;
	jobs->are_stopped = true;
	jobs->stop_reason = *reason;
	jobs->kill_at = clock_ms() + STOP_MS;
	interrupt_watch_output(-1);
	for (size_t i = 0; i < jobs->count; i++)
		job_cancel(jobs->each[i], reason);
}

void jobs_relay(struct jobs *jobs, struct event_writer *output, const char *id, const cJSON *event)
{
	AUTO_JSON cJSON *wrapper = event_new("child");
	struct error why;

	json_add_string(wrapper, "id", id);
	json_add_borrowed(wrapper, "event", event);
	if (!output->broken && event_write(output, id ? wrapper : event, &why) < 0)
		jobs_stop(jobs, &why);
}

static void feed(struct job *job)
{
	ssize_t written = write(job->child.in_fd, buf_text(&job->input) + job->sent,
				job->input.length - job->sent);

	if (written > 0)
		job->sent += (size_t)written;
	/* If it will not read, its result tells why. */
	if (job->sent == job->input.length || (written < 0 && errno == EPIPE)) {
		close_fd(&job->child.in_fd);
		buf_release(&job->input);
	}
}

static void gather_errors(struct job *job)
{
	ssize_t got = read(job->child.err_fd, buf_reserve(&job->errors, ERRORS_MAX), ERRORS_MAX);

	if (got == 0)
		close_fd(&job->child.err_fd);
	buf_advance(&job->errors, (size_t)MAX(got, 0));
	if (job->errors.length > ERRORS_MAX)
		buf_drop_front(&job->errors, job->errors.length - ERRORS_MAX);
}

/* Each warning once. The failure is left out, as it is ours to tell, with its milestone. */
static void pass_on_errors(struct jobs *jobs, struct job *job)
{
	AUTO_BUF struct buf failure = { 0 }, out = { 0 };
	const char *message = result_message(job->result);
	struct error ignored;

	gather_errors(job);
	text_append_visible(&failure, message, strlen(message), TEXT_ONE_LINE);
	for (char *rest = job->errors.data, *line; (line = strsep(&rest, "\n"));) {
		if (!*line || strings_contain(&jobs->said, line) ||
		    strstr(line, buf_text(&failure)))
			continue;
		if (jobs->said.count < SAID_MAX)
			strings_add(&jobs->said, line);
		buf_printf(&out, "%s\n", line);
	}
	io_write(STDERR_FILENO, out.data, out.length, &ignored);
}

static void fail(struct job *job, const struct error *failure)
{
	job->has_failed = true;
	job->failure = *failure;
}

static void judge_ending(struct job *job, int wait_status)
{
	const cJSON *error = json_get(job->result, "error");
	struct error why;

	if (job->has_failed || (wait_status == 0 && !error))
		return;
	if (error)
		result_error(job->result, &why);
	else
		error_set(&why, FAULT_INCOMPLETE_STREAM, "its process %s, and left no result",
			  child_ending(wait_status).text);
	if (job->is_cancelled && (!error || error_is_interruption(&why)))
		why = job->failure;
	fail(job, &why);
}

static struct job *end(struct jobs *jobs, size_t position)
{
	struct job *job = jobs->each[position];
	AUTO_CLOSE int errors = TAKE_FD(job->child.err_fd);
	int wait_status = child_finish(&job->child, STOP_MS);

	job->child.err_fd = errors;
	pass_on_errors(jobs, job);
	judge_ending(job, wait_status);
	job->has_ended = true;
	jobs->each[position] = jobs->each[--jobs->count];
	return job;
}

static struct job *take_news(struct jobs *jobs, size_t position)
{
	struct job *job = jobs->each[position];
	struct error why;
	int got = job->has_failed ? 0 : event_read(&job->output, &why);

	if (got < 0)
		fail(job, job->is_cancelled ? &job->failure : &why);
	if (got <= 0)
		return end(jobs, position);
	if (event_is(&job->output.current, "result")) {
		json_release(&job->result);
		job->result = cJSON_Duplicate(job->output.current.json, true);
	}
	return job;
}

static void fill(struct jobs *jobs, struct job *job)
{
	struct error why;

	if (lines_fill(&job->output.lines, &why) == 0)
		return;
	if (error_is_interruption(&why) && !jobs->are_stopped)
		jobs_stop(jobs, &why);
	else
		fail(job, &why);
}

/* Not by interrupt_poll, which takes too few descriptors. Its ticks wake this poll too. */
static void move_bytes(struct jobs *jobs)
{
	size_t count = jobs->count * FDS_PER_JOB;
	AUTO_FREE struct pollfd *fds = xcalloc(count + 1, sizeof *fds);

	for (size_t i = 0; i < jobs->count; i++) {
		const struct child *child = &jobs->each[i]->child;

		fds[i * FDS_PER_JOB] = (struct pollfd){ child->in_fd, POLLOUT };
		fds[i * FDS_PER_JOB + 1] = (struct pollfd){ child->out_fd, POLLIN };
		fds[i * FDS_PER_JOB + 2] = (struct pollfd){ child->err_fd, POLLIN };
	}
	fds[count].fd = interrupt_output_fd();
	poll(fds, count + 1, jobs->are_stopped ? (int)MAX(jobs->kill_at - clock_ms(), 10) : -1);
	for (size_t i = 0; i < jobs->count; i++) {
		if (fds[i * FDS_PER_JOB].revents)
			feed(jobs->each[i]);
		if (fds[i * FDS_PER_JOB + 1].revents)
			fill(jobs, jobs->each[i]);
		if (fds[i * FDS_PER_JOB + 2].revents)
			gather_errors(jobs->each[i]);
	}
}

struct job *jobs_next(struct jobs *jobs)
{
	struct error why;

	for (;;) {
		if (!jobs->are_stopped && interrupt_check(&why) < 0)
			jobs_stop(jobs, &why);
		/* In turns, so that a talkative one starves no other. */
		for (size_t tried = 0; tried < jobs->count; tried++) {
			size_t position = jobs->next++ % jobs->count;
			struct job *job = jobs->each[position];

			if (job->has_failed || event_ready(&job->output))
				return take_news(jobs, position);
			if (jobs->are_stopped && clock_ms() >= jobs->kill_at)
				kill(job->child.pid, SIGKILL);
		}
		move_bytes(jobs);
	}
}

void job_release(struct job **job)
{
	if (!*job)
		return;
	event_reader_release(&(*job)->output);
	json_release(&(*job)->result);
	buf_release(&(*job)->input);
	buf_release(&(*job)->errors);
	free(TAKE(*job));
}

void jobs_release(struct jobs *jobs)
{
	free(jobs->each);
	strings_release(&jobs->said);
}
