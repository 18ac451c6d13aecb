/*
 *	agent-prompt | agent-run | agent-exec | agent-render
 *
 * agent-exec relays the stream and holds its result back. So a step that must come before success
 * is reported, such as writing -o, can still fail the run, and is rendered as any failure is.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "event/filter.h"
#include "exec/attempts.h"
#include "exec/diagnostics.h"
#include "exec/exec.h"
#include "exec/findings.h"
#include "exec/stage.h"
#include "exec/stdin.h"
#include "exec/task.h"
#include "exec/totals.h"
#include "proc/child.h"
#include "proc/sweep.h"
#include "store/cache.h"

/* How long agent-run has, after a signal or the timeout, to stop its commands and say so. */
#define LINGER_MS (SWEEP_STOP_MS + SECOND_MS)
#define RUN_OUTPUT "agent-run's output"
enum { SPENT_UNIT_MS = 100 };

struct pipeline {
	const struct invocation *call;
	int64_t started_at;
	struct filter filter; /* from agent-run to agent-render */
	struct exec_task task;
	char *answer_path;	  /* of -o; NULL if the answer goes only to stdout */
	char *answer_destination; /* where that path led before any tool ran */
	struct diagnostics *diagnostics;
	struct findings findings;
	cJSON *history; /* of a review: the events that a correction goes on from */
	cJSON *result;
};

static void pipeline_release(struct pipeline *pipeline)
{
	filter_release(&pipeline->filter);
	exec_task_release(&pipeline->task);
	free(pipeline->answer_path);
	free(pipeline->answer_destination);
	diagnostics_release(&pipeline->diagnostics);
	strings_release(&pipeline->findings.hashes);
	json_release(&pipeline->history);
	json_release(&pipeline->result);
}

/* agent-render does not know a review's findings, so we print those. */
static bool prints_findings(const struct invocation *call)
{
	return call->format == OUTPUT_SARIF ||
	       (call->command == EXEC_REVIEW && call->format == OUTPUT_TEXT);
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

	strings_addf(&arguments, "--format=%s", prints_findings(call) ? "text" : format);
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

/* A shallow copy of the settings, as the next agent-run is to have them. */
static struct run_settings settings_now(const struct pipeline *pipeline)
{
	int64_t spent = (clock_ms() - pipeline->started_at) / SPENT_UNIT_MS * SPENT_UNIT_MS;
	struct run_settings settings = pipeline->call->run;

	/* The wait for stdin or git counts too. */
	if (settings.timeout_ms)
		settings.timeout_ms = MAX(settings.timeout_ms - spent, 1);
	if (pipeline->task.appended_prompt.length > 0)
		settings.appended_prompt.text = pipeline->task.appended_prompt.data;
	return settings;
}

static int start_run(struct pipeline *pipeline, const struct run_settings *settings, int input,
		     struct error *why)
{
	AUTO_STRINGS struct strings flags = { 0 }, arguments = { 0 };

	run_settings_to_flags(settings, 0, &flags);
	AUTO_CLOSE int settings_fd = options_to_fd(&flags, why), output = -1;

	if (settings_fd < 0 || open_pipe(&pipeline->filter.input.lines.fd, &output, why) < 0)
		return -1;
	fcntl(settings_fd, F_SETFD, 0);
	strings_addf(&arguments, OPTIONS_FD_FLAG "%d", settings_fd);
	return stage_start(STAGE_RUN, &(struct stage_plan){ &arguments, NULL, input, output }, why);
}

static int start_prompt(struct pipeline *pipeline, int *reader, struct error *why)
{
	const struct exec_task *task = &pipeline->task;
	AUTO_CLOSE int writer = -1;

	if (interrupt_check(why) < 0 || open_pipe(reader, &writer, why) < 0)
		return -1;
	struct stage_plan plan = { &task->arguments, pipeline->call->run.tools.cwd, task->input,
				   writer };

	return stage_start(STAGE_PROMPT, &plan, why);
}

static void note_event(struct pipeline *pipeline, const cJSON *event)
{
	diagnostics_add(pipeline->diagnostics, event);
	if (pipeline->history && !json_member_is(event, "type", "delta") &&
	    !json_member_is(event, "type", "run_start"))
		json_add_copy(pipeline->history, NULL, event);
}

/* Writes an event that is not agent-run's. It is an event_sink. */
static int emit(void *context, cJSON *event, struct error *why)
{
	struct pipeline *pipeline = context;
	AUTO_JSON cJSON *owned = event;

	note_event(pipeline, owned);
	return event_write(&pipeline->filter.output, owned, why);
}

/* Makes the result of a correction that of the whole review. */
static void follow_result(cJSON *result, const cJSON *earlier, int64_t started_at)
{
	totals_add_result(result, earlier);
	json_set(result, "run_id", cJSON_CreateString(json_get_string_or(earlier, "run_id", "")));
	json_remove(result, "duration_ms");
	json_add_integer(result, "duration_ms", clock_ms() - started_at);
	/* A later stage that rejects the review must remove the entries of every run. */
	cJSON *keys = (cJSON *)json_get(json_get(result, "cache"), "keys");

	JSON_EACH(key, keys ? json_get(json_get(earlier, "cache"), "keys") : NULL)
		json_add_copy(keys, NULL, key);
}

/* Passes on every event but the result, which becomes ours. */
static int relay(struct pipeline *pipeline, struct error *why)
{
	struct filter *filter = &pipeline->filter;
	int got;

	interrupt_linger(LINGER_MS);
	while ((got = filter_next(filter, why)) > 0)
		note_event(pipeline, filter->input.current.json);
	if (filter->held.json) {
		if (pipeline->result)
			follow_result(filter->held.json, pipeline->result, pipeline->started_at);
		json_release(&pipeline->result);
		pipeline->result = TAKE(filter->held.json);
		return got;
	}
	if (got < 0)
		return -1;
	int status = stage_wait(STAGE_RUN);

	if (interrupt_check(why) < 0)
		return -1;
	return error_set(why, FAULT_INCOMPLETE_STREAM, "agent-run %s, and left no result",
			 child_ending(status).text);
}

/* Whoever reads the result may rely on the work having stopped. */
static void stop_stages(struct pipeline *pipeline)
{
	close_fd(&pipeline->filter.input.lines.fd);
	stage_kill(STAGE_PROMPT);
	stage_wait(STAGE_RUN);
	event_reader_release(&pipeline->filter.input);
	pipeline->filter.input = EVENT_READER(-1, RUN_OUTPUT);
}

static int run_once(struct pipeline *pipeline, struct error *why)
{
	const struct run_settings settings = settings_now(pipeline);
	int prompt = -1, status = start_prompt(pipeline, &prompt, why);

	if (status == 0)
		status = start_run(pipeline, &settings, prompt, why);
	close_fd(&prompt);
	if (status == 0)
		status = relay(pipeline, why);
	stop_stages(pipeline);
	return status;
}

/* Every attempt gets the prompt, so we read it for them. */
static int run_attempts(struct pipeline *pipeline, struct error *why)
{
	struct filter *filter = &pipeline->filter;
	AUTO_JSON cJSON *prompt = cJSON_CreateArray();
	const struct attempts_request request = { &pipeline->call->run,
						  (size_t)pipeline->call->attempts, prompt, emit,
						  pipeline };
	int got = start_prompt(pipeline, &filter->input.lines.fd, why);

	while (got >= 0 && (got = filter_next(filter, why)) > 0) {
		note_event(pipeline, filter->input.current.json);
		json_add(prompt, NULL, TAKE(filter->input.current.json));
	}
	stop_stages(pipeline);
	if (got < 0)
		return -1;
	interrupt_linger(LINGER_MS);
	pipeline->result = TAKE(filter->held.json) ?: attempts_run(&request, why);
	return pipeline->result ? 0 : -1;
}

/* The input of a run that goes on with the review. Its session, if it has one, holds all but the
 * schema and the last message. */
static int open_history(const struct pipeline *pipeline, bool has_session, struct error *why)
{
	struct event_writer writer = { .seq = pipeline->filter.output.seq, .corked = true };

	JSON_EACH(event, pipeline->history)
		if (!has_session || !event->next || json_member_is(event, "type", "options"))
			event_write(&writer, event, why);
	AUTO_BUF struct buf text = writer.queue;

	return file_in_memory(text.data, text.length, why);
}

/* To its readers the review stays one run, so they get neither the history again nor a new start.
 */
static int skip_history(struct filter *filter, struct error *why)
{
	int got;

	while ((got = event_read(&filter->input, why)) > 0)
		if (filter_hold_result(filter) || event_is(&filter->input.current, "run_start"))
			break;
	return got;
}

static int ask_for_places(struct pipeline *pipeline, int64_t fix, const char *wrong,
			  struct error *why)
{
	struct run_settings settings = settings_now(pipeline);
	const char *session = json_get_string(pipeline->result, "session_id");
	AUTO_FREE char *trace = totals_trace_path(&settings, fix + 1);
	AUTO_FREE char *text = xasprintf(
		"These places of your findings exist neither before nor after the changes: %s\n"
		"Give each the real file and line, or leave it out if it is mistaken. "
		"Reply with all your findings again.",
		wrong);
	cJSON *message = event_new("message");

	json_add_string(message, "role", "user");
	json_add_string(message, "content", text);
	note_event(pipeline, message);
	json_release(&message);
	/* A journal holds one turn, and a replay finds its place by the history in its input. */
	settings.no_session |= !session || settings.journal || settings.replay;
	settings.session = settings.no_session ? NULL : (char *)session;
	settings.journal = NULL;
	settings.continues = false;
	settings.trace = trace;
	AUTO_CLOSE int input = open_history(pipeline, !settings.no_session, why);
	bool has_started = input >= 0 && totals_spend(pipeline->result, &settings, why) == 0 &&
			   start_run(pipeline, &settings, input, why) == 0 &&
			   skip_history(&pipeline->filter, why) >= 0;
	int status = has_started ? relay(pipeline, why) : -1;

	stop_stages(pipeline);
	return status;
}

static cJSON *new_failed_check(int64_t attempt, const char *output)
{
	cJSON *event = event_new("check");

	json_add_string(event, "kind", "schema");
	json_add_string(event, "status", "failed");
	json_add_integer(event, "attempt", attempt);
	json_add_string(event, "output", output);
	return event;
}

/* Sends the findings back until each names a place that exists. */
static int correct_findings(struct pipeline *pipeline, struct error *why)
{
	for (int64_t fixes = 0; result_exit_code(pipeline->result) == EXIT_DONE; fixes++) {
		AUTO_BUF struct buf wrong = { 0 };

		if (findings_locate(&pipeline->findings, pipeline->result, &wrong, why) < 0)
			return -1;
		if (wrong.length == 0)
			return 0;
		AUTO_FREE char *reason =
			xasprintf("the findings name places that do not exist: %s", wrong.data);

		if (emit(pipeline, new_failed_check(fixes + 1, reason), why) < 0)
			return -1;
		if (fixes == pipeline->call->run.max_fixes) {
			cache_reject_result(pipeline->result);
			return error_set(why, FAULT_STRUCTURED_OUTPUT_INVALID,
					 "after %" PRId64 " fix%s (--max-fixes): %s", fixes,
					 fixes == 1 ? "" : "es", reason);
		}
		if (ask_for_places(pipeline, fixes + 1, wrong.data, why) < 0)
			return -1;
	}
	return 0;
}

static int run_review(struct pipeline *pipeline, struct error *why)
{
	pipeline->history = cJSON_CreateArray();
	return run_once(pipeline, why) < 0 ? -1 : correct_findings(pipeline, why);
}

/* agent-prompt gets the prompt from us, and so cannot name the file that it came from. */
static int prepare_depfile(struct pipeline *pipeline, struct error *why)
{
	const struct invocation *call = pipeline->call;
	AUTO_FREE char *path = invocation_path(call, call->depfile);
	AUTO_FREE char *destination = path_destination(path);

	if (text_equal(destination, pipeline->answer_destination))
		return error_set(why, FAULT_BAD_INVOCATION, "--depfile and -o both name %s",
				 call->depfile);
	AUTO_CLOSE int trial = file_open_spool(path, why);
	AUTO_FREE char *source = call->input ? realpath("/dev/stdin", NULL) : NULL;

	if (trial < 0 || !source)
		return trial < 0 ? -1 : 0;
	AUTO_JSON cJSON *event = event_new_read(source);

	return event_write(&pipeline->filter.output, event, why);
}

static int prepare_answer_file(struct pipeline *pipeline, struct error *why)
{
	pipeline->answer_path = invocation_path(pipeline->call, pipeline->call->last_message);
	pipeline->answer_destination = path_destination(pipeline->answer_path);
	AUTO_CLOSE int trial = file_open_spool(pipeline->answer_path, why);

	return trial < 0 ? error_recast(why, FAULT_OUTPUT_LAST_MESSAGE_WRITE_FAILED) : 0;
}

static int write_answer_file(const struct pipeline *pipeline, struct error *why)
{
	AUTO_BUF struct buf answer = { 0 };

	if (prints_findings(pipeline->call))
		findings_write(&answer, &pipeline->findings, pipeline->call->format,
			       pipeline->result);
	else
		answer_append_line(&answer, pipeline->result);
	if (path_check_destination(pipeline->answer_path, pipeline->answer_destination, why) < 0 ||
	    file_replace(pipeline->answer_path, buf_text(&answer), answer.length, why) < 0)
		return error_recast(why, FAULT_OUTPUT_LAST_MESSAGE_WRITE_FAILED);
	return 0;
}

/* A file that plainly cannot be written fails now, before any request is paid for. */
static int open_outputs(struct pipeline *pipeline, struct error *why)
{
	const struct invocation *call = pipeline->call;

	if (call->diagnostics) {
		AUTO_FREE char *dir = invocation_path(call, call->diagnostics);

		if (!(pipeline->diagnostics = diagnostics_open(dir, why)))
			return -1;
	}
	if (call->last_message && !text_equal(call->last_message, "-") &&
	    prepare_answer_file(pipeline, why) < 0)
		return -1;
	return call->depfile ? prepare_depfile(pipeline, why) : 0;
}

static int run_task(struct pipeline *pipeline, struct error *why)
{
	if (pipeline->call->run.timeout_ms)
		interrupt_after(pipeline->call->run.timeout_ms);
	if (open_outputs(pipeline, why) < 0)
		return -1;
	int status = exec_task_prepare(&pipeline->task, pipeline->call, why);

	if (status == 0) {
		log_warn("there are no changes to review%s",
			 pipeline->call->run.checks.count > 0 ? ", so no --check was run" : "");
		pipeline->result = findings_none();
	}
	if (status <= 0)
		return status;
	if (pipeline->call->command == EXEC_REVIEW)
		return run_review(pipeline, why);
	return pipeline->call->attempts ? run_attempts(pipeline, why) : run_once(pipeline, why);
}

static void fail_result(struct pipeline *pipeline, const struct error *why)
{
	AUTO_JSON cJSON *old = pipeline->result;

	pipeline->result = result_overrule(old, why);
}

static void restore_variant(cJSON *result, const struct invocation *call)
{
	if (!call->variant || !json_member_is(result, "model", call->run.model))
		return;
	AUTO_FREE char *whole = xasprintf("%s#%s", call->run.model, call->variant);

	json_set(result, "model", cJSON_CreateString(whole));
}

/* Ends the stream. The exit code is agent-render's, since stdout may yet fail. */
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

static int print_findings(struct pipeline *pipeline)
{
	AUTO_BUF struct buf report = { 0 };
	struct error why;

	findings_write(&report, &pipeline->findings, pipeline->call->format, pipeline->result);
	AUTO_JSON cJSON *output = json_take(pipeline->result, "output");
	int exit_code = finish_render(pipeline);

	json_add(pipeline->result, "output", TAKE(output));
	if (exit_code != result_exit_code(pipeline->result))
		return exit_code;
	return io_print(&report, &why) < 0 ? error_report(&why) : exit_code;
}

static int report_result(struct pipeline *pipeline)
{
	const struct invocation *call = pipeline->call;
	struct error why;

	if (result_exit_code(pipeline->result) == EXIT_DONE &&
	    (interrupt_check(&why) < 0 ||
	     (pipeline->answer_path && write_answer_file(pipeline, &why) < 0)))
		fail_result(pipeline, &why);
	restore_variant(pipeline->result, call);
	diagnostics_finish(pipeline->diagnostics, pipeline->result);
	int exit_code = prints_findings(call) ? print_findings(pipeline) : finish_render(pipeline);

	if (exit_code == EXIT_DONE && findings_gate(call, pipeline->result, &why) < 0)
		return error_report(&why);
	return exit_code;
}

int exec_pipeline(const struct invocation *call, const struct error *failure)
{
	AUTO(pipeline_release)
	struct pipeline pipeline = { .call = call,
				     .started_at = clock_ms(),
				     .task.input = -1,
				     .filter.input = EVENT_READER(-1, RUN_OUTPUT),
				     .findings.checkout = &pipeline.task.checkout };
	struct error why;

	if (start_render(&pipeline, failure != NULL, &why) < 0)
		return error_report(failure ?: &why);
	if (failure || run_task(&pipeline, &why) < 0)
		fail_result(&pipeline, failure ?: &why);
	else if (!pipeline.task.uses_stdin)
		stdin_warn_if_unread(); /* only now, to catch data that came late */
	return report_result(&pipeline);
}
