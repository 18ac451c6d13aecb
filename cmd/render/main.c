/* The last stage of a pipeline: a stream in; a rendering and the run's exit code out. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/interrupt.h"
#include "base/options.h"
#include "base/text.h"
#include "event/result.h"
#include "proc/sweep.h"
#include "render/depfile.h"
#include "render/formats.h"
#include "render/patch.h"
#include "ui/pretty.h"

#define RENDER_FORMATS "text|json|stream-json|pretty|markdown|patch|mbox"
enum render_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_STREAM_JSON,
	FORMAT_PRETTY,
	FORMAT_MARKDOWN,
	FORMAT_PATCH,
	FORMAT_MBOX
};

struct render_settings {
	enum render_format format;
	char *output; /* NULL or "-" for stdout */
	char *depfile, *depfile_target;
	enum dialect dialect;
	bool progress, include_tool_io;
};

/* The `text` format: the answer, and nothing else. */
static void write_answer(struct view *view, const cJSON *result, bool is_last)
{
	struct buf *out = &view->output->pending;
	AUTO_BUF struct buf answer = { 0 };

	if (!is_last || result_exit_code(result) != EXIT_DONE || !json_get(result, "output"))
		return;
	answer_append_line(&answer, result);
	if (view->output->is_terminal)
		text_append_visible(out, answer.data, answer.length, TEXT_LINES);
	else
		buf_append(out, answer.data, answer.length);
}

static struct view *text_view(struct output *output)
{
	static const struct view_hooks hooks = { .turn_end = write_answer };

	return view_new(sizeof(struct view), &hooks, output);
}

/* How long the earlier stages have, after a signal, to say how far they got. */
#define LINGER_MS SWEEP_STOP_MS

struct render {
	struct event_reader input;
	cJSON *held; /* a result that nothing has followed */
	struct output output, errors;
	struct view *format;
	struct view *progress; /* on stderr; may be NULL */
	struct patch patch;
	struct depfile depfile;
};

static struct view *open_format(const struct render_settings *settings, struct output *output)
{
	static const struct view_hooks no_hooks = { 0 };

	switch (settings->format) {
	case FORMAT_JSON:
		return json_view(output, settings->include_tool_io);
	case FORMAT_STREAM_JSON:
		return stream_json_view(output, settings->include_tool_io);
	case FORMAT_PRETTY:
		return pretty_view(output, PRETTY_TRANSCRIPT);
	case FORMAT_MARKDOWN:
		return markdown_view(output);
	case FORMAT_PATCH:
	case FORMAT_MBOX:
		/* The patch is written once the whole stream has been read. */
		return view_new(sizeof(struct view), &no_hooks, output);
	default:
		return text_view(output);
	}
}

static bool is_pipe(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode);
}

static struct view *open_progress(const struct render_settings *settings, struct render *render)
{
	struct output *output = &render->output, *errors = &render->errors;
	bool streams = settings->format != FORMAT_TEXT && settings->format != FORMAT_JSON &&
		       !render->patch.is_wanted;
	bool shares_terminal = streams && !output->is_spool && output->is_terminal;

	/* A stream on the terminal is its own progress, and so is pretty through tee. */
	if (shares_terminal && errors->is_terminal)
		return NULL;
	if (settings->progress)
		return pretty_view(errors, PRETTY_LOG);
	if (!errors->is_terminal || (settings->format == FORMAT_PRETTY && is_pipe(output->fd)))
		return NULL;
	/* A reader such as jq may print at any moment, and would not erase a status line first. */
	return pretty_view(errors, streams && is_pipe(output->fd) ? PRETTY_LOG : PRETTY_PROGRESS);
}

static void render_open(struct render *render, const struct render_settings *settings)
{
	bool to_file = settings->output && !text_equal(settings->output, "-");

	interrupt_catch();
	interrupt_linger(LINGER_MS);
	if (!to_file)
		interrupt_watch_output(STDOUT_FILENO);
	render->input = EVENT_READER(-1, NULL);
	render->output =
		to_file ? output_to_file(settings->output) : output_to_fd(STDOUT_FILENO, "stdout");
	render->errors = output_to_fd(STDERR_FILENO, "stderr");
	render->patch.as_mbox = settings->format == FORMAT_MBOX;
	render->patch.is_wanted = settings->format == FORMAT_PATCH || render->patch.as_mbox;
	render->format = open_format(settings, &render->output);
	render->progress = open_progress(settings, render);
}

static void render_release(struct render *render)
{
	view_close(&render->format);
	view_close(&render->progress);
	output_release(&render->output);
	output_release(&render->errors);
	depfile_release(&render->depfile);
	patch_release(&render->patch);
	json_release(&render->held);
	event_reader_release(&render->input);
	if (render->input.lines.fd != STDIN_FILENO)
		close_fd(&render->input.lines.fd);
}

static int open_input(struct event_reader *input, const char *path, struct error *why)
{
	bool is_stdin = text_equal(path, "-");

	input->name = file_label(path);
	input->lines.fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	return input->lines.fd < 0 ? error_sys(why, FAULT_BAD_INPUT, "%s", path) : 0;
}

static int open_depfile(struct render *render, const struct render_settings *settings,
			struct error *why)
{
	const char *output = render->output.is_spool ? settings->output : NULL;
	const char *target = settings->depfile_target ?: output;

	if (!settings->depfile && (settings->depfile_target || settings->dialect != DIALECT_AUTO))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--depfile-target and --depfile-format need --depfile");
	if (!settings->depfile)
		return 0;
	if (!target)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--depfile needs a target to name; add -o or --depfile-target");
	if (depfile_open(&render->depfile, settings->depfile, target, settings->dialect, why) < 0)
		return -1;
	if (text_equal(render->depfile.output.destination, render->output.destination))
		return error_set(why, FAULT_BAD_INVOCATION, "--depfile and -o both name %s",
				 output);
	return 0;
}

/* Output is flushed only when the input runs dry, which is both prompt and cheap. */
static int next_event(struct render *render, struct error *why)
{
	struct event_reader *input = &render->input;

	while (!event_ready(input)) {
		struct pollfd readable = { .fd = input->lines.fd, .events = POLLIN };
		int64_t deadline = view_idle(render->format);

		if (render->progress) {
			int64_t next_frame = view_idle(render->progress);

			deadline = MIN(deadline, next_frame);
		}
		output_flush(&render->errors);
		output_flush(&render->output);
		if (output_check(&render->output, why) < 0)
			return -1;
		int ready = interrupt_poll(&readable, 1, deadline, why);

		if (ready < 0 || (ready > 0 && lines_fill(&input->lines, why) < 0))
			return error_prefix(why, "%s", input->name);
	}
	return event_read(input, why);
}

static void show(struct render *render, const struct event *event)
{
	patch_note(&render->patch, event);
	view_event(render->format, event);
	if (render->progress)
		view_event(render->progress, event);
}

/* Shows every event but the last, which must be a result, and is left in render->held. */
static int read_stream(struct render *render, struct error *why)
{
	struct event *event = &render->input.current;
	bool is_empty = true;
	int got;

	for (; (got = next_event(render, why)) > 0; is_empty = false) {
		if (render->held) {
			show(render, &(struct event){ .type = "result", .json = render->held });
			json_release(&render->held);
		}
		if (event_is(event, "result"))
			render->held = TAKE(event->json);
		else
			show(render, event);
		if (!render->held && depfile_note(&render->depfile, event, why) < 0)
			return -1;
	}
	if (got < 0 || render->held)
		return got;
	return error_set(why, FAULT_INCOMPLETE_STREAM,
			 "%s %s; an earlier stage was killed, or agent-run is missing",
			 render->input.name, is_empty ? "is empty" : "ends without a result");
}

static void fail_result(struct render *render, const struct error *why)
{
	AUTO_JSON cJSON *old = render->held;

	render->held =
		old ? result_overrule(old, why) : view_turn_result(&render->format->turn, why);
}

/* A signal outweighs whatever the stream says, unless the stream tells of it too. */
static void check_interruption(struct render *render)
{
	struct error why;

	if (interrupt_check(&why) < 0 &&
	    (why.fault != FAULT_CANCELLED || result_exit_code(render->held) != EXIT_CANCELLED))
		fail_result(render, &why);
}

/* A failure leaves no file, but whoever asked for JSON still gets the result: on stdout. */
static void fail_to_stdout(struct render *render)
{
	struct view *view = render->format;

	output_release(&render->output);
	render->output = output_to_fd(STDOUT_FILENO, "stdout");
	if (view->hooks->failure_only)
		view->hooks->failure_only(view, render->held);
	output_flush(&render->output);
}

/* Ends the format with the held result, which is overruled if that cannot be done. */
static void finish_format(struct render *render)
{
	struct output *output = &render->output;
	bool succeeded = result_exit_code(render->held) == EXIT_DONE;
	struct error why;

	view_finish(render->format, render->held);
	if (succeeded || !output->is_spool)
		output_commit(output);
	if (output_check(output, &why) < 0 && (succeeded || why.fault == FAULT_BROKEN_PIPE)) {
		fail_result(render, &why);
		check_interruption(render);
	} else if (!output->is_spool && interrupt_check(&why) < 0 && why.fault == FAULT_CANCELLED) {
		/* A signal came while a slow reader held up the last write. */
		check_interruption(render);
	}
	if (output->is_spool && result_exit_code(render->held) != EXIT_DONE)
		fail_to_stdout(render);
}

static int render_finish(struct render *render)
{
	struct error why;

	if (render->progress)
		view_hide(render->progress);
	output_flush(&render->errors);
	check_interruption(render);
	if (result_exit_code(render->held) == EXIT_DONE &&
	    (patch_check(&render->patch, &why) < 0 || depfile_write(&render->depfile, &why) < 0))
		fail_result(render, &why);
	if (result_exit_code(render->held) == EXIT_DONE)
		patch_write(&render->patch, render->held, &render->output);
	finish_format(render);

	int exit_code = result_exit_code(render->held);

	if (exit_code == EXIT_BROKEN_PIPE)
		return exit_code;
	if (render->progress)
		view_finish(render->progress, render->held);
	output_flush(&render->errors);
	if (exit_code != EXIT_DONE &&
	    !result_was_reported_here(render->held, render->input.lines.fd))
		log_warn("%s", result_message(render->held));
	patch_warn(&render->patch, render->held);
	return exit_code;
}

/* Renders the stream at `path`, or else `failure` if that is set. Returns the exit code. */
static int render_stream(const struct render_settings *settings, const char *path,
			 const struct error *failure)
{
	AUTO(render_release) struct render render = { 0 };
	struct error why;

	render_open(&render, settings);
	if (failure) {
		fail_result(&render, failure);
	} else if (output_check(&render.output, &why) < 0 ||
		   open_depfile(&render, settings, &why) < 0 ||
		   open_input(&render.input, path, &why) < 0 || read_stream(&render, &why) < 0) {
		if (why.fault != FAULT_CANCELLED || !render.held)
			fail_result(&render, &why);
	}
	return render_finish(&render);
}

#define FIELD(name) offsetof(struct render_settings, name)

static const struct option_spec specs[] = {
	{ "format", RENDER_FORMATS, OPTION_CHOICE, FIELD(format),
	  "what to write; text, the answer alone, by default" },
	{ "output", "FILE", OPTION_TEXT, FIELD(output), "write to FILE, whole and only on success",
	  .letter = 'o', .traits = TRAIT_PATH },
	{ "depfile", "FILE", OPTION_TEXT, FIELD(depfile),
	  "list the files that the run read, for make or ninja", .traits = TRAIT_PATH },
	{ "depfile-target", "NAME", OPTION_TEXT, FIELD(depfile_target),
	  "what depends on them (default: the file of -o)" },
	{ "depfile-format", DIALECT_NAMES, OPTION_CHOICE, FIELD(dialect),
	  "who will read it (default: whichever started us)" },
	{ "progress", NULL, OPTION_SWITCH, FIELD(progress),
	  "show the work on stderr, in plain lines" },
	{ "include-tool-io", NULL, OPTION_SWITCH, FIELD(include_tool_io),
	  "put arguments and results in JSON's toolCalls" },
	{ 0 },
};

/* A script that asked for JSON gets its error as JSON, even if the bad flag came first. */
static void find_format(struct render_settings *settings, char **argv)
{
	struct error ignored;

	for (char **word = argv + 1; *word && !text_equal(*word, "--"); word++) {
		const char *name =
			text_equal(*word, "--format") ? word[1] : text_after(*word, "--format=");

		if (name)
			option_set(&specs[0], settings, name, &ignored);
	}
}

static int check_operands(const struct strings *streams, struct error *why)
{
	if (streams->count > 1)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "unexpected argument '%s'; give one stream, or join them with cat",
				 streams->items[1]);
	if (streams->count == 0 && isatty(STDIN_FILENO))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "stdin is a terminal; pipe agent-run into it, or name a stream");
	return 0;
}

int main(int argc, char **argv)
{
	struct render_settings settings = { 0 };
	AUTO_STRINGS struct strings streams = { 0 };
	const struct command command = {
		.usage = "[OPTION]... [STREAM]",
		.summary =
			"Turn a run's events into its answer, JSON or a transcript, and exit as it did.",
		.example = "agent-prompt task.txt | agent-run | agent-render -o answer.txt",
		.groups = (struct option_group[]){ { "Options", specs, &settings }, { 0 } },
		.operands = &streams,
	};
	struct error why;
	int parsed = options_parse(&command, argv, &why), exit_code = EXIT_DONE;

	(void)argc;
	if (parsed < 0 || (parsed == 0 && check_operands(&streams, &why) < 0)) {
		find_format(&settings, argv);
		exit_code = render_stream(&settings, NULL, &why);
	} else if (parsed == 0) {
		exit_code = render_stream(&settings, streams.count ? streams.items[0] : "-", NULL);
	}
	options_release(specs, &settings);
	return interrupt_exit(exit_code);
}
