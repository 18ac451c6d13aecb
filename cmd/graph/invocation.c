#include "graph/invocation.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "verify/verifier.h"

#define AT(field) offsetof(struct graph_invocation, field)
enum { JOBS_MAX = 256 };

static const struct option_spec graph_options[] = {
	{ "jobs", "N", OPTION_POSITIVE, AT(jobs), "work on N milestones at once (default: 1)",
	  .letter = 'j' },
	{ "max-milestones", "N", OPTION_POSITIVE, AT(max_milestones),
	  "start at most N, then exit with 7" },
	{ "state", "DIR", OPTION_TEXT, AT(state), "keep progress here (default: .GRAPH.state)" },
	{ "status", NULL, OPTION_SWITCH, AT(status), "show how far each milestone has got" },
	{ "json", NULL, OPTION_SWITCH, AT(json), "with --status: one JSON object a line" },
	{ "dot", NULL, OPTION_SWITCH, AT(dot), "draw the graph, for Graphviz" },
	{ "plan", "TASK", OPTION_TEXT, AT(plan), "have the model write GRAPH, and run none of it" },
	{ 0 },
};

/* Flags of agent-run that make no sense for a graph, and why. */
static const struct {
	const char *name, *reason;
} refused[] = {
	{ "journal", "each milestone has its own, in the folder that --state names" },
	{ "session", "each milestone has a conversation of its own" },
	{ "continue", "a graph always goes on where it stopped" },
	{ "scratch", "a milestone is done only when its work is in the workspace" },
};

/* Flags that are about the whole graph, or that each run gets in a form of its own. */
static const char not_passed_on[] = " timeout max-total-tokens max-cost check trace replay "
				    "no-session if-running ";

static int check_mode(struct graph_invocation *call, struct error *why)
{
	struct stat file;

	if (call->operands.count != 1)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "name one graph; see agent-graph --help");
	call->path = call->operands.items[0];
	bool is_stream = path_is_stdin(call->path) ||
			 (stat(call->path, &file) == 0 && S_ISFIFO(file.st_mode));

	call->path_is_file = !is_stream;
	if (call->status + call->dot + !!call->plan > 1)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "give only one of --status, --dot and --plan");
	if (call->json && !call->status)
		return error_set(why, FAULT_BAD_INVOCATION, "--json is only for --status");
	if (call->jobs > JOBS_MAX)
		return error_set(why, FAULT_BAD_INVOCATION, "-j can be %d at most", JOBS_MAX);
	if (call->state && !*call->state)
		return error_set(why, FAULT_BAD_INVOCATION, "--state needs a folder, not ''");
	if (is_stream && call->plan)
		return error_set(why, FAULT_BAD_INVOCATION, "--plan needs the name of a new file");
	if (is_stream && !call->state && !call->status && !call->dot)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "a graph from a pipe has no place for its state; pass --state");
	return 0;
}

static int check_flags(const struct graph_invocation *call, struct option_group *groups,
		       struct error *why)
{
	struct option_group *group;

	for (size_t i = 0; i < COUNT_OF(refused); i++) {
		const struct option_spec *spec = option_find(groups, refused[i].name, &group);

		if (spec && option_was_given(group, spec))
			return error_set(why, FAULT_BAD_INVOCATION, "leave out --%s: %s",
					 refused[i].name, refused[i].reason);
	}
	if (call->plan && (call->run.checks.count > 0 || call->run.tools.writable.count > 0))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--plan changes nothing; leave out --check and --writable");
	return 0;
}

static void collect_run_flags(struct strings *flags, const struct option_group *group)
{
	for (; group->specs; group++) {
		for (const struct option_spec *spec = group->specs; spec->name; spec++) {
			AUTO_FREE char *word = xasprintf(" %s ", spec->name);

			if (option_was_given(group, spec) && !strstr(not_passed_on, word))
				options_to_argv((struct option_spec[]){ *spec, { 0 } },
						group->settings, flags);
		}
	}
}

/* This also refuses a workspace that no run would take, before any state is made. */
static int survey_workspace(struct graph_invocation *call, struct error *why)
{
	static const char *const for_the_server[] = { "TMPDIR=", "XDG_", "AGENT_SANDBOX_" };
	const struct tool_settings *tools = &call->run.tools;
	AUTO(sandbox_release) struct sandbox sandbox = { 0 };
	struct sandbox_request request = tool_sandbox_request(tools);

	if (call->run.tool_servers.count > 0) {
		call->workspace = realpath(tools->cwd ?: ".", NULL);
		return call->workspace ? 0 :
					 error_sys(why, FAULT_BAD_INVOCATION, "the workspace %s",
						   tools->cwd ?: ".");
	}
	AUTO_PROVIDER struct provider *any = provider_find("compat", &call->run.providers, why);

	if (!any || sandbox_plan(&sandbox, &request, why) < 0)
		return -1;
	call->workspace = xstrdup(sandbox.workspace);
	call->repository = xstrdup(sandbox.repository);
	/* An empty list would stand for our whole environment. */
	strings_add(&call->tool_environment, "TERM=dumb");
	for (char **variable = environ; *variable; variable++) {
		bool is_wanted = strings_contain(&sandbox.environment, *variable);

		for (size_t i = 0; i < COUNT_OF(for_the_server); i++)
			is_wanted = is_wanted || text_after(*variable, for_the_server[i]);
		if (is_wanted && !is_key_variable(any, *variable))
			strings_add(&call->tool_environment, *variable);
	}
	return 0;
}

static int settle_runs(struct graph_invocation *call, struct option_group *groups,
		       struct error *why)
{
	struct run_settings *run = &call->run;
	struct config_request request = { .groups = groups, .is_quiet = true };

	if (check_flags(call, groups, why) < 0 || keep_piped_files(run, why) < 0)
		return -1;
	collect_run_flags(&call->run_flags, groups);
	if (run_settings_configure(run, request, why) < 0 ||
	    run_settings_read_files(run, groups, why) < 0 ||
	    verifier_accept_checks(&run->checks, why) < 0)
		return -1;
	if (call->jobs > 1 && run->tool_servers.count > 0 && !call->plan)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "-j cannot keep milestones apart on a --tool-server; "
				 "run them one at a time");
	call->max_milestones = call->max_milestones ?: run->policy.max_milestones;
	return survey_workspace(call, why);
}

int graph_invocation_read(struct graph_invocation *call, char *const *argv, struct error *why)
{
	struct option_group groups[1 + RUN_GROUPS_MAX] = { { "Graph", graph_options, call } };
	const char *unlisted[COUNT_OF(refused) + 1] = { 0 };
	const struct command command = {
		.usage = "GRAPH [OPTION]...",
		.summary = "Works through a graph of milestones, each until its check passes.",
		.example = "agent-graph graph.json -j 4 --timeout 8h | agent-render --progress",
		.groups = groups,
		.operands = &call->operands,
		.unlisted = unlisted,
	};

	for (size_t i = 0; i < COUNT_OF(refused); i++)
		unlisted[i] = refused[i].name;
	call->jobs = 1;
	run_settings_init(&call->run, groups + 1);
	int status = options_parse(&command, argv, why);

	if (status != 0)
		return status;
	if (check_mode(call, why) < 0)
		return -1;
	return call->status || call->dot ? 0 : settle_runs(call, groups + 1, why);
}

void graph_invocation_release(struct graph_invocation *call)
{
	options_release(graph_options, call);
	run_settings_release(&call->run);
	strings_release(&call->operands);
	strings_release(&call->run_flags);
	strings_release(&call->tool_environment);
	free(call->workspace);
	free(call->repository);
}

int graph_run_command(const struct graph_invocation *call, struct strings *argv, struct error *why)
{
	AUTO_FREE char *program = path_installed("bin/agent-run", why);

	if (!program)
		return -1;
	strings_add(argv, program);
	for (size_t i = 0; i < call->run_flags.count; i++)
		strings_add(argv, call->run_flags.items[i]);
	return 0;
}
