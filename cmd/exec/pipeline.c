/*
 *	agent-prompt | agent-run | agent-exec | agent-render
 *
 * We stand in the stream, and hold its result back. So what must be done before a success is told,
 * such as writing -o, can still overrule it, and our own failures come out as any other does.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "event/filter.h"
#include "exec/answer.h"
#include "exec/diagnostics.h"
#include "exec/exec.h"
#include "exec/findings.h"
#include "exec/stage.h"
#include "exec/task.h"
#include "proc/child.h"

/* How long agent-run has, after a signal or the timeout, to stop its commands and say so. */
#define LINGER_MS (3 * SECOND_MS)
enum { SPENT_UNIT_MS = 100 };

struct pipeline {
	const struct invocation *call;
	int64_t started_at;
	struct filter filter; /* from agent-run to agent-render */
	struct answer_file answer_file;
	struct diagnostics *diagnostics;
	cJSON *result;
};

static void pipeline_release(struct pipeline *pipeline)
{
	filter_release(&pipeline->filter);
	answer_file_release(&pipeline->answer_file);
	diagnostics_release(&pipeline->diagnostics);
	json_release(&pipeline->result);
}

static int open_pipe(int *reader, int *writer, struct error *why)
{
	if (io_pipe(reader, writer) < 0)
		return error_sys(why, FAULT_INTERNAL_ERROR, "cannot make a pipe");
	return 0;
}

static void add_path(struct strings *arguments, const char *flag, const struct invocation *call,
		     const char *given)
{
	AUTO_FREE char *path = invocation_path(call, given);

	strings_addf(arguments, "--%s=%s", flag, path);
}

/* After a failure of our own, there is nothing for a depfile to say. */
static int start_render(struct pipeline *pipeline, bool has_failed, struct error *why)
{
	const struct invocation *call = pipeline->call;
	AUTO_FREE char *format = option_choice_word(OUTPUT_FORMATS, (int)call->format);
	AUTO_STRINGS struct strings arguments = { 0 };
	AUTO_CLOSE int input = -1;

	strings_addf(&arguments, "--format=%s", answer_is_findings(call) ? "text" : format);
	if (call->progress)
		strings_add(&arguments, "--progress");
	if (call->include_tool_io)
		strings_add(&arguments, "--include-tool-io");
	if (call->depfile && !has_failed) {
		add_path(&arguments, "depfile", call, call->depfile);
		add_path(&arguments, "depfile-target", call, call->last_message);
	}
	if (open_pipe(&input, &pipeline->filter.output.fd, why) < 0)
		return -1;
	interrupt_watch_output(pipeline->filter.output.fd);
	return stage_start(STAGE_RENDER, &(struct stage_plan){ &arguments, NULL, input, -1 }, why);
}

static int start_run(struct pipeline *pipeline, int input, struct error *why)
{
	const struct invocation *call = pipeline->call;
	int64_t spent = (clock_ms() - pipeline->started_at) / SPENT_UNIT_MS * SPENT_UNIT_MS;
	AUTO_STRINGS struct strings arguments = { 0 };
	AUTO_CLOSE int output = -1;

	for (size_t i = 0; i < call->run_flags.count; i++)
		strings_add(&arguments, call->run_flags.items[i]);
	/* The wait for stdin or git counts too. */
	if (spent > 0 && call->run.timeout_ms)
		strings_addf(&arguments, "--timeout=%s",
			     duration_format(MAX(call->run.timeout_ms - spent, 1)).text);
	if (open_pipe(&pipeline->filter.input.lines.fd, &output, why) < 0)
		return -1;
	return stage_start(STAGE_RUN, &(struct stage_plan){ &arguments, NULL, input, output }, why);
}

static int start_work(struct pipeline *pipeline, const struct strings *task, struct error *why)
{
	AUTO_CLOSE int reader = -1, writer = -1;

	if (interrupt_check(why) < 0 || open_pipe(&reader, &writer, why) < 0 ||
	    start_run(pipeline, reader, why) < 0)
		return -1;
	return stage_start(STAGE_PROMPT,
			   &(struct stage_plan){ task, pipeline->call->run.tools.cwd, -1, writer },
			   why);
}

/* Passes on every event but the result, which becomes ours. */
static int relay(struct pipeline *pipeline, struct error *why)
{
	struct filter *filter = &pipeline->filter;
	int got;

	interrupt_linger(LINGER_MS);
	while ((got = filter_next(filter, why)) > 0)
		diagnostics_add(pipeline->diagnostics, filter->input.current.json);
	pipeline->result = TAKE(filter->held.json);
	if (got < 0 || pipeline->result)
		return got;
	int status = stage_wait(STAGE_RUN);

	if (interrupt_check(why) < 0)
		return -1;
	return error_set(why, FAULT_INCOMPLETE_STREAM, "agent-run %s, and left no result",
			 child_ending(status).text);
}

/* agent-prompt gets the prompt from us, and so cannot name the file that it came from. */
static int prepare_depfile(struct pipeline *pipeline, struct error *why)
{
	const struct invocation *call = pipeline->call;
	AUTO_FREE char *path = invocation_path(call, call->depfile);
	AUTO_FREE char *destination = path_destination(path);

	if (text_equal(destination, pipeline->answer_file.destination))
		return error_set(why, FAULT_BAD_INVOCATION, "--depfile and -o both name %s",
				 call->depfile);
	AUTO_CLOSE int trial = file_open_spool(path, why);
	AUTO_FREE char *source = call->input ? realpath("/dev/stdin", NULL) : NULL;

	if (trial < 0 || !source)
		return trial < 0 ? -1 : 0;
	AUTO_JSON cJSON *event = event_new_read(source);

	return event_write(&pipeline->filter.output, event, why);
}

/* They fail now if they plainly cannot be written, and not when the work is paid for. */
static int open_outputs(struct pipeline *pipeline, struct error *why)
{
	const struct invocation *call = pipeline->call;

	if (call->diagnostics) {
		AUTO_FREE char *dir = invocation_path(call, call->diagnostics);

		if (!(pipeline->diagnostics = diagnostics_open(dir, why)))
			return -1;
	}
	if (answer_file_prepare(&pipeline->answer_file, call, why) < 0)
		return -1;
	return call->depfile ? prepare_depfile(pipeline, why) : 0;
}

static int work(struct pipeline *pipeline, struct error *why)
{
	AUTO_STRINGS struct strings task = { 0 };

	if (pipeline->call->run.timeout_ms)
		interrupt_after(pipeline->call->run.timeout_ms);
	int status =
		open_outputs(pipeline, why) < 0 ? -1 : task_prepare(pipeline->call, &task, why);

	if (status == 0) {
		log_warn("there are no changes to review%s",
			 pipeline->call->run.checks.count > 0 ? ", so no --check was run" : "");
		pipeline->result = findings_none();
	}
	if (status <= 0)
		return status;
	status = start_work(pipeline, &task, why) < 0 ? -1 : relay(pipeline, why);
	/* Whoever reads the result may rely on the work having stopped. */
	close_fd(&pipeline->filter.input.lines.fd);
	stage_kill(STAGE_PROMPT);
	stage_wait(STAGE_RUN);
	return status;
}

static void overrule(struct pipeline *pipeline, const struct error *why)
{
	AUTO_JSON cJSON *old = pipeline->result;

	pipeline->result = result_overrule(old, why);
}

static void restore_variant(cJSON *result, const struct invocation *call)
{
	if (!call->variant || !json_member_is(result, "model", call->run.model))
		return;
	AUTO_FREE char *whole = xasprintf("%s#%s", call->run.model, call->variant);

	json_remove(result, "model");
	json_add_string(result, "model", whole);
}

/* Ends the stream. agent-render has the last word, since stdout may yet fail. */
static int finish_render(struct pipeline *pipeline)
{
	struct error why;
	int ours = filter_finish(&pipeline->filter, pipeline->result);

	interrupt_watch_output(-1);
	close_fd(&pipeline->filter.output.fd);
	int status = stage_wait(STAGE_RENDER);

	if (WIFEXITED(status))
		return pipeline->filter.output.broken && ours == EXIT_TIMEOUT ? ours :
										WEXITSTATUS(status);
	if (WTERMSIG(status) == SIGINT || WTERMSIG(status) == SIGTERM || WTERMSIG(status) == SIGHUP)
		return EXIT_CANCELLED;
	if (interrupt_check(&why) == 0)
		error_set(&why, FAULT_INTERNAL_ERROR, "agent-render %s", child_ending(status).text);
	return ours == (int)error_exit_code(&why) ? ours : error_report(&why);
}

static int deliver_findings(struct pipeline *pipeline)
{
	AUTO_BUF struct buf report = { 0 };
	struct error why;

	answer_write(&report, pipeline->call, pipeline->result);
	AUTO_JSON cJSON *output = json_take(pipeline->result, "output");
	int exit_code = finish_render(pipeline);

	json_add(pipeline->result, "output", TAKE(output));
	if (exit_code != result_exit_code(pipeline->result))
		return exit_code;
	if (io_write(STDOUT_FILENO, report.data, report.length, &why) == 0)
		return exit_code;
	error_prefix(&why, "cannot write stdout");
	return error_report(&why);
}

static int deliver(struct pipeline *pipeline)
{
	const struct invocation *call = pipeline->call;
	struct error why;

	if (result_exit_code(pipeline->result) == EXIT_DONE &&
	    (interrupt_check(&why) < 0 ||
	     answer_file_write(&pipeline->answer_file, call, pipeline->result, &why) < 0))
		overrule(pipeline, &why);
	restore_variant(pipeline->result, call);
	diagnostics_finish(pipeline->diagnostics, pipeline->result);
	int exit_code =
		answer_is_findings(call) ? deliver_findings(pipeline) : finish_render(pipeline);

	if (exit_code == EXIT_DONE && findings_gate(call, pipeline->result, &why) < 0)
		return error_report(&why);
	return exit_code;
}

static int conduct(const struct invocation *call, const struct error *failure)
{
	AUTO(pipeline_release)
	struct pipeline pipeline = { .call = call,
				     .started_at = clock_ms(),
				     .filter.input = EVENT_READER(-1, "agent-run's output") };
	struct error why;

	if (start_render(&pipeline, failure != NULL, &why) < 0)
		return error_report(failure ?: &why);
	if (failure || work(&pipeline, &why) < 0)
		overrule(&pipeline, failure ?: &why);
	return deliver(&pipeline);
}

int exec_pipeline(const struct invocation *call)
{
	return conduct(call, NULL);
}

int exec_failure(const struct invocation *call, const struct error *why)
{
	return conduct(call, why);
}
