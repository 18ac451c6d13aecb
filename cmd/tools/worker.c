#include "tools/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "proc/child.h"
#include "proc/sweep.h"
#include "tools/frame.h"

#define READ_SIZE (128 * KIB)
#define STDERR_MAX (2 * KIB)

int worker_start(struct worker *worker, const struct sandbox *sandbox, struct sandbox_job job,
		 const struct worker_code *code, struct error *why)
{
	worker_stop(worker);
	job.main = worker_main;
	job.context = code;
	if (confined_start(&worker->process, sandbox, &job, why) < 0)
		return -1;
	fcntl(worker->process.output, F_SETFL, O_NONBLOCK);
	return 0;
}

bool worker_is_running(const struct worker *worker)
{
	struct pollfd ended = { .fd = worker->process.lifeline, .events = POLLIN };

	return worker->process.supervisor && poll(&ended, 1, 0) <= 0;
}

void worker_terminate(struct worker *worker)
{
	if (!worker->process.supervisor || worker->kill_at)
		return;
	worker->kill_at = clock_ms() + SWEEP_GRACE_MS;
	confined_terminate(&worker->process);
}

void worker_dismiss(struct worker *worker)
{
	struct error why;

	if (worker->process.supervisor && interrupt_check(&why) < 0 && why.fault == FAULT_CANCELLED)
		worker_terminate(worker);
	if (!worker->kill_at)
		confined_dismiss(&worker->process);
}

void worker_detach(struct worker *worker)
{
	if (!worker->kill_at)
		confined_detach(&worker->process);
}

/* Output is dropped meanwhile, or a command that prints as it cleans up could block. Our stdout
 * loses its reader when agent-run dies, as it does at a second signal. */
static void await_termination(const struct worker *worker)
{
	enum { CHANNEL, OUTPUT, LIFELINE, STDOUT };
	struct pollfd fds[] = { [CHANNEL] = { worker->process.channel, POLLIN },
				[OUTPUT] = { worker->process.output, POLLIN },
				[LIFELINE] = { worker->process.lifeline, POLLIN },
				[STDOUT] = { interrupt_output_fd() } };
	char dropped[16 * KIB];

	for (int64_t left; (left = worker->kill_at - clock_ms()) > 0;) {
		if (poll(fds, COUNT_OF(fds), (int)left) <= 0)
			continue;
		if (fds[LIFELINE].revents || fds[STDOUT].revents)
			return;
		for (int i = CHANNEL; i <= OUTPUT; i++)
			if (fds[i].revents && read(fds[i].fd, dropped, sizeof dropped) == 0)
				fds[i].fd = -1;
	}
}

int worker_stop(struct worker *worker)
{
	worker_dismiss(worker);
	await_termination(worker);
	int status = confined_stop(&worker->process);

	buf_release(&worker->outgoing);
	buf_release(&worker->incoming);
	buf_release(&worker->stderr_tail);
	*worker = (struct worker){ .process.limit = worker->process.limit };
	return status;
}

/* A failure to send needs no handling: worker_pump then finds the channel closed. */
static void send_some(struct worker *worker)
{
	ssize_t sent = send(worker->process.channel, worker->outgoing.data + worker->sent,
			    worker->outgoing.length - worker->sent, MSG_DONTWAIT | MSG_NOSIGNAL);

	worker->sent += (size_t)MAX(sent, 0);
}

void worker_ask(struct worker *worker, const char *tool, const char *arguments, const char *rules,
		const char *seen)
{
	AUTO_BUF struct buf request = { 0 };

	buf_append(&request, tool, strlen(tool) + 1);
	buf_append(&request, arguments, strlen(arguments) + 1);
	buf_append(&request, rules ?: "", strlen(rules ?: "") + 1);
	buf_puts(&request, seen ?: "");
	buf_release(&worker->outgoing);
	buf_release(&worker->stderr_tail);
	frame_append(&worker->outgoing, FRAME_CALL, request.data, request.length);
	worker->sent = 0;
	send_some(worker);
}

void worker_poll_fds(const struct worker *worker, struct pollfd fds[WORKER_FDS])
{
	bool has_more = worker->sent < worker->outgoing.length;

	fds[0] = (struct pollfd){ worker->process.channel, has_more ? POLLIN | POLLOUT : POLLIN };
	fds[1] = (struct pollfd){ worker->process.output, POLLIN };
}

static void read_stderr(struct worker *worker)
{
	struct buf *stderr_tail = &worker->stderr_tail;
	ssize_t got = read(worker->process.output, buf_reserve(stderr_tail, READ_SIZE), READ_SIZE);

	buf_advance(stderr_tail, (size_t)MAX(got, 0));
	if (stderr_tail->length <= STDERR_MAX)
		return;
	size_t cut = stderr_tail->length - STDERR_MAX;

	/* The cut falls between words, since the second half of a secret would not be masked. */
	buf_drop_front(stderr_tail, cut + strcspn(stderr_tail->data + cut, " \n"));
}

static void report_crash(struct worker *worker, struct outcome *outcome)
{
	read_stderr(worker);
	AUTO_FREE char *printed = buf_detach(&worker->stderr_tail);
	struct child_ending ending = child_ending(worker_stop(worker));

	if (worker->process.limit.text[0]) {
		outcome_fail(outcome, "sandbox: this and all background jobs were stopped %s",
			     worker->process.limit.text);
		worker->process.limit.text[0] = '\0';
		return;
	}
	outcome_fail(outcome, "the tool crashed: it %s%s%s", ending.text,
		     printed[0] ? ", after printing: " : "", printed);
	outcome->crashed = true;
}

static int take_frame(const struct frame_header *header, const char *bytes, struct outcome *outcome,
		      struct error *why)
{
	if (header->kind == FRAME_TEXT)
		return outcome_write(outcome, bytes, header->length, why);
	if (header->kind == FRAME_EMIT)
		return outcome_emit(outcome, bytes, header->length, why);
	outcome->state = header->kind == FRAME_OK ? OUTCOME_OK : OUTCOME_ERROR;
	return 0;
}

static int take_frames(struct buf *incoming, struct outcome *outcome, struct error *why)
{
	struct frame_header header;
	size_t at = 0;

	while (outcome->state == OUTCOME_PENDING && incoming->length - at >= sizeof header) {
		memcpy(&header, incoming->data + at, sizeof header);
		if (header.kind == FRAME_CALL || header.kind > FRAME_ERROR)
			return error_set(why, FAULT_BAD_INPUT,
					 "it wrote to a descriptor that is not its own");
		if (header.length > FRAME_MAX)
			return error_set(why, FAULT_BAD_INPUT,
					 "it emitted more than %zu MiB at once", FRAME_MAX / MIB);
		if (incoming->length - at - sizeof header < header.length)
			break;
		if (take_frame(&header, incoming->data + at + sizeof header, outcome, why) < 0)
			return -1;
		at += sizeof header + header.length;
	}
	if (at > 0)
		buf_drop_front(incoming, at);
	return 0;
}

void worker_pump(struct worker *worker, const struct pollfd fds[WORKER_FDS],
		 struct outcome *outcome)
{
	struct buf *incoming = &worker->incoming;
	struct error why;

	if (fds[1].revents & POLLIN)
		read_stderr(worker);
	if (fds[0].revents & POLLOUT)
		send_some(worker);
	if (!(fds[0].revents & ~POLLOUT))
		return;
	ssize_t got = recv(fds[0].fd, buf_reserve(incoming, READ_SIZE), READ_SIZE, MSG_DONTWAIT);

	if (got > 0)
		buf_advance(incoming, (size_t)got);
	else if (got == 0 || errno != EAGAIN)
		report_crash(worker, outcome);
	if (got > 0 && take_frames(incoming, outcome, &why) < 0) {
		worker_stop(worker);
		outcome_fail(outcome, "the tool was stopped, with all that it had started: %s",
			     why.text);
	}
}
