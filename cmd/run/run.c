#include "run/run.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "client/prove_client.h"
#include "run/after_change.h"
#include "run/calls.h"
#include "run/delegate.h"
#include "run/permission.h"
#include "run/reads.h"
#include "run/scratch.h"
#include "run/snapshot.h"
#include "run/step.h"

void run_init(struct run *run, const struct run_settings *settings, struct filter *filter)
{
	*run = (struct run){ .settings = settings,
			     .filter = filter,
			     .policy = settings->policy,
			     .options = cJSON_CreateObject(),
			     .toolset = { .settings = settings, .models = &run->models },
			     .replies = { .models = &run->models } };
	run->policy.allow = (struct strings){ 0 };
	strings_add_all(&run->policy.allow, &settings->policy.allow);
	turn_restart(&run->turn, !settings->no_session);
}

void run_release(struct run *run)
{
	toolset_release(&run->toolset);
	before_call_release(&run->before_call);
	replies_release(&run->replies);
	models_release(&run->models);
	session_close(&run->session.file);
	free(run->session.id);
	turn_release(&run->turn);
	conversation_release(&run->conversation);
	json_release(&run->options);
	strings_release(&run->policy.allow);
	free(run->workspace);
}

/* An event is stored first: a run that resumes must know all that the stream has shown. */
static int write_event(struct run *run, const cJSON *event, struct error *why)
{
	struct event_writer *output = &run->filter->output;

	if (run->session.file.path && !json_member_is(event, "type", "delta") &&
	    session_append(&run->session.file, event, output->seq + 1, why) < 0)
		return -1;
	return event_write(output, event, why);
}

int run_emit(struct run *run, cJSON *event, struct error *why)
{
	AUTO_JSON cJSON *owned = event;

	result_note_refused_host(&run->turn.refused_hosts, event);
	return write_event(run, owned, why);
}

int run_record(struct run *run, cJSON *event, struct error *why)
{
	AUTO_JSON cJSON *owned = event;

	if (write_event(run, owned, why) < 0)
		return -1;
	return conversation_add(&run->conversation, &owned, why);
}

int run_tell_model(struct run *run, const char *purpose, struct error *why, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvasprintf(format, arguments);

	va_end(arguments);
	cJSON *message = history_new_message(purpose, text);

	models_mask_json(&run->models, message);
	return run_record(run, message, why);
}

int run_find_workspace(struct run *run, struct error *why)
{
	const char *dir = run->settings->tools.cwd ?: ".";
	AUTO_FREE char *path = realpath(dir, NULL);

	if (!path)
		return error_sys(why, FAULT_BAD_INVOCATION, "the workspace %s", dir);
	AUTO_JSON cJSON *name = json_from_bytes(path, strlen(path));

	run->workspace = xstrdup(json_string(name));
	return 0;
}

static int emit_check(void *run, cJSON *event, struct error *why)
{
	return run_emit(run, event, why);
}

static cJSON *call_check(void *run, const cJSON *call, struct error *why)
{
	return calls_send(run, call, why);
}

/* The tool server stops the model's background jobs before any check, even this one. */
static int stop_jobs(struct run *run, struct error *why)
{
	AUTO_JSON cJSON *call = event_new("tool_call");

	json_add_string(call, "id", "stop_jobs");
	json_add_string(call, "name", "run_command");
	json_add_string(json_add_object(call, "arguments"), "command", "true");
	json_add_bool(call, "check", true);
	AUTO_JSON cJSON *result = calls_send(run, call, why);

	return result ? 0 : -1;
}

static int prove_checks(void *context, const struct verifier_stage *stage, struct proof *proof,
			struct error *why)
{
	struct run *run = context;
	AUTO_STRINGS struct strings environment = { 0 };
	struct prove_request request = { .settings = run->settings,
					 .environment = &environment,
					 .run_files = &run->toolset.files.paths };

	/* Checks that ran on a --tool-server cannot be repeated here. */
	if (run->settings->tool_servers.count == 0) {
		request.snapshot = run->settings->snapshot ?: run->turn.first_snapshot;
		request.patch = run->turn.kept_patch;
	}
	if (stage->is_before_checks && prove_prepares(&request) && stop_jobs(run, why) < 0)
		return -1;
	models_add_keyless_environment(&run->models, &environment);
	return prove_work(&request, stage, proof, why);
}

int run_init_verifier(struct run *run, struct error *why)
{
	const cJSON *schema = json_get(run->options, "schema");

	verifier_release(&run->turn.verifier);
	run->turn.verifier = (struct verifier){ .checks = &run->settings->checks,
						.max_fixes = run->settings->max_fixes,
						.emit = emit_check,
						.call = call_check,
						.prove = prove_checks,
						.context = run };
	if (verifier_accept_checks(run->turn.verifier.checks, why) < 0)
		return -1;
	if (schema && !(run->turn.verifier.schema = schema_compile(schema, NULL, why)))
		return error_prefix(why, "the stream's schema");
	return 0;
}

int run_start_tools(struct run *run, struct error *why)
{
	protected_files_list(&run->toolset.files, run->settings, run->replies.budget.ledger.path);
	if (before_call_prepare(&run->before_call, run->settings, &run->models, run->workspace,
				why) < 0)
		return -1;
	/* This run has copies of the hooks' scripts, but the next one will take the originals. */
	protected_files_watch(&run->toolset.files, &run->before_call.scripts);
	/* The tool server builds its sandbox while step_open_client loads libcurl. */
	if (toolset_start(&run->toolset, run->turn.kept_patch, why) < 0 ||
	    step_open_client(run, why) < 0 || toolset_list(&run->toolset, why) < 0 ||
	    permission_check_rules(run, why) < 0 || after_change_check_server(run, why) < 0)
		return -1;
	return delegate_check_settings(run, why);
}

static cJSON *describe_sandbox(const struct run *run)
{
	const struct tool_settings *tools = &run->settings->tools;
	const cJSON *hello = toolset_hello(&run->toolset);
	cJSON *sandbox = cJSON_Duplicate(json_get(hello, "sandbox"), true);

	if (!sandbox) {
		AUTO_FREE char *mode = option_choice_word(SANDBOX_MODE_NAMES, (int)tools->mode);

		sandbox = cJSON_CreateObject();
		json_add_string(sandbox, "mode", mode);
		json_add_string(sandbox, "tier", "none");
		json_add_array(sandbox, "gaps");
	}
	if (tools->scratch && !json_get(sandbox, "scratch"))
		json_add_string(sandbox, "scratch", hello ? "other" : "unused");
	if (tools->track_reads && !json_get(sandbox, "track_reads"))
		json_add_bool(sandbox, "track_reads", true);
	return sandbox;
}

cJSON *run_describe(const struct run *run, const char *type)
{
	int64_t window =
		run->settings->context_window ?: run->models.of[MODEL_PRIMARY].context_window;
	cJSON *event = event_new(type);

	json_add_string(event, "run_id", run->turn.run_id);
	json_add_string(event, "session_id", run->session.id);
	json_add_string(event, "parent_session_id", run->settings->parent_session);
	json_add_string(event, "model", run->models.of[MODEL_PRIMARY].id);
	if (window > 0)
		json_add_integer(event, "context_window", window);
	json_add_string(
		event, "workspace",
		json_get_string_or(toolset_hello(&run->toolset), "workspace", run->workspace));
	json_add(event, "sandbox", describe_sandbox(run));
	return event;
}

int run_emit_start(struct run *run, struct error *why)
{
	run->turn.run_id = xstrdup(random_id().text);
	cJSON *event = run_describe(run, "run_start");

	json_add_bool(event, "resumed", run->turn.is_resumed);
	return run_emit(run, event, why) < 0 ? -1 : reads_emit(run, why);
}

static int emit_final_event(void *context, cJSON *event, struct error *why)
{
	struct run *run = context;
	AUTO_JSON cJSON *owned = event;
	int kept = scratch_mask_event(run, event, why);

	return kept > 0 ? run_emit(run, TAKE(owned), why) : kept;
}

int run_finish_tools(struct run *run, struct error *why)
{
	if (toolset_finish(&run->toolset, emit_final_event, run, why) < 0)
		return -1;
	return toolset_check_files(&run->toolset, why);
}

static cJSON *describe_outcome(struct run *run, struct error *failure)
{
	if (failure)
		models_mask_error(&run->models, failure);
	cJSON *result = result_new(failure);

	result_add_refused_hosts(result, &run->turn.refused_hosts);
	verifier_describe_outcome(&run->turn.verifier, result);
	json_add_string(result, "prompt_id",
			run->settings->duplex ? run->duplex_input->turn_id : NULL);
	json_add_string(result, "run_id", run->turn.run_id);
	json_add_string(result, "session_id", run->session.id);
	json_add_string(result, "model",
			(run->replies.client.model ?: &run->models.of[MODEL_PRIMARY])->id);
	usage_describe(result, &run->replies.client.usage);
	if (run->replies.client.usage_incomplete)
		json_add_bool(result, "usage_incomplete", true);
	replies_finish_turn(&run->replies, failure, result);
	json_add_integer(result, "steps", run->turn.steps);
	json_add_integer(result, "denials", run->turn.denials);
	json_add_integer(result, "duration_ms", clock_ms() - run->turn.started_at);
	for (size_t i = 0; i < run->toolset.server_count; i++)
		if (run->toolset.servers[i].reported_failure)
			result_note_reported(result, run->filter->output.fd);
	return result;
}

static void add_fields(cJSON *to, const cJSON *from)
{
	JSON_EACH(field, from)
		json_add_copy(to, field->string, field);
}

int run_finish(struct run *run, struct error *failure)
{
	if (failure)
		scratch_save_patch(run, failure);
	AUTO_JSON cJSON *result = describe_outcome(run, failure);
	struct error why;

	/* Whoever reads the last result may rely on every command being gone. */
	if (!run->settings->duplex || run->toolset.is_lost)
		toolset_stop(&run->toolset);
	AUTO_JSON cJSON *changes = snapshot_finish_turn(run);

	add_fields(result, changes);
	/* A turn that failed before run_start leaves the session as it was found. */
	if (run->session.file.path && !run->turn.run_id)
		session_withdraw(&run->session.file);
	if (run->session.file.path &&
	    session_append(&run->session.file, result, run->filter->output.seq + 1, &why) < 0 &&
	    !failure) {
		json_release(&result);
		result = describe_outcome(run, &why);
		add_fields(result, changes);
	}
	if (result_exit_code(result) == EXIT_DONE)
		scratch_drop_patch(run);
	/* The next stage may open the session as soon as it has the result. */
	session_close(&run->session.file);
	return filter_finish(run->filter, result);
}
