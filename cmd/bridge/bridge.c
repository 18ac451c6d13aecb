/* A bridged run, from its prompt to its result. */
#include "bridge/bridge.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/interrupt.h"
#include "base/random.h"
#include "base/text.h"
#include "bridge/adapter.h"
#include "bridge/checker.h"
#include "bridge/log.h"
#include "bridge/run_cli.h"
#include "bridge/task.h"
#include "secret/secret.h"
#include "verify/verifier.h"

struct bridge {
	const struct bridge_settings *settings;
	struct filter *filter;
	struct random_id run_id;
	int64_t started_at;
	int trace, log;

	cJSON *adapters;
	const cJSON *adapter;
	struct guards guards;
	struct habitat habitat;
	struct task task;
	struct verifier verifier;
	struct tool_server checker;

	struct buf briefing; /* the task and its terms */
	struct request request;
	struct cli cli;
	bool is_resumed; /* the request continues the session of the one before */
	struct totals totals;
};

static void mask_secrets(const struct bridge *bridge, cJSON *event)
{
	for (size_t i = 0; i < bridge->habitat.secrets.count; i++)
		secret_mask_json(event, bridge->habitat.secrets.items[i]);
}

static int emit(void *context, cJSON *taken, struct error *why)
{
	struct bridge *bridge = context;
	AUTO_JSON cJSON *event = taken;

	mask_secrets(bridge, event);
	return event_write(&bridge->filter->output, event, why);
}

static int emit_own_words(struct bridge *bridge, const char *purpose, const char *text,
			  struct error *why)
{
	cJSON *message = event_new("message");

	json_add_string(message, "role", "user");
	json_add_string(message, "origin", "agent-run");
	json_add_string(message, "purpose", purpose);
	json_add_string(message, "content", text);
	return emit(bridge, message, why);
}

static cJSON *call_check(void *bridge, const cJSON *call, struct error *why)
{
	return checker_call(&((struct bridge *)bridge)->checker, call, why);
}

/* It goes into the stream, for agent-validate and for later turns. */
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

static int appoint_judge(struct bridge *bridge, struct error *why)
{
	struct verifier *verifier = &bridge->verifier;

	*verifier = (struct verifier){ .checks = &bridge->settings->checks,
				       .max_fixes = bridge->settings->max_fixes,
				       .emit = emit,
				       .call = call_check,
				       .context = bridge };
	if (bridge->settings->schema && take_schema_flag(bridge, why) < 0)
		return -1;
	if (bridge->task.schema &&
	    !(verifier->schema = schema_compile(bridge->task.schema, NULL, why)))
		return error_prefix(why, "the stream's schema");
	return 0;
}

static int open_record(int *fd, const char *path, int flags, struct error *why)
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
					  .model = bridge->settings->model,
					  .session = session,
					  .max_steps = steps,
					  .rights = &bridge->guards.rights };

	if (limit && left < 1)
		return error_set(why, FAULT_STEP_LIMIT,
				 "the answer needs a fix, and --max-steps %" PRId64 " is used up",
				 limit);
	request_release(&bridge->request);
	return request_make(&bridge->request, bridge->adapter, &values, why);
}

/* A CLI without a session to go on in is told everything again. */
static int request_fix(struct bridge *bridge, const char *answer, const char *fix,
		       struct error *why)
{
	AUTO_BUF struct buf prompt = { 0 };

	bridge->is_resumed = bridge->totals.session && adapter_takes(bridge->adapter, "{session}");
	if (!bridge->is_resumed) {
		buf_printf(&prompt, "%s\n\nYou have worked on this already, and answered:",
			   bridge->briefing.data);
		task_retell(&prompt, "assistant", answer);
		buf_puts(&prompt, "\n\n");
	}
	buf_puts(&prompt, fix);
	if (make_request(bridge, prompt.data, bridge->is_resumed ? bridge->totals.session : NULL,
			 why) < 0)
		return -1;
	return emit_own_words(bridge, "fix", fix, why);
}

/* Returns the CLI's answer to the current request. */
static char *consult(struct bridge *bridge, struct error *why)
{
	AUTO(transcript_release)
	struct transcript transcript = { .emit = emit,
					 .context = bridge,
					 .totals = &bridge->totals,
					 .secrets = &bridge->habitat.secrets,
					 .is_resumed = bridge->is_resumed };

	if (errand_run(&bridge->cli, bridge->adapter, bridge->trace, &transcript, why) < 0)
		return NULL;
	return transcript_take_answer(&transcript, why);
}

static int converse(struct bridge *bridge, struct error *why)
{
	for (;;) {
		AUTO_FREE char *answer = consult(bridge, why);
		AUTO_BUF struct buf fix = { 0 };
		int verdict = answer ? verifier_review(&bridge->verifier, answer,
						       bridge->totals.steps, &fix, why) :
				       -1;

		if (verdict != 0)
			return MIN(verdict, 0);
		if (request_fix(bridge, answer, fix.data, why) < 0 ||
		    cli_prepare(&bridge->cli, why) < 0)
			return -1;
	}
}

static int announce(struct bridge *bridge, struct error *why)
{
	const struct bridge_settings *settings = bridge->settings;
	const char *workspace = bridge->habitat.sandbox.workspace;
	cJSON *event = event_new("run_start");

	json_add_string(event, "run_id", bridge->run_id.text);
	json_add_string(event, "session_id", settings->session ?: "");
	json_add_string(event, "agent", settings->name);
	json_add_string(event, "model", settings->model ?: "");
	json_add(event, "workspace", json_from_bytes(workspace, strlen(workspace)));
	json_add(event, "sandbox",
		 habitat_describe(&bridge->habitat, settings, bridge->guards.confinement));
	json_add_bool(event, "resumed", settings->session || bridge->task.history.length > 0);
	return emit(bridge, event, why);
}

/* Whatever can be refused is refused here, before the CLI starts. */
static int prepare(struct bridge *bridge, struct buf *terms, struct error *why)
{
	const struct bridge_settings *settings = bridge->settings;

	if (task_check(&bridge->task, bridge->filter, settings->model, why) < 0 ||
	    !(bridge->adapters = adapters_load(settings, why)) ||
	    !(bridge->adapter = adapters_find(bridge->adapters, settings->name, why)) ||
	    guards_settle(&bridge->guards, bridge->adapter, settings, why) < 0 ||
	    appoint_judge(bridge, why) < 0)
		return -1;
	verifier_describe_checks(terms, &settings->checks);
	verifier_describe_schema(terms, bridge->task.schema);
	task_write(&bridge->briefing, &bridge->task, settings->session);
	if (terms->length > 0)
		buf_printf(&bridge->briefing, "\n\n%s", terms->data);
	if (make_request(bridge, bridge->briefing.data, settings->session, why) < 0 ||
	    open_record(&bridge->trace, settings->trace, O_TRUNC, why) < 0 ||
	    habitat_prepare(&bridge->habitat, bridge->adapter, settings, bridge->guards.confinement,
			    why) < 0 ||
	    cli_prepare(&bridge->cli, why) < 0)
		return -1;
	return settings->checks.count > 0 ? checker_start(&bridge->checker, settings, why) : 0;
}

static int work(struct bridge *bridge, struct error *why)
{
	const struct bridge_settings *settings = bridge->settings;
	AUTO_BUF struct buf terms = { 0 };

	if (open_record(&bridge->log, settings->log, 0, why) < 0 ||
	    prepare(bridge, &terms, why) < 0)
		return -1;
	bridge->totals.session = settings->session ? xstrdup(settings->session) : NULL;
	if (announce(bridge, why) < 0 ||
	    (terms.length > 0 && emit_own_words(bridge, "terms", terms.data, why) < 0) ||
	    converse(bridge, why) < 0)
		return -1;
	return settings->checks.count > 0 ? tool_server_finish(&bridge->checker, NULL, NULL, why) :
					    0;
}

static cJSON *describe_outcome(struct bridge *bridge, const struct error *failure)
{
	const struct totals *totals = &bridge->totals;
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
	if (bridge->checker.reported_failure)
		result_note_reported(result, bridge->filter->output.fd);
	mask_secrets(bridge, result);
	return result;
}

static int conclude(struct bridge *bridge, const struct error *failure)
{
	AUTO_JSON cJSON *result = describe_outcome(bridge, failure);
	struct error why;

	/* Whoever reads the result may rely on every command being gone. */
	cli_stop(&bridge->cli);
	tool_server_release(&bridge->checker);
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
	strings_release(&bridge->guards.rights);
	habitat_release(&bridge->habitat);
	verifier_release(&bridge->verifier);
	task_release(&bridge->task);
	buf_release(&bridge->briefing);
	request_release(&bridge->request);
	totals_release(&bridge->totals);
}

int bridge_run(const struct bridge_settings *settings, struct filter *filter)
{
	AUTO(bridge_release)
	struct bridge bridge = { .settings = settings,
				 .filter = filter,
				 .run_id = random_id(),
				 .started_at = clock_ms(),
				 .cli = { &bridge.habitat, &bridge.request, .out = -1 },
				 .trace = -1,
				 .log = -1 };
	struct error why;

	if (settings->timeout_ms)
		interrupt_after(settings->timeout_ms);
	bool failed = task_gather(&bridge.task, filter, &why) < 0;

	if (!failed && filter_input_failed(filter))
		return filter_pass_result(filter);
	if (!settings->timeout_ms)
		interrupt_restart(BRIDGE_TIMEOUT_DEFAULT);
	return conclude(&bridge, failed || work(&bridge, &why) < 0 ? &why : NULL);
}
