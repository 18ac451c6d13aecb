/* The command line of a delegate, which holds it to its parent's rights, limits and deadline. */
#include <inttypes.h>

#include "base/file.h"
#include "base/text.h"
#include "run/state.h"

/* The parent keeps the time, and answers every request. */
#define CHILD_ASK_TIMEOUT "--ask-timeout=1000h"

/* What a run has that neither kind of child can share, or else a bridged one cannot. */
static const char *find_obstacle(const struct run_settings *settings, bool is_bridged)
{
	if (settings->replay)
		return "--replay";
	if (settings->tools.scratch)
		return "--scratch";
	if (!is_bridged)
		return NULL;
	return settings->budget		       ? "--budget" :
	       settings->max_cost	       ? "--max-cost" :
	       settings->max_total_tokens      ? "--max-total-tokens" :
	       settings->policy.deny.count > 0 ? "--deny" :
	       settings->tools.track_reads     ? "--track-reads" :
	       settings->tool_servers.count    ? "--tool-server" :
						 NULL;
}

int review_delegation(const struct run *run, struct error *why)
{
	bool is_bridged = run->settings->delegates.count > 0;
	const char *obstacle = find_obstacle(run->settings, is_bridged);

	if (!obstacle || !offers_tool(run, "delegate"))
		return 0;
	return error_set(why, FAULT_BAD_INVOCATION, "%s cannot be held to %s; leave one out",
			 is_bridged ? "the agents of --delegate-to" : "the children of delegate",
			 obstacle);
}

static void add_each(struct strings *argv, const char *flag, const struct strings *values)
{
	for (size_t i = 0; i < values->count; i++)
		strings_addf(argv, "--%s=%s", flag, values->items[i]);
}

static int64_t time_left(const struct run *run)
{
	int64_t timeout = run->settings->timeout_ms;

	return timeout ? MAX(1, run->started_at + timeout - clock_ms()) : 0;
}

/* 0, which is no limit, only if there was none. */
static int64_t share_of(int64_t limit, int64_t used, size_t children)
{
	return limit ? MAX(1, (limit - used) / (int64_t)children) : 0;
}

/* What a child does not spend stays with the parent. */
static void divide_limits(const struct run *run, size_t children, struct run_settings *child)
{
	const struct usage *used = &run->client.usage;

	child->timeout_ms = time_left(run);
	child->max_steps = share_of(child->max_steps, run->steps + 1, children);
	child->max_total_tokens = share_of(child->max_total_tokens, usage_tokens(used), children);
	child->max_cost = share_of(child->max_cost, (int64_t)(used->cost_usd * 1e6), children);
}

static void describe_own_child(const struct run *run, size_t children, struct strings *argv)
{
	const struct run_settings *parent = run->settings;
	struct run_settings child = *parent;
	struct option_group groups[RUN_GROUPS_MAX];

	child.model = (char *)run->model.id;
	child.effort = (char *)run->model.effort;
	child.base_url = parent->providers.base_url_by_flag ? parent->base_url : NULL;
	child.system_prompt = child.appended_prompt = (struct prompt_text){ 0 };
	child.checks = (struct strings){ 0 };
	child.journal = child.session = child.trace = NULL;
	child.continues = false;
	child.no_session = !run->session.path;
	child.no_deltas = true;
	child.policy = run->policy;
	child.policy.file = NULL;
	child.delegate_depth--;
	divide_limits(run, children, &child);
	run_settings_groups(&child, groups);
	for (const struct option_group *group = groups; group->specs; group++)
		options_to_argv(group->specs, group->settings, argv);
	add_each(argv, "run-file", &run->protected);
	strings_addf(argv, "--child-of=%s", run->session_id);
	if (run->desk) {
		strings_add(argv, "--duplex");
		strings_add(argv, CHILD_ASK_TIMEOUT);
	}
}

/* agent-bridge refuses whichever of these its CLI cannot honour. */
static void describe_bridged_child(const struct run *run, const char *agent, size_t children,
				   struct strings *argv)
{
	const struct run_settings *settings = run->settings;
	const struct tool_settings *tools = &settings->tools;
	AUTO_FREE char *mode = option_choice_word(SANDBOX_MODE_NAMES, (int)tools->mode);

	strings_addf(argv, "--cwd=%s", tools->cwd ?: ".");
	strings_addf(argv, "--timeout=%s",
		     duration_format(time_left(run) ?: tools->tool_timeout).text);
	if (tools->mode != SANDBOX_NONE)
		strings_addf(argv, "--sandbox=%s", mode);
	add_each(argv, "writable", &tools->writable);
	add_each(argv, "readable", &tools->readable);
	add_each(argv, "hide", &tools->hide);
	/* Without a sandbox, smart too runs only what a rule names. With no rule, that is nothing.
	 */
	if (run->policy.mode == PERMISSION_LISTED ||
	    (run->policy.mode == PERMISSION_SMART && tools->mode == SANDBOX_NONE)) {
		strings_add(argv, "--allow=none");
		add_each(argv, "allow", &run->policy.allow);
	}
	if (settings->config)
		strings_addf(argv, "--config=%s", settings->config);
	if (settings->profile)
		strings_addf(argv, "--profile=%s", settings->profile);
	if (settings->max_steps != MAX_STEPS_DEFAULT)
		strings_addf(argv, "--max-steps=%" PRId64,
			     share_of(settings->max_steps, run->steps + 1, children));
	strings_add(argv, "--");
	strings_add(argv, agent);
}

int describe_child(const struct run *run, const char *agent, size_t children, struct strings *argv,
		   struct error *why)
{
	AUTO_FREE char *program = path_installed(agent ? "bin/agent-bridge" : "bin/agent-run", why);

	if (!program)
		return -1;
	strings_add(argv, program);
	if (agent)
		describe_bridged_child(run, agent, children, argv);
	else
		describe_own_child(run, children, argv);
	return 0;
}
