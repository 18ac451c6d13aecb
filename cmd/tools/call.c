/* One tool_call, from its event to its result. */
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/text.h"
#include "proc/sweep.h"
#include "tools/jobs.h"
#include "tools/refusals.h"
#include "tools/seen.h"
#include "tools/startup.h"
#include "tools/state.h"

enum { CRASHES_MAX = 3, NAMES_MAX = 10 };
/* Extra time for a tool that enforces the limit itself, so that it can report the timeout. */
#define TIMEOUT_GRACE_MS SWEEP_STOP_MS

struct hosted_call {
	struct host *host;
	cJSON *event;
	struct catalog_tool *tool;
	const struct plugin *plugin;
	int64_t time_limit;
	struct outcome outcome;
	cJSON *scratch;	      /* for a check: what scratch_describe said before it */
	cJSON *instructions;  /* of the directories that it is the first to come near */
	cJSON *changed;	      /* the answer to `list_changes` */
	bool disables_plugin; /* this was its last allowed crash */
};

/* When the tool enforces the limit itself, its worker and background jobs survive a timeout. */
static void pass_time_limit_to_tool(struct hosted_call *call)
{
	const char *name = json_get_string(call->tool->entry, "timeout_argument");
	cJSON *arguments = (cJSON *)json_get(call->event, "arguments");
	double most = (double)call->time_limit / SECOND_MS;

	if (!name)
		return;
	AUTO_JSON cJSON *given = json_take(arguments, name);
	double asked = json_double(given, 0);

	json_add_double(arguments, name, asked > 0 ? MIN(asked, most) : most);
	call->time_limit += TIMEOUT_GRACE_MS;
}

static int await_outcome(struct hosted_call *call, struct worker *worker, struct error *why)
{
	struct inbox *inbox = &call->host->inbox;
	int64_t deadline = clock_ms() + call->time_limit;

	while (call->outcome.state == OUTCOME_PENDING) {
		struct pollfd fds[WORKER_FDS + 1] = { inbox_poll_fd(inbox) };

		worker_poll_fds(worker, fds + 1);
		if (interrupt_poll(fds, COUNT_OF(fds), deadline, why) < 0)
			return -1;
		inbox_take(inbox, fds[0].revents);
		worker_pump(worker, fds + 1, &call->outcome);
		if (call->outcome.state != OUTCOME_PENDING)
			break;
		if (inbox_first_is_cancelled(inbox))
			outcome_fail(&call->outcome,
				     "cancelled; all that this tool started was stopped");
		else if (clock_ms() >= deadline)
			outcome_fail(&call->outcome, "timed out after %s (--tool-timeout)",
				     duration_format(call->host->settings->tool_timeout).text);
		if (call->outcome.state != OUTCOME_PENDING) {
			worker_terminate(worker);
			worker_stop(worker);
		}
	}
	return 0;
}

static int run_in(struct hosted_call *call, struct worker *worker, const struct temp *temp,
		  unsigned extra_rights, struct error *why)
{
	struct worker_code code = { .library = call->plugin->library };
	struct sandbox_job job = { .rights = call->plugin->rights | extra_rights,
				   .code = call->plugin->dir,
				   .temp = temp };

	if (!worker_is_running(worker) &&
	    (proxy_serve(&call->host->proxy, &job, why) < 0 ||
	     worker_start(worker, &call->host->sandbox, job, &code, why) < 0)) {
		if (error_is_interruption(why))
			return -1;
		outcome_fail(&call->outcome, "the tool could not be started: %s", why->text);
		return 0;
	}
	pass_time_limit_to_tool(call);
	AUTO_FREE char *arguments = json_print(json_get(call->event, "arguments"));
	const cJSON *given = json_get(call->event, "rules");
	AUTO_FREE char *rules = cJSON_IsObject(given) ? json_print(given) : NULL;
	AUTO_FREE char *seen = seen_for_plugin(call->host->seen, job.rights);

	worker_ask(worker, call->tool->name, arguments, rules, seen);
	return await_outcome(call, worker, why);
}

static int run_for_model(struct hosted_call *call, struct error *why)
{
	struct worker_slot *slot = &call->host->slots[call->tool->plugin];

	if (slot->crashes >= CRASHES_MAX) {
		outcome_fail(&call->outcome,
			     "%s crashed %d times in a row and is off; take another way",
			     call->tool->name, CRASHES_MAX);
		return 0;
	}
	if (!worker_is_running(&slot->worker))
		worker_stop(&slot->worker);
	if (slot->worker.process.limit.text[0])
		outcome_hint(&call->outcome, "sandbox: earlier background jobs were stopped %s",
			     slot->worker.process.limit.text);
	int status = run_in(call, &slot->worker, &call->host->temp, 0, why);

	/* A command that is interrupted ends, even with --keep-jobs. */
	if (status < 0)
		worker_dismiss(&slot->worker);
	slot->crashes = call->outcome.crashed ? slot->crashes + 1 : 0;
	call->disables_plugin = slot->crashes == CRASHES_MAX;
	return status;
}

int host_restore(struct host *host, const cJSON *id, bool is_thorough,
		 struct restored_files *restored, struct error *why)
{
	int status = control_watch_restore(&host->watch, is_thorough, restored, why);
	struct error ignored; /* a broken output fails the next write too */

	branch_switch_settle(&host->branches);
	for (size_t i = 0; i < restored->count; i++) {
		const struct restored_file *file = &restored->items[i];
		AUTO_JSON cJSON *event = event_new("file_restored");

		if (id)
			json_add_copy(event, "id", id);
		json_add(event, "path", json_from_bytes(file->path, strlen(file->path)));
		if (file->rejected)
			json_add(event, "rejected",
				 json_from_bytes(file->rejected, strlen(file->rejected)));
		event_write(host->output, event, &ignored);
	}
	return status;
}

/* Tells the model, though not where the rejected versions are: that differs from run to run. With
 * `fails_call`, a change to a file that existed makes the call fail. */
static int restore_protected(struct hosted_call *call, bool is_thorough, bool fails_call,
			     struct error *why)
{
	AUTO(restored_files_release) struct restored_files restored = { 0 };
	AUTO_BUF struct buf names = { 0 };

	if (host_restore(call->host, json_get(call->event, "id"), is_thorough, &restored, why) < 0)
		return -1;
	for (size_t i = 0; i < restored.count; i++) {
		const char *path = restored.items[i].path;

		if (fails_call && !restored.items[i].was_added)
			call->outcome.state = OUTCOME_ERROR;
		if (i >= NAMES_MAX)
			continue;
		buf_puts(&names, i ? ", " : "");
		text_append_visible(&names, path, strlen(path), TEXT_ONE_LINE);
	}
	if (restored.count > NAMES_MAX)
		buf_printf(&names, " and %zu more", restored.count - NAMES_MAX);
	if (restored.count > 0)
		outcome_hint(&call->outcome,
			     "sandbox: protected, and so restored: %s. That change was undone; "
			     "take another way",
			     names.data);
	return 0;
}

/* A run that calls no tool that can write pays nothing for this. */
static int start_watching(struct host *host, struct error *why)
{
	if (host->is_watching || host->sandbox.mode != SANDBOX_WORKSPACE)
		return 0;
	host->is_watching = true;
	host->watch.temp = &host->temp;
	host->watch.is_from_branch = branch_switch_explains;
	host->watch.context = &host->branches;
	branch_switch_start(&host->branches, &host->sandbox);
	control_watch_start(&host->watch, &host->sandbox);
	return control_watch_supervise(&host->watch, &host->temp, why);
}

/* The model's processes are stopped, and the check gets a temporary directory of its own. So the
 * model can influence a check only through the files of the workspace, or with --keep-jobs. */
static int run_check(struct hosted_call *call, struct error *why)
{
	struct host *host = call->host;
	struct worker worker = { 0 };
	struct temp temp = { 0 };

	for (size_t i = 0; i < host->catalog.plugin_count; i++)
		if (host->catalog.plugins[i].rights & RIGHT_EXEC && !host->settings->keep_jobs)
			worker_stop(&host->slots[i].worker);
	/* A background job may have changed a protected test since the last call. */
	if (restore_protected(call, true, false, why) < 0)
		return -1;
	/* Without a description, the patch is taken to leave something out. */
	if (host->scratch)
		call->scratch = scratch_describe(host->scratch, why);
	if (temp_make(&temp, why) < 0)
		return -1;
	bool failed = control_watch_supervise(&host->watch, &temp, why) < 0 ||
		      run_in(call, &worker, &temp, RIGHT_CHECK, why) < 0;

	worker_stop(&worker);
	failed |= control_watch_supervise(&host->watch, &host->temp, why) < 0;
	temp_remove(&temp);
	return failed ? -1 : 0;
}

static void refuse_unknown(struct hosted_call *call, const char *name)
{
	const struct catalog *catalog = &call->host->catalog;
	AUTO_BUF struct buf known = { 0 };

	for (size_t i = 0; i < catalog->tool_count; i++)
		buf_printf(&known, "%s%s", i ? ", " : "", catalog->tools[i].name);
	outcome_fail(&call->outcome, "there is no tool named '%.64s'; the tools are %s", name,
		     buf_text(&known));
}

/* Only a command gets this hint, since a plugin explains its own failures. Its exit status says
 * little: in `make 2>&1 | tail` it is that of tail. */
static void explain_refusal(struct hosted_call *call)
{
	AUTO_JSON cJSON *text = outcome_text(&call->outcome);
	const char *hint = sandbox_hint(&call->host->sandbox, json_string(text));

	if (hint && !call->plugin->named_network &&
	    json_member_is(call->tool->entry, "subject_kind", "command"))
		outcome_hint(&call->outcome, "sandbox: %s", hint);
}

static bool would_write_mask(const struct hosted_call *call)
{
	if (!(call->host->catalog.plugins[call->tool->plugin].rights & RIGHT_WRITE))
		return false;
	AUTO_FREE char *arguments = json_print(json_get(call->event, "arguments"));

	return checkout_secrets_holds_mask(call->host->secrets, arguments);
}

/* The outcome's filter, which sees a tool's text before it is cut or saved. The tool may have just
 * made the secret file that it prints. */
static void mask_output(void *context, struct buf *pending, struct buf *out, bool has_more)
{
	const struct hosted_call *call = context;

	checkout_secrets_update_after(call->host->secrets, json_get(call->event, "arguments"));
	checkout_secrets_mask_stream(call->host->secrets, pending, out, has_more);
}

static int read_instructions(struct hosted_call *call, struct error *why)
{
	if (!call->plugin || !json_get(call->event, "instructed"))
		return 0;
	call->instructions = startup_read_nested_instructions(&call->host->sandbox,
							      call->tool->entry, call->event, why);
	checkout_secrets_mask_json(call->host->secrets, call->instructions);
	/* The call has run, so its result counts for more. The next call tries again. */
	return !call->instructions && error_is_interruption(why) ? -1 : 0;
}

static int list_changes(struct hosted_call *call, struct error *why)
{
	call->outcome.state = OUTCOME_OK;
	call->changed = changed_files_take(&call->host->changed_files, &call->host->sandbox, why);
	return call->changed ? 0 : error_prefix(why, "--after-change");
}

static int run_call(struct hosted_call *call, struct error *why)
{
	struct host *host = call->host;
	const char *name = json_get_string_or(call->event, "name", "");
	bool is_check = json_get_bool(call->event, "check") && text_equal(name, "run_command");
	struct error invalid;

	if (json_get_bool(call->event, "list_changes"))
		return list_changes(call, why);
	seen_recall(&host->seen, call->event);
	call->tool = catalog_find(&host->catalog, name);
	if (inbox_first_is_cancelled(&host->inbox))
		outcome_fail(&call->outcome, "cancelled before it started");
	else if (!call->tool)
		refuse_unknown(call, name);
	else if (catalog_check_arguments(call->tool, (cJSON *)json_get(call->event, "arguments"),
					 &invalid) < 0)
		outcome_fail(&call->outcome, "not run: %s", invalid.text);
	else if (!is_check && would_write_mask(call))
		outcome_fail(
			&call->outcome,
			"not run: " SECRET_MASK " stands for a secret, and would take its place. "
			"Leave that text alone and edit around it; programs still read the real value");
	if (call->outcome.state != OUTCOME_PENDING)
		return 0;

	if (!host->temp.path &&
	    (temp_make(&host->temp, why) < 0 || skills_link(&host->skills, &host->temp, why) < 0))
		return -1;
	/* Before the first tool can remove a secret file, or commit one. */
	if (!host->has_run_tool)
		checkout_secrets_update(host->secrets);
	host->has_run_tool = true;
	host->spill_dir.fd = host->temp.fd;
	call->plugin = &host->catalog.plugins[call->tool->plugin];
	if (call->plugin->rights & RIGHT_WRITE && start_watching(host, why) < 0)
		return -1;
	if (control_watch_mounts_lost(&host->watch, &host->sandbox))
		for (size_t i = 0; i < host->catalog.plugin_count; i++)
			worker_stop(&host->slots[i].worker);
	if ((is_check ? run_check(call, why) : run_for_model(call, why)) < 0)
		return -1;
	outcome_flush(&call->outcome);
	checkout_secrets_mask(host->secrets, &call->outcome.notes);
	checkout_secrets_mask_json(host->secrets, call->outcome.emitted);
	if (!refusals_report(host, json_get(call->event, "id"), &call->outcome) &&
	    (!is_check || call->outcome.state == OUTCOME_ERROR))
		explain_refusal(call);
	/* A check that has changed a protected file proves nothing. */
	if (restore_protected(call, is_check, is_check, why) < 0)
		return -1;
	checkout_secrets_mask(host->secrets, &call->outcome.hints);
	/* A check's output is quoted in a message, which has no field for hints. */
	if (is_check) {
		buf_puts(&call->outcome.notes, buf_text(&call->outcome.hints));
		buf_release(&call->outcome.hints);
	}
	return 0;
}

static int write_events(const struct hosted_call *call, struct error *why)
{
	struct reads *reads = &call->host->reads;

	if (reads_report(reads, call->host->output, json_get(call->event, "id"), why) < 0)
		return -1;
	for (cJSON *event = (cJSON *)json_first(call->outcome.emitted); event;
	     event = event->next) {
		if (!tool_event_is_valid(event))
			continue;
		if (json_member_is(event, "type", "file_read") &&
		    reads_cover(reads, json_get_string(event, "path")))
			continue;
		json_set(event, "id", cJSON_Duplicate(json_get(call->event, "id"), true));
		if (event_write(call->host->output, event, why) < 0)
			return -1;
	}
	return 0;
}

static cJSON *make_content(const struct outcome *outcome, const struct sandbox *sandbox)
{
	AUTO_JSON cJSON *output = outcome_text(outcome);
	AUTO_FREE char *rewritten = sandbox_rewrite_paths(sandbox, json_string(output));
	AUTO_JSON cJSON *text = cJSON_CreateString(rewritten);
	AUTO_JSON cJSON *parts = cJSON_CreateArray();
	bool has_image = false;

	if (json_string(text)[0])
		json_add_copy(json_add(parts, NULL, event_new("text")), "text", text);
	JSON_EACH(emitted, outcome->emitted) {
		const char *media_type = json_get_string(emitted, "media_type");
		const char *data = json_get_string(emitted, "data");

		if (!json_member_is(emitted, "type", "image") || !media_type || !data)
			continue;
		cJSON *image = json_add(parts, NULL, event_new("image"));

		json_add_string(image, "name", json_get_string(emitted, "name"));
		json_add_string(image, "media_type", media_type);
		json_add_string(image, "data", data);
		has_image = true;
	}
	return has_image ? TAKE(parts) : TAKE(text);
}

/* The result names the disabled tools, so that a resumed run does not try them again. */
static void list_retired_tools(cJSON *names, const struct hosted_call *call)
{
	const struct catalog *catalog = &call->host->catalog;

	for (size_t i = 0; i < catalog->tool_count; i++)
		if (catalog->tools[i].plugin == call->tool->plugin)
			json_add_string(names, NULL, catalog->tools[i].name);
}

static bool has_running_jobs(const struct host *host)
{
	for (size_t i = 0; i < host->catalog.plugin_count; i++)
		if (host->catalog.plugins[i].rights & RIGHT_EXEC &&
		    jobs_are_running(&host->slots[i].worker))
			return true;
	return false;
}

static int write_result(const struct hosted_call *call, int64_t duration, struct error *why)
{
	AUTO_JSON cJSON *result = event_new("tool_result");

	json_add_copy(result, "id", json_get(call->event, "id"));
	json_add_string(result, "name", json_get_string(call->event, "name"));
	json_add_string(result, "status", call->outcome.state == OUTCOME_OK ? "ok" : "error");
	json_add(result, "content", make_content(&call->outcome, &call->host->sandbox));
	if (call->outcome.hints.length > 0) {
		AUTO_FREE char *hint =
			sandbox_rewrite_paths(&call->host->sandbox, call->outcome.hints.data);

		json_add(result, "hint", json_from_bytes(hint, strlen(hint)));
	}
	json_add_integer(result, "duration_ms", duration);
	seen_record(&call->host->seen, &call->outcome, result);
	json_add_copy(result, "scratch", call->scratch);
	json_add_borrowed(result, "changed", call->changed);
	if (json_first(call->instructions))
		json_add_borrowed(result, "instructions", call->instructions);
	if (has_running_jobs(call->host))
		json_add_bool(result, "jobs_running", true);
	if (call->disables_plugin)
		list_retired_tools(json_add_array(result, "retired"), call);
	return event_write(call->host->output, result, why);
}

/* The work is saved before the result is written, so that a resumed run has every change that the
 * model was told of. A failure is only a warning: the next save may work, and the final patch does
 * not depend on it. */
static int save_work(struct hosted_call *call, struct error *why)
{
	struct host *host = call->host;

	if (!host->scratch || !call->plugin)
		return 0;
	if (!host->has_answered && scratch_was_restored(host->scratch) &&
	    !json_get_bool(call->event, "check"))
		outcome_hint(&call->outcome, "the workspace was set up anew with your changes, but "
					     "without your commits or files that git ignores");
	host->has_answered = true;
	if (!(call->plugin->rights & RIGHT_WRITE) || scratch_save(host->scratch, why) == 0)
		return 0;
	if (error_is_interruption(why))
		return -1;
	if (!host->failed_to_save)
		log_warn("--scratch: cannot save the work for a resumed run: %s", why->text);
	host->failed_to_save = true;
	return 0;
}

int host_answer_call(struct host *host, struct error *why)
{
	int64_t started_at = clock_ms();
	struct hosted_call call = { .host = host,
				    .event = host->inbox.calls->child,
				    .time_limit = host->settings->tool_timeout,
				    .outcome = { .spill_dir = &host->spill_dir,
						 .filter = mask_output,
						 .filter_context = &call } };
	bool failed = run_call(&call, why) < 0 || read_instructions(&call, why) < 0 ||
		      write_events(&call, why) < 0 || save_work(&call, why) < 0 ||
		      write_result(&call, clock_ms() - started_at, why) < 0;

	outcome_release(&call.outcome);
	json_release(&call.scratch);
	json_release(&call.instructions);
	json_release(&call.changed);
	inbox_drop_first(&host->inbox);
	return failed ? -1 : 0;
}
