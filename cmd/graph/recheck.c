/* Whether what was done still holds: the checks of the milestones that are done, run again in the
 * workspace. No job runs meanwhile. */
#include <stdlib.h>

#include "base/text.h"
#include "client/prove_client.h"
#include "client/tool_flags.h"
#include "graph/scheduler.h"
#include "proc/environment.h"
#include "verify/verifier.h"

struct recheck {
	struct scheduler *scheduler;
	struct tool_server server;
	struct strings commands;
	/* For each command, the last milestone to have passed it. One repair serves all of them. */
	struct table owners;
	size_t broken_count;
	struct error rejection; /* by the proof, if `is_rejected` */
	bool is_rejected;
};

static void recheck_release(struct recheck *recheck)
{
	tool_server_release(&recheck->server);
	strings_release(&recheck->commands);
	table_release(&recheck->owners);
}

static bool has_run_command(const struct tool_server *server)
{
	JSON_EACH(tool, json_get(server->hello, "tools"))
		if (json_member_is(tool, "name", "run_command"))
			return true;
	return false;
}

/* As in agent-run, the last --tool-server that has run_command runs the checks. */
static int start_foreign_server(struct tool_server *server, const struct graph_invocation *args,
				struct error *why)
{
	const struct run_settings *run = &args->run;
	AUTO_STRINGS struct strings flags = { 0 }, environment = { 0 };
	struct tool_settings tools = run->tools;

	tools.plugins = (struct strings){ 0 };
	options_to_argv(tool_options, &tools, &flags);
	AUTO_JSON cJSON *asked_for = tool_flags_asked_for(&flags, run->sandbox_by_flag);
	AUTO_FREE char *text = json_print(asked_for);

	strings_add_all(&environment, &args->tool_environment);
	environment_set(&environment, "AGENT_TOOL_FLAGS", text);
	for (size_t i = run->tool_servers.count; i-- > 0; tool_server_release(server)) {
		const char *command = run->tool_servers.items[i];
		int status = tool_flags_is_own_server(command) ?
				     tool_server_start(server, command, &flags,
						       &args->tool_environment, why) :
				     tool_server_start_foreign(server, command, tools.cwd,
							       &environment, why);

		if (status < 0 || tool_server_greet(server, why) < 0)
			return -1;
		if (has_run_command(server))
			return tool_flags_check(asked_for, server, why);
	}
	return error_set(why, FAULT_BAD_INVOCATION,
			 "a check needs a tool server that has run_command");
}

static int start_server(struct recheck *recheck, struct error *why)
{
	const struct graph_invocation *args = recheck->scheduler->args;
	AUTO_STRINGS struct strings flags = { 0 };

	if (args->run.tool_servers.count > 0)
		return start_foreign_server(&recheck->server, args, why);
	scheduler_list_tool_flags(recheck->scheduler, &flags);
	if (tool_server_start(&recheck->server, "agent-tools", &flags, &args->tool_environment,
			      why) < 0)
		return -1;
	return tool_server_greet(&recheck->server, why);
}

static cJSON *call_check(void *context, const cJSON *call, struct error *why)
{
	struct recheck *recheck = context;

	event_child_send(&recheck->server.child, call);
	for (;;) {
		AUTO_JSON cJSON *event = tool_server_receive(&recheck->server, call, NEVER, why);

		if (!event || json_member_is(event, "type", "tool_result"))
			return TAKE(event);
	}
}

static int prove_checks(void *context, const struct verifier_stage *stage, struct proof *proof,
			struct error *why)
{
	struct recheck *recheck = context;
	const struct scheduler *scheduler = recheck->scheduler;
	struct run_settings run = scheduler->args->run;
	AUTO_STRINGS struct strings may_change = { 0 }, run_files = { 0 };
	const struct prove_request request = {
		.settings = &run,
		.environment = &scheduler->args->tool_environment,
		.run_files = &run_files,
		.snapshot = turns_snapshot_or_latest(scheduler, scheduler->state->baseline),
	};

	scheduler_list_protected(scheduler, &run_files);
	scheduler_list_may_change(scheduler, NULL, &may_change);
	run.checks = recheck->commands;
	run.may_change = may_change;
	if (prove_work(&request, stage, proof, why) < 0)
		return -1;
	recheck->is_rejected = !proof_accepts(proof);
	if (recheck->is_rejected)
		proof_explain(proof, &recheck->rejection);
	return 0;
}

static int record_broken(struct recheck *recheck, const struct milestone *milestone,
			 const char *command, const char *output, struct error *why)
{
	AUTO_FREE char *reason = recheck->is_rejected ?
					 xstrdup(recheck->rejection.text) :
					 outcome_describe_failed_check(command, output);
	cJSON *record = milestone_record(milestone, STATUS_BROKEN);

	json_add_string(record, "reason", reason);
	if (recheck->is_rejected)
		json_add_string(record, "code", fault_name(recheck->rejection.fault));
	recheck->broken_count++;
	return scheduler_record(recheck->scheduler, record, why);
}

static int on_check(void *context, cJSON *taken, struct error *why)
{
	struct recheck *recheck = context;
	struct scheduler *scheduler = recheck->scheduler;
	const struct graph *graph = scheduler->graph;
	AUTO_JSON cJSON *event = taken;
	const char *command = json_get_string_or(event, "command", "");
	const struct milestone *owner = table_get(&recheck->owners, command);

	/* Held-out tests and the checks of the command line are for the whole job. */
	if (recheck->is_rejected && (!owner || recheck->rejection.fault != FAULT_CHECK_TAMPERED))
		owner = graph->order[graph->count - 1];
	jobs_relay(&scheduler->jobs, scheduler->output, owner ? owner->id : NULL, event);
	if (!owner || !json_member_is(event, "status", "failed"))
		return 0;
	return record_broken(recheck, owner, command, json_get_string_or(event, "output", ""), why);
}

static void list_commands(struct recheck *recheck)
{
	const struct scheduler *scheduler = recheck->scheduler;
	const struct graph_state *state = scheduler->state;
	const struct strings *common = &scheduler->args->run.checks;

	for (size_t i = 0; i < state->graph->count; i++) {
		const struct milestone *milestone = state->graph->order[i];

		if (!milestone->check || progress_of(state, milestone)->status != STATUS_DONE)
			continue;
		if (!table_get(&recheck->owners, milestone->check))
			strings_add(&recheck->commands, milestone->check);
		table_put(&recheck->owners, milestone->check, milestone);
	}
	for (size_t i = 0; state_is_finished(state) && i < common->count; i++)
		if (!table_get(&recheck->owners, common->items[i]))
			strings_add(&recheck->commands, common->items[i]);
}

/* After a success, later proofs no longer compare with the files that the graph began with. */
static int record_if_succeeded(struct graph_state *state, struct error *why)
{
	AUTO_JSON cJSON *record = event_new("graph_succeeded");

	return state_is_finished(state) && state->baseline ? state_record(state, record, why) : 0;
}

int recheck_graph(struct scheduler *scheduler, struct error *why)
{
	AUTO(recheck_release) struct recheck recheck = { scheduler };
	AUTO(verifier_release)
	struct verifier verifier = { .checks = &recheck.commands,
				     .emit = on_check,
				     .call = call_check,
				     .prove = state_is_finished(scheduler->state) ? prove_checks :
										    NULL,
				     .context = &recheck };
	AUTO_BUF struct buf unused_fix = { 0 };

	list_commands(&recheck);
	if (recheck.commands.count == 0)
		return record_if_succeeded(scheduler->state, why);
	if (state_guard(scheduler->state, why) < 0 || start_server(&recheck, why) < 0)
		return -1;
	bool has_failed = verifier_review(&verifier, "done", 0, &unused_fix, why) < 0;

	if (has_failed && why->fault != FAULT_CHECK_FAILED && why->fault != FAULT_CHECK_TAMPERED)
		return -1;
	if (scheduler_sees_protection_gap(recheck.server.hello) &&
	    scheduler_guard_graph(scheduler, why) < 0)
		return -1;
	if (has_failed && recheck.broken_count == 0) {
		const struct error failure = *why;

		return error_set(why, failure.fault, "every milestone is done, but %s",
				 failure.text);
	}
	if (tool_server_finish(&recheck.server, NULL, NULL, why) < 0)
		return -1;
	json_release(&scheduler->verified);
	scheduler->verified = TAKE(verifier.verified);
	return record_if_succeeded(scheduler->state, why);
}
