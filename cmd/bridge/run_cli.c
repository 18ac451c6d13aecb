#include "bridge/run_cli.h"

#include <signal.h>

#include "base/interrupt.h"
#include "bridge/exit_status.h"
#include "bridge/reader.h"
#include "bridge/trace.h"
#include "secret/secret.h"

/* How long a CLI that has said its last word may take to save its session and exit. */
#define LINGER_MS (3 * SECOND_MS)
#define ERRORS_KEPT (8 * KIB)

enum { OUT, ERR, LIFELINE, FD_COUNT };

struct listener {
	struct pollfd fds[FD_COUNT];
	struct tap taps[ERR + 1];
	struct reader reader;
	struct buf chunk, errors;
};

static void listener_release(struct listener *listener)
{
	buf_release(&listener->taps[OUT].pending);
	buf_release(&listener->taps[ERR].pending);
	reader_release(&listener->reader);
	buf_release(&listener->chunk);
	buf_release(&listener->errors);
}

static void keep_errors(struct listener *listener)
{
	const struct strings *secrets = listener->reader.transcript->secrets;
	struct buf *errors = &listener->errors;

	for (size_t i = 0; i < listener->chunk.length; i++)
		if (!listener->chunk.data[i])
			listener->chunk.data[i] = ' ';
	buf_append(errors, listener->chunk.data, listener->chunk.length);
	for (size_t i = 0; i < secrets->count; i++)
		secret_mask(errors, 0, secrets->items[i]);
	if (errors->length > ERRORS_KEPT)
		buf_drop_front(errors, text_floor(errors->data, errors->length - ERRORS_KEPT));
}

static int hear(struct listener *listener, size_t stream, struct error *why)
{
	struct buf *chunk = &listener->chunk;

	buf_truncate(chunk, 0);
	ssize_t got = io_read_some(listener->fds[stream].fd, chunk, why);

	if (got <= 0) {
		listener->fds[stream].fd = -1;
		return (int)got;
	}
	if (tap_write(&listener->taps[stream], chunk->data, chunk->length, why) < 0)
		return -1;
	if (stream == OUT)
		reader_feed(&listener->reader, chunk->data, chunk->length);
	else
		keep_errors(listener);
	return 0;
}

/* Returns 1 when the CLI has ended and all its output is read, or 0 when it should be stopped. */
static int follow(struct listener *listener, struct error *why)
{
	const struct transcript *transcript = listener->reader.transcript;
	struct pollfd *fds = listener->fds;
	int64_t deadline = NEVER;

	while (!transcript->is_broken && !transcript->is_abandoned && clock_ms() < deadline) {
		if (interrupt_poll(fds, FD_COUNT, deadline, why) < 0)
			return -1;
		for (size_t stream = OUT; stream <= ERR; stream++)
			if (fds[stream].revents && hear(listener, stream, why) < 0)
				return -1;
		/* Its pipes were empty after the end of its last process. */
		if (fds[LIFELINE].revents && !fds[OUT].revents && !fds[ERR].revents &&
		    poll(fds, ERR + 1, 0) == 0)
			return 1;
		deadline = transcript->is_closed ? MIN(deadline, clock_ms() + LINGER_MS) : NEVER;
	}
	return 0;
}

static int close_taps(struct listener *listener, struct error *why)
{
	return tap_write(&listener->taps[OUT], "", 0, why) ?:
		       tap_write(&listener->taps[ERR], "", 0, why);
}

int errand_run(struct cli *cli, const cJSON *adapter, int trace, struct transcript *transcript,
	       struct error *why)
{
	const struct habitat *habitat = cli->habitat;
	int ended = cli_start(cli, why);
	AUTO(listener_release)
	struct listener listener = {
		.fds = { { cli->out, POLLIN },
			 { cli->process.chatter, POLLIN },
			 { cli->process.lifeline, POLLIN } },
		.taps = { { trace, "", &habitat->secrets },
			  { trace, "stderr: ", &habitat->secrets } },
		.reader = reader_open(transcript, json_get_string_or(adapter, "output", "auto")),
	};
	struct error ignored;

	ended = ended ?: follow(&listener, why);
	int status = cli_stop(cli);
	struct ending ending = { status, !ended && status == SIGKILL, buf_text(&listener.errors) };

	if (close_taps(&listener, ended < 0 ? &ignored : why) < 0)
		ended = -1;
	if (watch_check(&habitat->watch, &habitat->sandbox, why) < 0)
		return -1;
	if (ended < 0)
		return verdict_annotate(transcript, ending.errors, why);
	reader_finish(&listener.reader, status == 0);
	if (!transcript->is_broken)
		return verdict_reach(adapter, transcript, &ending, why);
	*why = transcript->breakage;
	return -1;
}
