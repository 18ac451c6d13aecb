#include "client/event_child.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/options.h"
#include "base/path.h"

#define READ_SIZE (64 * KIB)
#define LAST_OUTPUT_MAX (64 * MIB)

enum { OUTPUT, INPUT, EXIT };

int event_child_start_argv(struct event_child *child, char *const *argv, const char *name,
			   struct error *why)
{
	struct child *process = &child->process;

	process->argv = argv;
	process->in = process->out = CHILD_PIPE;
	int status = child_start(process, why);

	process->argv = NULL;
	process->extra_fd = 0;
	if (status < 0)
		return -1;
	fcntl(process->in_fd, F_SETFL, O_NONBLOCK);
	child->output = EVENT_READER(process->out_fd, name);
	child->input = (struct event_writer){ .corked = true };
	child->pidfd = (int)syscall(SYS_pidfd_open, process->pid, 0);
	return 0;
}

int event_child_start(struct event_child *child, const char *program, const struct strings *flags,
		      struct error *why)
{
	AUTO_FREE char *relative = path_join("bin", program), *path = path_installed(relative, why);
	AUTO_FREE char *flag = xasprintf(OPTIONS_FD_FLAG "%d", CHILD_EXTRA_FD);
	AUTO_CLOSE int settings = path ? options_to_fd(flags, why) : -1;

	if (settings < 0)
		return -1;
	child->process.extra_fd = settings;
	return event_child_start_argv(child, (char *[]){ path, flag, NULL }, program, why);
}

static void flush(struct event_child *child)
{
	if (child->input.queue.length > 0)
		io_drain(child->process.in_fd, &child->input.queue, &child->sent);
	if (child->input_is_complete && child->input.queue.length == 0)
		close_fd(&child->process.in_fd);
}

void event_child_send(struct event_child *child, const cJSON *event)
{
	if (child->process.pid <= 0 || child->input_is_complete || child->has_failed)
		return;
	child->has_failed = event_write(&child->input, event, &child->failure) < 0;
	flush(child);
}

void event_child_end_input(struct event_child *child)
{
	child->input_is_complete = child->process.pid > 0;
	flush(child);
}

void event_child_poll(const struct event_child *child, struct pollfd fds[EVENT_CHILD_FDS])
{
	const struct child *process = &child->process;
	bool is_open = process->pid > 0 && !child->output.lines.at_end;

	fds[OUTPUT] = (struct pollfd){ is_open ? process->out_fd : -1, POLLIN };
	fds[INPUT] =
		(struct pollfd){ child->input.queue.length > 0 ? process->in_fd : -1, POLLOUT };
	fds[EXIT] = (struct pollfd){ is_open ? child->pidfd : -1, POLLIN };
}

void event_child_pump(struct event_child *child, const struct pollfd fds[EVENT_CHILD_FDS])
{
	struct pollfd now[EVENT_CHILD_FDS];

	if (fds[INPUT].revents)
		flush(child);
	if (!fds[OUTPUT].revents && !fds[EXIT].revents)
		return;
	/* The child may have been replaced since the caller's poll. Its exit is polled before its
	 * output, so that nothing it wrote just before it ended is missed. */
	event_child_poll(child, now);
	bool has_exited = poll(&now[EXIT], 1, 0) > 0;
	int readable = poll(&now[OUTPUT], 1, 0);

	if (readable == 0 && has_exited)
		child->output.lines.at_end = true;
	/* An interruption is left for the caller's next wait to report. */
	if (readable > 0 && lines_fill(&child->output.lines, &child->failure) < 0 &&
	    !error_is_interruption(&child->failure)) {
		error_prefix(&child->failure, "%s", child->output.name);
		child->has_failed = true;
	}
}

bool event_child_ready(struct event_child *child)
{
	return child->process.pid > 0 && (child->has_failed || event_ready(&child->output));
}

int event_child_read(struct event_child *child, int64_t deadline, struct error *why)
{
	if (child->process.pid <= 0)
		return 0;
	while (!event_child_ready(child) && clock_ms() < deadline) {
		struct pollfd fds[EVENT_CHILD_FDS];

		event_child_poll(child, fds);
		if (interrupt_poll(fds, COUNT_OF(fds), deadline, why) < 0)
			return -1;
		event_child_pump(child, fds);
	}
	if (child->has_failed)
		*why = child->failure;
	return child->has_failed ? -1 : event_read_by(&child->output, deadline, why);
}

bool event_child_read_last(struct event_child *child, int64_t deadline)
{
	struct lines *lines = &child->output.lines;
	struct error ignored;

	for (int64_t left; child->process.pid > 0 && (left = deadline - clock_ms()) > 0;) {
		struct pollfd fds[EVENT_CHILD_FDS];

		if (event_child_ready(child))
			return event_child_read(child, NEVER, &ignored) > 0;
		event_child_poll(child, fds);
		if (poll(fds, COUNT_OF(fds), (int)left) <= 0)
			continue;
		if (fds[INPUT].revents)
			flush(child);
		if (!fds[OUTPUT].revents && !fds[EXIT].revents)
			continue;
		/* Not lines_fill, which reads nothing after an interruption. */
		if (!fds[OUTPUT].revents || lines->pending.length > LAST_OUTPUT_MAX)
			return false;
		ssize_t got = read(lines->fd, buf_reserve(&lines->pending, READ_SIZE), READ_SIZE);

		buf_advance(&lines->pending, (size_t)MAX(got, 0));
		lines->at_end = got == 0;
	}
	return false;
}

int event_child_stop(struct event_child *child, int64_t timeout_ms)
{
	if (child->process.pid > 0)
		close_fd(&child->pidfd);
	int status = child_finish(&child->process, timeout_ms);

	event_reader_release(&child->output);
	buf_release(&child->input.queue);
	*child = (struct event_child){ .process = child->process };
	return status;
}
