#include "proc/capture.h"

#include <fcntl.h>
#include <signal.h>

#include "base/interrupt.h"
#include "base/io.h"

/* How long a program may take to exit after it has closed its output. */
#define EXIT_MS (5 * SECOND_MS)

void capture_release(struct capture *capture)
{
	buf_release(&capture->out);
	buf_release(&capture->err);
}

int capture_streams(struct capture *capture, int *in_fd, int out_fd, int err_fd, struct error *why)
{
	int64_t deadline = capture->timeout_ms ? clock_ms() + capture->timeout_ms : NEVER;
	struct pollfd fds[] = { { out_fd, POLLIN }, { err_fd, POLLIN }, { -1, POLLOUT } };
	struct buf *const into[] = { &capture->out, &capture->err };
	AUTO_BUF struct buf input = { 0 };
	size_t sent = 0;

	buf_puts(&capture->out, "");
	buf_puts(&capture->err, "");
	if (capture->input && fcntl(*in_fd, F_SETFL, O_NONBLOCK) == 0)
		buf_append(&input, buf_text(capture->input), capture->input->length);
	for (capture->ending = CAPTURE_WHOLE; capture->ending == CAPTURE_WHOLE;) {
		if (input.length == 0)
			close_fd(in_fd);
		fds[2].fd = *in_fd;
		if (fds[0].fd < 0 && fds[1].fd < 0 && fds[2].fd < 0)
			break;
		if (interrupt_poll(fds, COUNT_OF(fds), deadline, why) < 0)
			return -1;
		if (fds[2].revents)
			io_drain(*in_fd, &input, &sent);
		for (size_t i = 0; i < COUNT_OF(into); i++)
			if (fds[i].revents && io_read_some(fds[i].fd, into[i], why) <= 0)
				fds[i].fd = -1;
		if (capture->on_output && !capture->on_output(capture->context, &capture->out))
			capture->ending = CAPTURE_STOPPED;
		else if (capture->max && capture->out.length + capture->err.length > capture->max)
			capture->ending = CAPTURE_TOO_LONG;
		else if (clock_ms() >= deadline)
			capture->ending = CAPTURE_TIMED_OUT;
	}
	return 0;
}

int child_run(struct child *child, struct capture *capture, struct error *why)
{
	if (child_start(child, why) < 0)
		return -1;
	int status = capture_streams(capture, &child->in_fd, child->out_fd, child->err_fd, why);

	if (status < 0 || capture->ending != CAPTURE_WHOLE)
		child_signal(child, SIGKILL);
	capture->status = child_finish(child, EXIT_MS);
	return status;
}
