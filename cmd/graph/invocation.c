#include "graph/invocation.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "client/prove_client.h"
#include "policy/proxy.h"
#include "proc/environment.h"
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

static int check_mode(struct graph_invocation *args, struct error *why)
{
	struct stat file;

	if (args->operands.count != 1)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "name one graph; see agent-graph --help");
	args->path = args->operands.items[0];
	bool is_stream = path_is_stdin(args->path) ||
			 (stat(args->path, &file) == 0 && S_ISFIFO(file.st_mode));

	args->path_is_file = !is_stream;
	if (args->status + args->dot + !!args->plan > 1)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "give only one of --status, --dot and --plan");
	if (args->json && !args->status)
		return error_set(why, FAULT_BAD_INVOCATION, "--json is only for --status");
	if (args->jobs > JOBS_MAX)
		return error_set(why, FAULT_BAD_INVOCATION, "-j can be %d at most", JOBS_MAX);
	if (args->state && !*args->state)
		return error_set(why, FAULT_BAD_INVOCATION, "--state needs a directory, not ''");
	if (is_stream && args->plan)
		return error_set(why, FAULT_BAD_INVOCATION, "--plan needs the name of a new file");
	if (is_stream && !args->state && !args->status && !args->dot)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "a graph from a pipe has no place for its state; pass --state");
	return 0;
}

/* Why a flag of agent-run makes no sense for a graph; NULL if it does. */
static const char *refusal(const struct option_spec *spec)
{
	if (spec->traits & TRAIT_NO_GRAPH)
		return "a milestone is done only when its work is in the workspace";
	if (!(spec->traits & TRAIT_SESSION))
		return NULL;
	if (spec->traits & TRAIT_PATH)
		return "each milestone has its own, in the directory that --state names";
	return spec->kind == OPTION_SWITCH ? "a graph always goes on where it stopped" :
					     "each milestone has a conversation of its own";
}

static int check_flags(const struct graph_invocation *args, const struct option_group *groups,
		       struct error *why)
{
	EACH_OPTION(group, spec, groups)
		if (option_was_given(group, spec) && refusal(spec))
			return error_set(why, FAULT_BAD_INVOCATION, "leave out --%s: %s",
					 spec->name, refusal(spec));
	if (args->plan && (args->run.checks.count > 0 || args->run.tools.writable.count > 0))
		return error_set(why, FAULT_BAD_INVOCATION,
				 "--plan changes nothing; leave out --check and --writable");
	return 0;
}

struct tool_variables {
	const struct sandbox *sandbox;
	const struct provider *provider;
};

static bool is_no_key(const void *provider, const char *variable)
{
	return !provider_is_key_variable(provider, variable);
}

/* agent-tools gets the variables of the tools and its own, but never a provider's key. */
static bool is_for_tools(const void *context, const char *variable)
{
	const struct tool_variables *filter = context;

	return (strings_contain(&filter->sandbox->environment, variable) ||
		environment_is_listed("TMPDIR XDG_* AGENT_SANDBOX_* " PROXY_AND_CA_VARIABLES,
				      variable)) &&
	       is_no_key(filter->provider, variable);
}

/* This also refuses a workspace that no run would take, before any state is made. */
static int find_workspace(struct graph_invocation *args, struct error *why)
{
	const struct tool_settings *tools = &args->run.tools;
	AUTO(sandbox_release) struct sandbox sandbox = { 0 };
	struct sandbox_request request = tool_sandbox_request(tools);
	AUTO_PROVIDER struct provider *any = provider_find("compat", &args->run.providers, why);

	if (!any)
		return -1;
	if (args->run.tool_servers.count > 0) {
		environment_inherit_if(&args->tool_environment, is_no_key, any);
		if ((args->workspace = realpath(tools->cwd ?: ".", NULL)))
			return 0;
		return error_sys(why, FAULT_BAD_INVOCATION, "the workspace %s", tools->cwd ?: ".");
	}
	if (sandbox_plan(&sandbox, &request, why) < 0 ||
	    proxy_plan(&(struct proxy){ 0 }, &sandbox, &request, why) < 0)
		return -1;
	args->workspace = xstrdup(sandbox.workspace);
	environment_inherit_if(&args->tool_environment, is_for_tools,
			       &(struct tool_variables){ &sandbox, any });
	return 0;
}

/* The checks that run the held-out tests may be the milestones'; graph_run sees that there are any.
 */
static int hide_held_out(struct run_settings *run, struct error *why)
{
	const struct strings common = run->checks;

	run->checks = (struct strings){ .items = (char *[]){ "true", NULL }, .count = 1 };
	int status = prove_hide_held_out(run, why);

	run->checks = common;
	return status;
}

static int resolve_run_settings(struct graph_invocation *args, struct option_group *groups,
				struct error *why)
{
	struct run_settings *run = &args->run;

	if (check_flags(args, groups, why) < 0 ||
	    run_settings_resolve(run, (struct config_request){ .groups = groups }, why) < 0 ||
	    verifier_accept_checks(&run->checks, why) < 0 || hide_held_out(run, why) < 0)
		return -1;
	if (args->jobs > 1 && run->tool_servers.count > 0 && !args->plan)
		return error_set(why, FAULT_BAD_INVOCATION,
				 "-j cannot keep milestones apart on a --tool-server; "
				 "run them one at a time");
	args->max_milestones = args->max_milestones ?: run->policy.max_milestones;
	return find_workspace(args, why);
}

int graph_invocation_read(struct graph_invocation *args, char *const *argv, struct error *why)
{
	struct option_group groups[1 + RUN_GROUPS_MAX] = { { "Graph", graph_options, args } };
	const struct command command = {
		.usage = "GRAPH [OPTION]...",
		.summary = "Works through a graph of milestones, each until its check passes.",
		.example = "agent-graph graph.json -j 4 --timeout 8h | agent-render --progress",
		.groups = groups,
		.operands = &args->operands,
		.unlisted_traits = TRAIT_SESSION | TRAIT_NO_GRAPH,
	};

	args->jobs = 1;
	run_settings_init(&args->run, groups + 1);
	int status = options_parse(&command, argv, why);

	if (status != 0)
		return status;
	if (check_mode(args, why) < 0)
		return -1;
	return args->status || args->dot ? 0 : resolve_run_settings(args, groups + 1, why);
}

void graph_invocation_release(struct graph_invocation *args)
{
	options_release(graph_options, args);
	run_settings_release(&args->run);
	strings_release(&args->operands);
	strings_release(&args->tool_environment);
	free(args->workspace);
}
