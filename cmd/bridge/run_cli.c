#include "bridge/run_cli.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/io.h"
#include "bridge/exit_status.h"
#include "bridge/reader.h"
#include "proc/descriptor.h"

/* How long a CLI that has written its last event may take to save its session and exit. */
#define LINGER_MS (3 * SECOND_MS)
#define STDERR_KEPT (8 * KIB)
/* A longer line is traced in parts. */
#define TRACE_LINE_MAX (256 * KIB)

enum { OUT, ERR, LIFELINE, FD_COUNT };

/* The CLI's stdout or stderr, on its way to the trace. The two share that file line by line. */
struct traced_stream {
	const char *prefix; /* of each line */
	struct buf pending; /* not masked yet */
	struct buf masked;  /* not written yet */
	bool is_inside_line;
};

struct cli_output {
	struct pollfd fds[FD_COUNT];
	const struct bridge_mask *mask;
	int trace;
	struct traced_stream streams[ERR + 1];
	struct cli_reader reader;
	struct buf errors; /* the end of stderr, masked */
};

/* The process. */

/* Runs confined. The channel closes when the program starts, or else carries errno. */
static void become_cli(int channel, const void *context)
{
	const struct cli *cli = context;
	const struct strings *variables = &cli->request->variables;
	char **argv = cli->request->argv.items;

	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	for (size_t i = 0; i < variables->count; i++)
		putenv(variables->items[i]);
	argv[0] = cli->env->program;
	if (fcntl(channel, F_SETFD, FD_CLOEXEC) == 0 &&
	    dup2(descriptor_receive(channel), STDIN_FILENO) >= 0 &&
	    dup2(descriptor_receive(channel), STDOUT_FILENO) >= 0)
		execvp(argv[0], argv);
	int cause = errno;

	_exit(write(channel, &cause, sizeof cause) < 0 ? EXIT_INTERNAL : EXIT_CONFIG);
}

static int confine_cli(struct cli *cli, struct error *why)
{
	const struct temp *temp = &cli->env->temp;
	struct sandbox_job job = { .rights = RIGHT_READ | RIGHT_WRITE | RIGHT_EXEC | RIGHT_NETWORK,
				   .temp = temp->path ? temp : NULL,
				   .main = become_cli,
				   .context = cli };

	return confined_begin(&cli->process, &cli->env->sandbox, &job, why);
}

static int start_watch(struct cli_env *env, struct error *why)
{
	env->watch.temp = &env->temp;
	env->watch.is_from_branch = branch_switch_explains;
	env->watch.context = &env->branches;
	branch_switch_start(&env->branches, &env->sandbox);
	control_watch_start(&env->watch, &env->sandbox);
	return control_watch_supervise(&env->watch, &env->temp, why);
}

int cli_prepare(struct cli *cli, struct error *why)
{
	struct cli_env *env = cli->env;

	/* The watch needs the tier, and changes the mounts that the CLI gets. */
	if (!env->has_tier && (confined_choose_tier(&env->sandbox, why) < 0 ||
			       (env->sandbox.tier != TIER_NONE && start_watch(env, why) < 0)))
		return -1;
	env->has_tier = true;
	return confine_cli(cli, why);
}

static int restore_protected(struct cli_env *env, const struct transcript *transcript,
			     struct error *why)
{
	AUTO(restored_files_release) struct restored_files restored = { 0 };
	int status = control_watch_restore(&env->watch, true, &restored, why);
	struct error ignored; /* a broken output fails the next write too */

	branch_switch_settle(&env->branches);
	for (size_t i = 0; i < restored.count; i++) {
		const struct restored_file *file = &restored.items[i];
		cJSON *event = event_new("file_restored");

		json_add(event, "path", json_from_bytes(file->path, strlen(file->path)));
		if (file->rejected)
			json_add(event, "rejected",
				 json_from_bytes(file->rejected, strlen(file->rejected)));
		transcript->emit(transcript->context, event, &ignored);
	}
	return status;
}

/* The CLI's stdin is a file in memory, so that neither of us ever waits for the other to read. */
static int send_streams(struct cli *cli, const struct buf *input, struct error *why)
{
	AUTO_CLOSE int in = file_in_memory(buf_text(input), input->length, why);
	AUTO_CLOSE int out = -1;

	if (in < 0)
		return error_prefix(why, "cannot hand over the prompt");
	if (io_pipe(&cli->out, &out) < 0)
		return error_sys(why, FAULT_INTERNAL_ERROR, "cannot make pipes");
	if (lseek(in, 0, SEEK_SET) < 0 || descriptor_send(cli->process.channel, in) < 0 ||
	    descriptor_send(cli->process.channel, out) < 0)
		return error_sys(why, FAULT_INTERNAL_ERROR, "cannot hand over the prompt");
	return 0;
}

/* Lets the prepared process become the CLI. */
static int cli_start(struct cli *cli, struct error *why)
{
	const struct cli_env *env = cli->env;
	int cause;

	if (confined_await(&cli->process, why) < 0 ||
	    send_streams(cli, &cli->request->input, why) < 0 ||
	    interrupt_poll(&(struct pollfd){ cli->process.channel, POLLIN }, 1, NEVER, why) < 0)
		return -1;
	if (read(cli->process.channel, &cause, sizeof cause) != sizeof cause)
		return 0;
	return error_set(why, FAULT_BAD_CONFIG, "cannot start %s: %s%s", env->program,
			 cause == ENOENT ? "its interpreter is missing" : strerror(cause),
			 env->sandbox.tier == TIER_NONE ? "" : "; does it need --readable?");
}

int cli_stop(struct cli *cli)
{
	int status = confined_stop(&cli->process);

	close_fd(&cli->out);
	return status;
}

/* Its output. */

static void cli_output_release(struct cli_output *output)
{
	for (size_t stream = OUT; stream <= ERR; stream++) {
		buf_release(&output->streams[stream].pending);
		buf_release(&output->streams[stream].masked);
	}
	cli_reader_release(&output->reader);
	buf_release(&output->errors);
}

static void keep_errors(struct buf *errors, const struct buf *text)
{
	for (size_t i = 0; i < text->length; i++)
		buf_putc(errors, text->data[i] ? text->data[i] : ' ');
	if (errors->length > STDERR_KEPT)
		buf_drop_front(errors, text_floor(errors->data, errors->length - STDERR_KEPT));
}

/* JSON may spell a secret with escapes, which only the parsed line shows. */
static void append_trace_line(struct buf *out, const struct bridge_mask *mask, const char *line,
			      size_t length)
{
	struct error ignored;
	AUTO_JSON cJSON *event = memchr(line, '\\', length) ?
					 json_parse(line, length, JSON_FRAGMENTS, &ignored) :
					 NULL;

	if (!event || !mask_json(mask, event)) {
		buf_append(out, line, length);
		return;
	}
	json_write(out, event);
	buf_puts(out, line[length - 1] == '\n' ? "\n" : "");
}

static int write_trace(struct cli_output *output, struct traced_stream *stream, struct error *why)
{
	struct buf *text = &stream->masked;
	AUTO_BUF struct buf out = { 0 };
	size_t done = 0;

	while (done < text->length) {
		const char *line = text->data + done;
		const char *newline = memchr(line, '\n', text->length - done);
		size_t length = newline ? (size_t)(newline + 1 - line) : text->length - done;

		if (!newline && length <= TRACE_LINE_MAX)
			break;
		buf_puts(&out, stream->is_inside_line ? "" : stream->prefix);
		append_trace_line(&out, output->mask, line, length);
		stream->is_inside_line = !newline;
		done += length;
	}
	if (done == 0)
		return 0;
	buf_drop_front(text, done);
	if (io_write(output->trace, buf_text(&out), out.length, why) == 0)
		return 0;
	error_prefix(why, "cannot write the trace");
	if (why->fault == FAULT_BROKEN_PIPE)
		why->fault = FAULT_WRITE_FAILED;
	return -1;
}

/* Masks bytes for the trace, and for the end of stderr. No bytes stand for the end of the stream.
 */
static void add_bytes(struct cli_output *output, size_t index, const char *bytes, size_t length)
{
	struct traced_stream *stream = &output->streams[index];
	AUTO_BUF struct buf masked = { 0 };

	buf_append(&stream->pending, bytes, length);
	mask_stream(output->mask, &stream->pending, &masked, length > 0);
	if (index == ERR)
		keep_errors(&output->errors, &masked);
	if (output->trace >= 0)
		buf_append(&stream->masked, buf_text(&masked), masked.length);
}

/* A secret that is streamed in deltas is whole in no line. So lines are held back while the reply
 * ends in what may be the start of a secret. If it is one, a single mask replaces those lines. */
static int read_traced_stdout(struct cli_output *output, const struct buf *chunk, struct error *why)
{
	struct transcript *transcript = output->reader.transcript;
	struct traced_stream *stream = &output->streams[OUT];

	for (const char *at = chunk->data, *end = at + chunk->length, *next; at < end; at = next) {
		const char *newline = memchr(at, '\n', (size_t)(end - at));

		next = newline ? newline + 1 : end;
		add_bytes(output, OUT, at, (size_t)(next - at));
		cli_reader_feed(&output->reader, at, (size_t)(next - at));
		if (transcript->has_split_secret) {
			transcript->has_split_secret = false;
			buf_truncate(&stream->pending, 0);
			buf_truncate(&stream->masked, 0);
			buf_puts(&stream->masked, SECRET_MASK "\n");
		}
		bool must_wait = stream->masked.length <= TRACE_LINE_MAX &&
				 (transcript->reply[CLI_TEXT].ends_in_secret ||
				  transcript->reply[CLI_REASONING].ends_in_secret);

		if (!must_wait && write_trace(output, stream, why) < 0)
			return -1;
	}
	return 0;
}

static int read_chunk(struct cli_output *output, size_t stream, struct error *why)
{
	AUTO_BUF struct buf chunk = { 0 };
	ssize_t got = io_read_some(output->fds[stream].fd, &chunk, why);

	if (got <= 0) {
		output->fds[stream].fd = -1;
		return (int)got;
	}
	/* The CLI may have made a secret file since its last output. */
	checkout_secrets_update(output->mask->checkout);
	if (stream == ERR) {
		add_bytes(output, ERR, chunk.data, chunk.length);
		return write_trace(output, &output->streams[ERR], why);
	}
	if (output->trace >= 0)
		return read_traced_stdout(output, &chunk, why);
	cli_reader_feed(&output->reader, chunk.data, chunk.length);
	return 0;
}

/* Returns 1 when the CLI has ended and all its output is read, or 0 when it should be stopped. */
static int follow(struct cli_output *output, struct error *why)
{
	const struct transcript *transcript = output->reader.transcript;
	struct pollfd *fds = output->fds;
	int64_t deadline = NEVER;

	while (!transcript->has_emit_failed && !transcript->is_abandoned && clock_ms() < deadline) {
		if (interrupt_poll(fds, FD_COUNT, deadline, why) < 0)
			return -1;
		for (size_t stream = OUT; stream <= ERR; stream++)
			if (fds[stream].revents && read_chunk(output, stream, why) < 0)
				return -1;
		/* The CLI's last process has ended, and its pipes were empty after that. */
		if (fds[LIFELINE].revents && !fds[OUT].revents && !fds[ERR].revents &&
		    poll(fds, ERR + 1, 0) == 0)
			return 1;
		deadline = transcript->is_closed ? MIN(deadline, clock_ms() + LINGER_MS) : NEVER;
	}
	return 0;
}

static int end_stream(struct cli_output *output, size_t index, struct error *why)
{
	struct traced_stream *stream = &output->streams[index];
	struct buf *text = &stream->masked;

	add_bytes(output, index, "", 0);
	if (text->length > 0 ? text->data[text->length - 1] != '\n' : stream->is_inside_line)
		buf_putc(text, '\n');
	return write_trace(output, stream, why);
}

int cli_run(struct cli *cli, const cJSON *adapter, int trace, struct transcript *transcript,
	    struct error *why)
{
	struct cli_env *env = cli->env;

	/* The CLI could move a secret file, or commit it, before it prints the contents. */
	checkout_secrets_update(env->mask.checkout);
	int ended = cli_start(cli, why);
	AUTO(cli_output_release)
	struct cli_output output = {
		.fds = { { cli->out, POLLIN },
			 { cli->process.output, POLLIN },
			 { cli->process.lifeline, POLLIN } },
		.mask = &env->mask,
		.trace = trace,
		.streams = { { "" }, { "stderr: " } },
		.reader =
			cli_reader_open(transcript, json_get_string_or(adapter, "output", "auto")),
	};
	struct error ignored;

	ended = ended ?: follow(&output, why);
	int status = cli_stop(cli);

	for (size_t stream = OUT; stream <= ERR; stream++)
		if (end_stream(&output, stream, ended < 0 ? &ignored : why) < 0)
			ended = -1;
	struct cli_exit ending = { status, !ended && status == SIGKILL, buf_text(&output.errors) };

	if (restore_protected(env, transcript, why) < 0)
		return -1;
	if (ended < 0)
		return exit_status_annotate(transcript, ending.errors, why);
	cli_reader_finish(&output.reader, status == 0);
	if (output.reader.decode == decode_kimi) {
		AUTO_FREE char *state = cli_env_state_dir(env, adapter);

		kimi_check_session(transcript, state);
	}
	if (!transcript->has_emit_failed)
		return exit_status_check(adapter, transcript, &ending, why);
	*why = transcript->emit_error;
	return -1;
}
