/* A bridged run, from its prompt to its result. */
#include "bridge/bridge.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/random.h"
#include "base/text.h"
#include "bridge/run_cli.h"
#include "bridge/task.h"
#include "client/prove_client.h"
#include "client/snapshot_client.h"
#include "client/snapshot_gap.h"
#include "client/tool_server.h"
#include "proc/environment.h"
#include "verify/verifier.h"

enum { LOG_VERSION = 1 };

struct bridge {
	const struct bridge_settings *settings;
	struct filter *filter;
	struct random_id run_id;
	int64_t started_at;
	int trace, log;

	cJSON *adapters;
	const cJSON *adapter;
	struct guards guards;
	struct cli_env env;
	struct bridge_task task;
	struct verifier verifier;
	struct tool_server checker;
	struct snapshot_client snapshot;
	cJSON *change_fields; /* for the result */
	/* For the programs that run checks or take the snapshot; neither holds a key. */
	struct strings environment, check_variables;

	struct buf prompt; /* the task and its requirements */
	struct cli_request request;
	struct cli cli;
	bool is_resumed; /* the request continues the session of the one before */
	struct cli_totals totals;
};

static int emit(void *context, cJSON *taken, struct error *why)
{
	struct bridge *bridge = context;
	AUTO_JSON cJSON *event = taken;

	mask_event(&bridge->env.mask, event);
	return event_write(&bridge->filter->output, event, why);
}

static int emit_user_message(struct bridge *bridge, const char *purpose, const char *text,
			     struct error *why)
{
	cJSON *message = event_new("message");

	json_add_string(message, "role", "user");
	json_add_string(message, "origin", "agent-run");
	json_add_string(message, "purpose", purpose);
	json_add_string(message, "content", text);
	return emit(bridge, message, why);
}

static bool is_not_secret(const void *context, const char *variable)
{
	(void)context;
	return !cli_env_key_of(variable);
}

static void list_keyless_variables(struct bridge *bridge)
{
	const struct strings *given = &bridge->settings->tools.env;

	environment_inherit_if(&bridge->environment, is_not_secret, NULL);
	for (size_t i = 0; i < given->count; i++)
		if (!cli_env_key_of(given->items[i]))
			strings_add(&bridge->check_variables, given->items[i]);
}

/* Each --check runs under the sandbox flags, and without any key. The result borrows its fields. */
static struct tool_settings check_settings(const struct bridge *bridge)
{
	struct tool_settings tools = bridge->settings->tools;

	tools.env = bridge->check_variables;
	tools.hide = bridge->settings->hidden_from_checks;
	tools.no_skills = true;
	tools.tool_timeout = bridge->settings->timeout_ms ?: BRIDGE_TIMEOUT_DEFAULT;
	return tools;
}

static int start_checker(struct bridge *bridge, struct error *why)
{
	AUTO_STRINGS struct strings flags = { 0 };
	const struct tool_settings tools = check_settings(bridge);

	options_to_argv(tool_options, &tools, &flags);
	if (tool_server_start(&bridge->checker, "agent-tools", &flags, &bridge->environment, why) <
	    0)
		return -1;
	return tool_server_greet(&bridge->checker, why);
}

/* The result is masked here, because a failed check's output is also sent to the CLI. */
static cJSON *call_check(void *context, const cJSON *call, struct error *why)
{
	struct bridge *bridge = context;

	event_child_send(&bridge->checker.child, call);
	for (;;) {
		AUTO_JSON cJSON *event = tool_server_receive(&bridge->checker, call, NEVER, why);

		if (!event)
			return NULL;
		if (!json_member_is(event, "type", "tool_result"))
			continue;
		checkout_secrets_update(bridge->env.mask.checkout);
		mask_event(&bridge->env.mask, event);
		return TAKE(event);
	}
}

static int prove_checks(void *context, const struct verifier_stage *stage, struct proof *proof,
			struct error *why)
{
	const struct bridge *bridge = context;
	const struct run_settings run = { .checks = bridge->settings->checks,
					  .may_change = bridge->settings->may_change,
					  .held_out = bridge->settings->held_out,
					  .tools = check_settings(bridge) };
	const struct prove_request request = { .settings = &run,
					       .environment = &bridge->environment,
					       .snapshot = bridge->snapshot.id };

	if (prove_work(&request, stage, proof, why) < 0)
		return -1;
	if (!proof->output)
		return 0;
	/* This output is also sent to the CLI. */
	AUTO_JSON cJSON *output = cJSON_CreateString(proof->output);

	mask_json(&bridge->env.mask, output);
	free(proof->output);
	proof->output = xstrdup(json_string(output));
	return 0;
}

/* The schema goes into the stream, for agent-validate and for later turns. */
static int take_schema_flag(struct bridge *bridge, struct error *why)
{
	AUTO_SCHEMA struct schema *schema = schema_load(bridge->settings->schema, NULL, why);

	if (!schema)
		return -1;
	cJSON *options = event_new("options");

	json_release(&bridge->task.schema);
	bridge->task.schema = schema_bundle(schema);
	json_add_copy(options, "schema", bridge->task.schema);
	return emit(bridge, options, why);
}

static int init_verifier(struct bridge *bridge, struct error *why)
{
	struct verifier *verifier = &bridge->verifier;

	*verifier = (struct verifier){ .checks = &bridge->settings->checks,
				       .max_fixes = bridge->settings->max_fixes,
				       .emit = emit,
				       .call = call_check,
				       .prove = prove_checks,
				       .context = bridge };
	if (bridge->settings->schema && take_schema_flag(bridge, why) < 0)
		return -1;
	if (bridge->task.schema &&
	    !(verifier->schema = schema_compile(bridge->task.schema, NULL, why)))
		return error_prefix(why, "the stream's schema");
	return 0;
}

static int open_for_append(int *fd, const char *path, int flags, struct error *why)
{
	if (path && (*fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0600)) < 0)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write %s", path);
	return 0;
}

/* The step limit is for all the runs of the CLI together. */
static int make_request(struct bridge *bridge, const char *prompt, const char *session,
			struct error *why)
{
	int64_t limit = bridge->settings->max_steps, left = limit - bridge->totals.steps;
	AUTO_FREE char *steps = limit ? xasprintf("%" PRId64, left) : NULL;
	struct template_values values = { .prompt = prompt,
					  .prompt_file = bridge->env.prompt_file,
					  .model = bridge->settings->model,
					  .session = session,
					  .max_steps = steps,
					  .rights = &bridge->guards.rights };

	if (limit && left < 1)
		return error_set(why, FAULT_STEP_LIMIT,
				 "the answer needs a fix, and --max-steps %" PRId64 " is used up",
				 limit);
	cli_request_release(&bridge->request);
	return cli_request_make(&bridge->request, bridge->adapter, &values, why);
}

/* A CLI that cannot resume its session gets the whole task again. */
static int request_fix(struct bridge *bridge, const char *answer, const char *fix,
		       struct error *why)
{
	AUTO_BUF struct buf prompt = { 0 };

	bridge->is_resumed = bridge->totals.session && adapter_takes(bridge->adapter, "{session}");
	if (!bridge->is_resumed) {
		buf_printf(&prompt, "%s\n\nYou have worked on this already, and answered:",
			   bridge->prompt.data);
		task_append_turn(&prompt, "assistant", answer);
		buf_puts(&prompt, "\n\n");
	}
	buf_puts(&prompt, fix);
	if (make_request(bridge, prompt.data, bridge->is_resumed ? bridge->totals.session : NULL,
			 why) < 0)
		return -1;
	return emit_user_message(bridge, "fix", fix, why);
}

/* Returns the CLI's answer to the current request. */
static char *ask_cli(struct bridge *bridge, struct error *why)
{
	AUTO(transcript_release)
	struct transcript transcript = { .emit = emit,
					 .context = bridge,
					 .totals = &bridge->totals,
					 .mask = &bridge->env.mask,
					 .is_resumed = bridge->is_resumed };

	if (cli_run(&bridge->cli, bridge->adapter, bridge->trace, &transcript, why) < 0)
		return NULL;
	return transcript_take_answer(&transcript, why);
}

static int run_until_accepted(struct bridge *bridge, struct error *why)
{
	for (;;) {
		AUTO_FREE char *answer = ask_cli(bridge, why);
		AUTO_BUF struct buf fix = { 0 };
		int accepted = answer ? verifier_review(&bridge->verifier, answer,
							bridge->totals.steps, &fix, why) :
					-1;

		if (accepted != 0)
			return MIN(accepted, 0);
		if (request_fix(bridge, answer, fix.data, why) < 0 ||
		    cli_prepare(&bridge->cli, why) < 0)
			return -1;
	}
}

static int emit_start(struct bridge *bridge, struct error *why)
{
	const struct bridge_settings *settings = bridge->settings;
	const char *workspace = bridge->env.sandbox.workspace;
	cJSON *event = event_new("run_start");

	json_add_string(event, "run_id", bridge->run_id.text);
	json_add_string(event, "session_id", settings->session ?: "");
	json_add_string(event, "agent", settings->name);
	json_add_string(event, "model", settings->model ?: "");
	json_add(event, "workspace", json_from_bytes(workspace, strlen(workspace)));
	json_add(event, "sandbox",
		 cli_env_describe(&bridge->env, settings, bridge->guards.confinement));
	json_add_bool(event, "resumed", settings->session || bridge->task.history.length > 0);
	return emit(bridge, event, why);
}

/* Where such a file is only restored afterwards, the CLI would not learn why its change is gone. */
static void describe_protected(struct buf *text, const struct strings *patterns)
{
	for (size_t i = 0; i < patterns->count; i++)
		buf_printf(text, "%s%s", i == 0 ? "These files are read-only: " : ", ",
			   patterns->items[i]);
}

/* Whatever can be refused is refused here, before the CLI starts. */
static int prepare(struct bridge *bridge, struct buf *requirements, struct error *why)
{
	const struct bridge_settings *settings = bridge->settings;

	if (task_check(&bridge->task, bridge->filter, settings->model, why) < 0 ||
	    !(bridge->adapters = adapters_load(settings, why)) ||
	    !(bridge->adapter = adapters_find(bridge->adapters, settings->name, why)) ||
	    guards_settle(&bridge->guards, bridge->adapter, settings, why) < 0 ||
	    init_verifier(bridge, why) < 0)
		return -1;
	describe_protected(requirements, &settings->tools.protect);
	verifier_describe_proof(requirements, &settings->checks, &settings->may_change,
				settings->held_out != NULL);
	verifier_describe_checks(requirements, &settings->checks);
	verifier_describe_schema(requirements, bridge->task.schema);
	task_write(&bridge->prompt, &bridge->task, settings->session);
	if (requirements->length > 0)
		buf_printf(&bridge->prompt, "\n\n%s", requirements->data);
	if (cli_env_place_prompt(&bridge->env, bridge->adapter, why) < 0 ||
	    make_request(bridge, bridge->prompt.data, settings->session, why) < 0 ||
	    open_for_append(&bridge->trace, settings->trace, O_TRUNC, why) < 0 ||
	    cli_env_prepare(&bridge->env, bridge->adapter, settings, bridge->guards.confinement,
			    why) < 0 ||
	    cli_prepare(&bridge->cli, why) < 0)
		return -1;
	list_keyless_variables(bridge);
	return settings->checks.count > 0 ? start_checker(bridge, why) : 0;
}

/* We cannot tell when a CLI is about to write, so this comes before it starts. */
static int take_snapshot(struct bridge *bridge, struct error *why)
{
	const struct bridge_settings *settings = bridge->settings;
	const struct tool_settings tools = check_settings(bridge);
	AUTO_STRINGS struct strings own_files = { 0 };
	const struct snapshot_request request = { .tools = &tools,
						  .own_files = &own_files,
						  .run_id = bridge->run_id.text,
						  .environment = &bridge->environment };

	if (settings->no_snapshot)
		return 0;
	if (tools.mode == SANDBOX_READONLY) {
		json_add_array(bridge->change_fields, "changes");
		return 0;
	}
	if (settings->trace)
		strings_add(&own_files, settings->trace);
	if (settings->log)
		strings_add(&own_files, settings->log);
	cJSON *event = snapshot_client_start(&bridge->snapshot, &request, why);

	if (!event && error_is_interruption(why))
		return -1;
	return emit(bridge, event ?: snapshot_gap_report(why), why);
}

static int run_task(struct bridge *bridge, struct error *why)
{
	const struct bridge_settings *settings = bridge->settings;
	AUTO_BUF struct buf requirements = { 0 };

	if (open_for_append(&bridge->log, settings->log, 0, why) < 0 ||
	    prepare(bridge, &requirements, why) < 0)
		return -1;
	bridge->totals.session = settings->session ? xstrdup(settings->session) : NULL;
	if (emit_start(bridge, why) < 0 || take_snapshot(bridge, why) < 0 ||
	    (requirements.length > 0 &&
	     emit_user_message(bridge, "terms", requirements.data, why) < 0) ||
	    run_until_accepted(bridge, why) < 0)
		return -1;
	return settings->checks.count > 0 ? tool_server_finish(&bridge->checker, NULL, NULL, why) :
					    0;
}

static cJSON *describe_outcome(struct bridge *bridge, const struct error *failure)
{
	const struct cli_totals *totals = &bridge->totals;
	cJSON *result = result_new(failure);

	verifier_describe_outcome(&bridge->verifier, result);
	json_add_string(result, "run_id", bridge->run_id.text);
	json_add_string(result, "session_id", totals->session);
	json_add_string(result, "agent", bridge->settings->name);
	json_add_string(result, "model", totals->model ?: bridge->settings->model);
	usage_describe(result, &totals->usage);
	if (totals->usage_incomplete)
		json_add_bool(result, "usage_incomplete", true);
	json_add_integer(result, "steps", totals->steps);
	json_add_integer(result, "denials", totals->denials);
	json_add_integer(result, "duration_ms", clock_ms() - bridge->started_at);
	JSON_EACH(field, bridge->change_fields)
		json_add_copy(result, field->string, field);
	if (bridge->checker.reported_failure)
		result_note_reported(result, bridge->filter->output.fd);
	mask_event(&bridge->env.mask, result);
	return result;
}

/* --log: one line, as schemas/bridge-log.json describes, with no text of the user, model or CLI. */
static int log_result(int fd, const cJSON *result, struct error *why)
{
	static const char *const facts[] = {
		"agent",  "model",     "run_id",     "session_id",
		"status", "exit_code", "usage",	     "usage_incomplete",
		"steps",  "denials",   "duration_ms"
	};
	AUTO_JSON cJSON *entry = cJSON_CreateObject();
	AUTO_BUF struct buf line = { 0 };

	json_add_integer(entry, "v", LOG_VERSION);
	json_add_integer(entry, "ts", clock_unix_ms());
	for (size_t i = 0; i < COUNT_OF(facts); i++)
		json_add_copy(entry, facts[i], json_get(result, facts[i]));
	json_add_copy(entry, "error_code", json_get(json_get(result, "error"), "code"));
	json_write(&line, entry);
	buf_putc(&line, '\n');
	/* In one write, so that runs can share the file. */
	errno = ENOSPC;
	if (write(fd, line.data, line.length) != (ssize_t)line.length)
		return error_sys(why, FAULT_WRITE_FAILED, "cannot write the log");
	return 0;
}

static int finish(struct bridge *bridge, const struct error *failure)
{
	struct error why;

	/* Whoever reads the result may rely on every command being gone. */
	cli_stop(&bridge->cli);
	tool_server_release(&bridge->checker);
	snapshot_client_finish(&bridge->snapshot, bridge->change_fields);
	AUTO_JSON cJSON *result = describe_outcome(bridge, failure);

	if (bridge->log >= 0 && log_result(bridge->log, result, &why) < 0 && !failure) {
		json_release(&result);
		result = describe_outcome(bridge, &why);
	}
	return filter_finish(bridge->filter, result);
}

static void bridge_release(struct bridge *bridge)
{
	close_fd(&bridge->trace);
	close_fd(&bridge->log);
	json_release(&bridge->adapters);
	json_release(&bridge->change_fields);
	strings_release(&bridge->environment);
	strings_release(&bridge->check_variables);
	strings_release(&bridge->guards.rights);
	cli_env_release(&bridge->env);
	verifier_release(&bridge->verifier);
	task_release(&bridge->task);
	buf_release(&bridge->prompt);
	cli_request_release(&bridge->request);
	cli_totals_release(&bridge->totals);
}

int bridge_run(const struct bridge_settings *settings, struct filter *filter)
{
	AUTO(bridge_release)
	struct bridge bridge = { .settings = settings,
				 .filter = filter,
				 .run_id = random_id(),
				 .started_at = clock_ms(),
				 .cli = { &bridge.env, &bridge.request, .out = -1 },
				 .change_fields = cJSON_CreateObject(),
				 .trace = -1,
				 .log = -1 };
	struct error why;

	if (settings->timeout_ms)
		interrupt_after(settings->timeout_ms);
	bool failed = task_read(&bridge.task, filter, &why) < 0;

	if (!failed && filter_input_failed(filter))
		return filter_pass_result(filter);
	if (!settings->timeout_ms)
		interrupt_restart(BRIDGE_TIMEOUT_DEFAULT);
	return finish(&bridge, failed || run_task(&bridge, &why) < 0 ? &why : NULL);
}
