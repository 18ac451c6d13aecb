/* Whether what was done still holds: the checks of the milestones that are done, run again in the
 * workspace. No job runs meanwhile. */
#include <stdlib.h>

#include "base/text.h"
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
		if (tool_server_start_foreign(server, run->tool_servers.items[i], tools.cwd,
					      &environment, why) < 0 ||
		    tool_server_greet(server, why) < 0 ||
		    tool_flags_check(asked_for, server, why) < 0)
			return -1;
		if (has_run_command(server))
			return 0;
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

static int on_check(void *context, cJSON *taken, struct error *why)
{
	struct recheck *recheck = context;
	struct scheduler *scheduler = recheck->scheduler;
	AUTO_JSON cJSON *event = taken;
	const char *command = json_get_string_or(event, "command", "");
	const struct milestone *owner = table_get(&recheck->owners, command);

	jobs_relay(&scheduler->jobs, scheduler->output, owner ? owner->id : NULL, event);
	if (!owner || !json_member_is(event, "status", "failed"))
		return 0;
	AUTO_FREE char *reason =
		outcome_describe_failed_check(command, json_get_string_or(event, "output", ""));
	cJSON *record = milestone_record(owner, STATUS_BROKEN);

	json_add_string(record, "reason", reason);
	recheck->broken_count++;
	return scheduler_record(scheduler, record, why);
}

/* Nothing has touched the workspace since the checks of the last milestone to be done, provided
 * that this invocation ran them. */
static bool has_just_passed(const struct scheduler *scheduler, const char *command)
{
	const cJSON *last = scheduler->state->last_done;

	JSON_EACH(passed, json_get(last == scheduler->done_earlier ? NULL : last, "verified"))
		if (json_member_is(passed, "command", command))
			return true;
	return false;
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

static bool is_needed(const struct recheck *recheck)
{
	for (size_t i = 0; i < recheck->commands.count; i++)
		if (!has_just_passed(recheck->scheduler, recheck->commands.items[i]))
			return true;
	return false;
}

int recheck_graph(struct scheduler *scheduler, struct error *why)
{
	AUTO(recheck_release) struct recheck recheck = { scheduler };
	AUTO(verifier_release)
	struct verifier verifier = { .checks = &recheck.commands,
				     .emit = on_check,
				     .call = call_check,
				     .context = &recheck };
	AUTO_BUF struct buf unused_fix = { 0 };

	list_commands(&recheck);
	if (!is_needed(&recheck))
		return 0;
	if (state_guard(scheduler->state, why) < 0 || start_server(&recheck, why) < 0)
		return -1;
	bool has_failed = verifier_review(&verifier, "done", 0, &unused_fix, why) < 0;

	if (has_failed && why->fault != FAULT_CHECK_FAILED)
		return -1;
	if (scheduler_sees_protection_gap(recheck.server.hello) &&
	    scheduler_guard_graph(scheduler, why) < 0)
		return -1;
	if (has_failed && recheck.broken_count == 0) {
		const struct error failure = *why;

		return error_set(why, failure.fault, "every milestone is done, but %s",
				 failure.text);
	}
	return tool_server_finish(&recheck.server, NULL, NULL, why);
}
